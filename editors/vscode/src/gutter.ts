/** The heat map: a bar beside each line, and an arrow at the peak. */

import * as vscode from "vscode";
import type { Figures } from "./figures";

const HEAT_COLOURS = ["#5b8fb9", "#4fa58b", "#c9a227", "#e07b39", "#e0484d"];
const STALE_COLOUR = "#88888880";

/** Heat shows in the width too, for those who cannot tell the colours apart. */
function icon(heat: number, isPeak: boolean, stale: boolean): string {
  const outline = isPeak ? "M4 2l11 7-11 7z" : `M4 0h${2 + 1.5 * heat}v18H4z`;
  const colour = stale ? STALE_COLOUR : HEAT_COLOURS[heat];
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 18 18"><path d="${outline}" fill="${colour}"/></svg>`;
}

export class Gutter implements vscode.Disposable {
  private readonly decorations = new Map<string, vscode.TextEditorDecorationType>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly figures: Figures) {
    this.subscriptions = vscode.Disposable.from(
      figures.onChange((document) => this.drawVisible(document)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.drawVisible()),
      vscode.workspace.onDidChangeConfiguration(
        (change) => change.affectsConfiguration("cudaLsp.gutter") && this.drawVisible(),
      ),
    );
  }

  static async toggle(): Promise<void> {
    const configuration = vscode.workspace.getConfiguration("cudaLsp");
    const inUserSettings = configuration.inspect("gutter")?.workspaceValue === undefined;
    await configuration.update("gutter", !configuration.get("gutter"), inUserSettings);
  }

  dispose(): void {
    vscode.Disposable.from(this.subscriptions, ...this.decorations.values()).dispose();
  }

  private drawVisible(only?: vscode.TextDocument): void {
    for (const editor of vscode.window.visibleTextEditors) {
      if (!only || editor.document === only) {
        this.draw(editor);
      }
    }
  }

  private draw(editor: vscode.TextEditor): void {
    const shown = vscode.workspace.getConfiguration("cudaLsp").get("gutter");
    const lines = new Map([...this.decorations.values()].map((decoration) => [decoration, [] as vscode.Range[]]));
    for (const { pressure, peak_line, stale } of shown ? this.figures.of(editor.document) : []) {
      for (const [line, , heat] of pressure) {
        const decoration = this.decoration(icon(heat, line === peak_line, stale));
        const ranges = lines.get(decoration) ?? [];
        ranges.push(new vscode.Range(line - 1, 0, line - 1, 0));
        lines.set(decoration, ranges);
      }
    }
    for (const [decoration, ranges] of lines) {
      editor.setDecorations(decoration, ranges);
    }
  }

  private decoration(svg: string): vscode.TextEditorDecorationType {
    const decoration =
      this.decorations.get(svg) ??
      vscode.window.createTextEditorDecorationType({
        gutterIconPath: vscode.Uri.parse(`data:image/svg+xml;base64,${btoa(svg)}`),
        gutterIconSize: "contain",
      });
    this.decorations.set(svg, decoration);
    return decoration;
  }
}
