import * as vscode from "vscode";
import { Figures } from "./figures";
import { Gutter } from "./gutter";
import { OccupancyPanel } from "./panel/panel";
import { Server } from "./server";
import { pickTargets, showSettings } from "./settings";
import { showStatus } from "./status";

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("cuda-lsp", { log: true });
  const server = new Server(log);
  const figures = new Figures(server);
  const panel = new OccupancyPanel(server, figures, context.extensionUri);
  const { registerCommand } = vscode.commands;

  context.subscriptions.push(
    log,
    figures,
    panel,
    new Gutter(figures),
    showStatus(figures),
    registerCommand("cudaLsp.showOccupancy", (place) => panel.show(place)),
    registerCommand("cudaLsp.sweep", () => panel.show().then(() => panel.sweep())),
    registerCommand("cudaLsp.pickTargets", () => pickTargets(server)),
    registerCommand("cudaLsp.toggleGutter", Gutter.toggle),
    registerCommand("cudaLsp.showSettings", () => showSettings(server, log)),
    registerCommand("cudaLsp.restart", () => server.restart()),
    registerCommand("cudaLsp.showLog", () => log.show()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("cudaLsp.path")) {
        await server.restart();
      } else if (change.affectsConfiguration("cudaLsp")) {
        await server.reconfigure();
      }
    }),
  );

  running = server;
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
