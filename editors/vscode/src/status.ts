/** The figures of the function at the cursor, in the status bar. */

import * as vscode from "vscode";
import type { Figures } from "./figures";

export function showStatus(figures: Figures): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("figures", vscode.StatusBarAlignment.Left);
  item.name = "CUDA figures";
  item.tooltip = "Show the occupancy charts";
  item.command = "cudaLsp.showOccupancy";

  function update(): void {
    const editor = vscode.window.activeTextEditor;
    const drawn = editor && figures.atCursor(editor);
    if (drawn) {
      item.text = `$(chip) ${drawn.name}: ${drawn.label}`;
      item.show();
    } else {
      item.hide();
    }
  }

  return vscode.Disposable.from(
    item,
    figures.onChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.window.onDidChangeTextEditorSelection(update),
  );
}
