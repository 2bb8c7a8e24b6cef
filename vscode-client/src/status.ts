// The status bar item, and the context key that shows the commands for graphs.
import * as vscode from "vscode";
import { mayBeGraph } from "./documents";
import type { Status } from "./protocol";
import type { Server } from "./server";

const SETTLING_MS = 400;

const TROUBLES = {
  starting: { text: "$(loading~spin) opgraph", tooltip: "The server is starting.", command: "opgraph.showLog" },
  missing: { text: "$(warning) opgraph", tooltip: "Install the server.", command: "opgraph.installServer" },
  stopped: { text: "$(error) opgraph", tooltip: "The server has stopped. Restart it.", command: "opgraph.restart" },
};

function summary({ format, nodes, inputs }: Status) {
  return {
    text: `$(type-hierarchy) ${format}: ${nodes.toLocaleString("en")} ${nodes === 1 ? "node" : "nodes"}`,
    tooltip: [...inputs.slice(0, 20).map(({ name, type }) => `${name}: ${type}`), "Click to set a shape."].join("\n"),
    command: "opgraph.setInput",
  };
}

export class StatusItem {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 101);
  private readonly listeners: vscode.Disposable[];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    this.item.name = "opgraph";
    const soon = (delay: number) => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.update(), delay);
    };
    const isActive = (uri: vscode.Uri) => uri.toString() === vscode.window.activeTextEditor?.document.uri.toString();
    this.listeners = [
      server.onDidChangePhase(() => soon(0)),
      server.onDidChangeShapes(() => soon(SETTLING_MS)),
      vscode.window.onDidChangeActiveTextEditor(() => soon(0)),
      vscode.workspace.onDidOpenTextDocument(({ uri }) => isActive(uri) && soon(SETTLING_MS)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => isActive(document.uri) && soon(SETTLING_MS)),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.some(isActive) && soon(SETTLING_MS)),
    ];
    soon(0);
  }

  private async update(): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && (await this.server.status(document));
    if (document !== vscode.window.activeTextEditor?.document) {
      return;
    }
    const { phase } = this.server;
    const trouble = phase !== "idle" && phase !== "running" && document && mayBeGraph(document) && TROUBLES[phase];
    const look = status ? summary(status) : trouble;
    if (look) {
      Object.assign(this.item, look).show();
    } else {
      this.item.hide();
    }
    await vscode.commands.executeCommand("setContext", "opgraph.format", status?.format);
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }
}
