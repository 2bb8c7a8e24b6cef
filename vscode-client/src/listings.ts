// Binary models as read-only text.
import path from "node:path";
import * as vscode from "vscode";
import { TextDocumentContentRequest } from "vscode-languageclient/node";
import { describe, showFailure } from "./messages";
import { fileOf, LISTING_SCHEME, listingOf } from "./protocol";
import type { Server } from "./server";

const SETTLING_MS = 500;

export async function openListing(model: vscode.Uri, options: vscode.TextDocumentShowOptions = {}): Promise<void> {
  const progress = { location: vscode.ProgressLocation.Window, title: "Reading the model" };
  const document = await vscode.window.withProgress(progress, () => vscode.workspace.openTextDocument(listingOf(model)));
  await vscode.window.showTextDocument(await vscode.languages.setTextDocumentLanguage(document, "onnx-text"), options);
}

/** Only a custom editor can answer a double click on a binary. This one gives way to the listing at once. */
const doorway: vscode.CustomReadonlyEditorProvider = {
  openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
  resolveCustomEditor({ uri }, panel) {
    const say = (text: string) => {
      panel.webview.html = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${text}</p>`;
    };
    if (uri.scheme !== "file") {
      return say("Only a model on disk has a listing. To compare versions, use <code>opgraph view</code> with git diff.");
    }
    say("Reading the model...");
    void openListing(uri, { viewColumn: panel.viewColumn, preview: false })
      .catch(showFailure)
      .finally(() => void panel.dispose());
  },
};

/**
 * The language client provides listings too, and refreshes them when the server asks. This provider is there before
 * the server is, for restored tabs, and follows models that lie outside the folders that the server watches.
 */
export class Listings implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  private readonly watchers = new Map<vscode.TextDocument, vscode.Disposable>();
  private readonly registrations: vscode.Disposable[];

  constructor(private readonly server: Server) {
    this.registrations = [
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(LISTING_SCHEME, this),
      vscode.window.registerCustomEditorProvider("opgraph.listing", doorway),
      vscode.window.registerCustomEditorProvider("opgraph.optionalListing", doorway),
      vscode.workspace.onDidOpenTextDocument((document) => this.watch(document)),
      vscode.workspace.onDidCloseTextDocument((document) => {
        this.watchers.get(document)?.dispose();
        this.watchers.delete(document);
      }),
      server.onDidChangePhase((phase) => {
        if (phase === "running") {
          this.watchers.forEach((_, document) => this.changed.fire(document.uri));
        }
      }),
    ];
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    try {
      const client = await this.server.running();
      return (await client.sendRequest(TextDocumentContentRequest.type, { uri: uri.toString() })).text;
    } catch (error) {
      return describe(error).replace(/^/gm, "# ");
    }
  }

  private watch(document: vscode.TextDocument): void {
    if (document.uri.scheme !== LISTING_SCHEME) {
      return;
    }
    if (document.languageId === "plaintext") {
      // It was opened by a click on a problem, and its model has an unusual extension. This opens it anew.
      void vscode.languages.setTextDocumentLanguage(document, "onnx-text");
    }
    const model = fileOf(document.uri).fsPath;
    // A file's name may hold the characters of a pattern.
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(path.dirname(model), "*"));
    let timer: NodeJS.Timeout | undefined;
    for (const on of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete]) {
      on((file) => {
        if (file.fsPath === model) {
          clearTimeout(timer);
          timer = setTimeout(() => this.changed.fire(document.uri), SETTLING_MS);
        }
      });
    }
    this.watchers.set(document, watcher);
  }

  dispose(): void {
    vscode.Disposable.from(...this.registrations, ...this.watchers.values()).dispose();
  }
}
