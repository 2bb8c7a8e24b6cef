// The panel beside a graph's text. It carries messages between its page, the server and the text editor.
import path from "node:path";
import * as vscode from "vscode";
import { RequestType } from "vscode-languageclient/node";
import { describe, showFailure } from "../messages";
import { fileOf } from "../protocol";
import type { Server } from "../server";
import type { Changes, Picture, Place, Saved, ToPage, ToPanel, View } from "./description";
import { pageFor } from "./page";

const PictureRequest = new RequestType<{ uri: string } & View & Partial<Changes>, Picture, void>("opgraph/picture");
const VIEW_TYPE = "opgraph.picture";
const SETTLING_MS = 300;

/** A server of an earlier release sends no legend, counts or remarks. */
function completed(picture: Picture): Picture {
  const nothing = { total: 0, number: null, box: null };
  const boxes = picture.boxes.map((box) => Object.assign({ remarks: [] }, box));
  return Object.assign({ legend: {}, matches: nothing, faults: nothing }, picture, { boxes });
}

export class PicturePanel {
  private static readonly shown = new Map<string, PicturePanel>();

  static show(server: Server, extension: vscode.Uri, uri: vscode.Uri, changes?: Changes): void {
    let shown = this.shown.get(uri.toString());
    if (shown) {
      shown.panel.reveal();
      shown.redrawSoon();
    } else {
      const title = `Graph of ${path.basename(fileOf(uri).fsPath)}`;
      const panel = vscode.window.createWebviewPanel(VIEW_TYPE, title, vscode.ViewColumn.Beside, {
        retainContextWhenHidden: true,
      });
      shown = new PicturePanel(server, extension, uri, panel);
    }
    shown.changes = changes;
  }

  /** Brings the panels back after the window is reloaded. */
  static restoring(server: Server, extension: vscode.Uri): vscode.Disposable {
    return vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel: (panel, saved: Saved | undefined) => {
        if (saved && !this.shown.has(saved.uri)) {
          new PicturePanel(server, extension, vscode.Uri.parse(saved.uri), panel);
        } else {
          panel.dispose();
        }
        return Promise.resolve();
      },
    });
  }

  private changes: Changes | undefined;
  private timer: NodeJS.Timeout | undefined;
  private column = vscode.window.activeTextEditor?.viewColumn;
  /** How long typing must pause. A graph that takes the server long to describe is asked for less eagerly. */
  private patience = SETTLING_MS;
  private disposed = false;

  private constructor(
    private readonly server: Server,
    extension: vscode.Uri,
    private readonly uri: vscode.Uri,
    private readonly panel: vscode.WebviewPanel,
  ) {
    PicturePanel.shown.set(uri.toString(), this);
    const assets = vscode.Uri.joinPath(extension, "dist");
    this.panel.webview.options = { enableScripts: true, localResourceRoots: [assets] };
    this.panel.webview.html = pageFor(this.panel.webview, assets);

    const listeners = vscode.Disposable.from(
      this.panel.webview.onDidReceiveMessage((message: ToPanel) => this.receive(message).catch(showFailure)),
      this.panel.onDidChangeViewState(() => this.timer && this.redrawSoon()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.isOwn(document.uri) && this.redrawSoon()),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.some((uri) => this.isOwn(uri)) && this.redrawSoon()),
      server.onDidChangeShapes(() => this.redrawSoon()),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        if (this.isOwn(textEditor.document.uri) && (kind !== undefined || !this.panel.active)) {
          const { line, character } = textEditor.selection.active;
          this.post({ type: "cursor", position: { line, character } });
        }
      }),
    );
    this.panel.onDidDispose(() => {
      this.disposed = true;
      listeners.dispose();
      clearTimeout(this.timer);
      PicturePanel.shown.delete(uri.toString());
    });
  }

  private isOwn(uri: vscode.Uri): boolean {
    return uri.toString() === this.uri.toString();
  }

  private editor(): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find(({ document }) => this.isOwn(document.uri));
  }

  private post(message: ToPage): void {
    if (!this.disposed) {
      void this.panel.webview.postMessage(message);
    }
  }

  /** A hidden panel keeps its spent timer, as a sign to redraw when it shows again. */
  private redrawSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (this.panel.visible) {
        this.timer = undefined;
        this.post({ type: "stale" });
      }
    }, this.patience);
  }

  private receive(message: ToPanel): Promise<void> {
    switch (message.type) {
      case "request":
        return this.answer(message.serial, message.view);
      case "reveal":
        return this.reveal(message.place, message.focus);
      case "save":
        return this.save(message.format, Buffer.from(message.base64, "base64"));
    }
  }

  private async answer(serial: number, view: View): Promise<void> {
    try {
      // The server knows only open documents, and this one's tab may have been closed.
      await vscode.workspace.openTextDocument(this.uri);
      const client = await this.server.running();
      const began = Date.now();
      const uri = this.uri.toString();
      const picture = completed(await client.sendRequest(PictureRequest, { ...view, ...this.changes, uri }));
      this.patience = Math.max(SETTLING_MS, Date.now() - began);
      const active = this.editor()?.selection.active;
      const cursor = active && { line: active.line, character: active.character };
      this.post({ type: "picture", serial, uri, picture, cursor });
    } catch (error) {
      this.post({ type: "failure", serial, message: describe(error) });
    }
  }

  private async reveal(place: Place, focus: boolean): Promise<void> {
    this.column = this.editor()?.viewColumn ?? this.column;
    const viewColumn = this.column === this.panel.viewColumn ? vscode.ViewColumn.Beside : this.column;
    const selection = new vscode.Range(...place);
    await vscode.window.showTextDocument(this.uri, { viewColumn, selection, preserveFocus: !focus });
  }

  private async save(format: string, content: Uint8Array): Promise<void> {
    const { dir, name } = path.parse(fileOf(this.uri).fsPath);
    const defaultUri = this.uri.scheme === "untitled" ? undefined : vscode.Uri.file(path.join(dir, `${name}.${format}`));
    const output = await vscode.window.showSaveDialog({ defaultUri, filters: { [format.toUpperCase()]: [format] } });
    if (output) {
      await vscode.workspace.fs.writeFile(output, content);
    }
  }
}
