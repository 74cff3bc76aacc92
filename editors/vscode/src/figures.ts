/** The last report of each open document. */

import * as vscode from "vscode";
import type { Display, Report } from "./protocol";
import type { Server } from "./server";

export interface Drawn extends Display {
  name: string;
}

export class Figures implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.TextDocument>();
  readonly onChange = this.changes.event;

  private readonly functions = new WeakMap<vscode.TextDocument, Drawn[]>();
  private readonly subscriptions: vscode.Disposable;

  constructor(server: Server) {
    this.subscriptions = vscode.Disposable.from(
      server.onReport((report) => this.receive(report)),
      server.onStop(() => this.clear()),
      // Also sent when a document's language changes.
      vscode.workspace.onDidCloseTextDocument((document) => this.forget(document)),
    );
  }

  of(document: vscode.TextDocument): readonly Drawn[] {
    return this.functions.get(document) ?? [];
  }

  atCursor(editor: vscode.TextEditor): Drawn | undefined {
    const line = editor.selection.active.line + 1;
    return this.of(editor.document).find((drawn) => drawn.start_line <= line && line <= drawn.end_line);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private receive(report: Report): void {
    const document = vscode.workspace.textDocuments.find(({ uri }) => uri.toString() === report.uri);
    if (document?.version === report.version) {
      const drawn = report.functions.flatMap(({ name, display }) => (display ? [{ name, ...display }] : []));
      this.functions.set(document, drawn);
      this.changes.fire(document);
    }
  }

  private forget(document: vscode.TextDocument): void {
    if (this.functions.delete(document)) {
      this.changes.fire(document);
    }
  }

  private clear(): void {
    for (const document of vscode.workspace.textDocuments) {
      this.forget(document);
    }
  }
}
