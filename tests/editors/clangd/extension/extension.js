// Runs clangd as its own extension does. That one is only in the marketplace, which the tests do without.
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = () => {
  const options = { documentSelector: [{ scheme: "file", language: "cuda-cpp" }] };
  return new LanguageClient("clangd", "clangd", { command: "clangd" }, options).start();
};
