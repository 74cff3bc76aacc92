/** The commands that show and change the settings. */

import * as vscode from "vscode";
import { settingsRequest, targetsRequest } from "./protocol";
import type { Server } from "./server";

function activeDocument(): vscode.Uri {
  const document = vscode.window.activeTextEditor?.document;
  if (document?.languageId !== "cuda-cpp") {
    throw new Error("Open a CUDA file first.");
  }
  return document.uri;
}

export async function pickTargets(server: Server): Promise<void> {
  const uri = activeDocument();
  const targets = await server.requireClient().sendRequest(targetsRequest, { textDocument: { uri: uri.toString() } });
  // The present ones first, as the list is longer than its window.
  const items = targets
    .map(({ name, description, selected }) => ({ label: name, description, picked: selected }))
    .sort((a, b) => Number(b.picked) - Number(a.picked));
  const picked = await vscode.window.showQuickPick(items, {
    canPickMany: true,
    matchOnDescription: true,
    placeHolder: "The GPUs to estimate for; none for the project's own",
  });
  if (picked) {
    const names = picked.map(({ label }) => label);
    const configuration = vscode.workspace.getConfiguration("cudaLsp", uri);
    // With no target given, VS Code writes to the document's folder, which overrides the other places.
    const where = vscode.workspace.getWorkspaceFolder(uri) ? undefined : vscode.ConfigurationTarget.Global;
    await configuration.update("arch", names.length > 0 ? names : undefined, where);
  }
}

export async function showSettings(server: Server, log: vscode.LogOutputChannel): Promise<void> {
  const uri = activeDocument();
  const { text } = await server.requireClient().sendRequest(settingsRequest, { textDocument: { uri: uri.toString() } });
  log.info(`Settings for ${uri.fsPath}\n${text}`);
  log.show(true);
}
