// The status bar items, and the context key that shows the commands for graphs.
import * as vscode from "vscode";
import { mayBeGraph } from "./documents";
import type { Status, TypedName } from "./protocol";
import type { Server } from "./server";

const SETTLING_MS = 400;
const MOST_LISTED = 20;
const LONGEST_ASSUMPTION = 50;
const MOST_TARGETS_SHOWN = 2;

const TROUBLES = {
  starting: { text: "$(loading~spin) opgraph", tooltip: "The server is starting.", command: "opgraph.showLog" },
  missing: { text: "$(warning) opgraph", tooltip: "Install the server.", command: "opgraph.installServer" },
  stopped: { text: "$(error) opgraph", tooltip: "The server has stopped. Restart it.", command: "opgraph.restart" },
};

function show({ name, type }: TypedName): string {
  return `${name}: ${type}`;
}

/** The shapes and axes that the user gave, as they are shown. */
function assumptions({ assumed = [], axes = [] }: Status): string[] {
  return [...assumed.map(show), ...axes.map(({ name, sizes }) => `${name} = ${sizes}`)];
}

/** What the user gave if it is short, or else how much it is. */
function briefly(given: string[]): string {
  const shown = given.join(", ");
  if (shown.length <= LONGEST_ASSUMPTION) {
    // The status bar would draw `$(name)` as an icon.
    return shown.replaceAll("$(", "\\$(");
  }
  return given.length === 1 ? "1 shape" : `${given.length} shapes`;
}

function label(status: Status): string {
  const { format, nodes, suspendedChecks = [] } = status;
  const given = assumptions(status);
  let text = `$(type-hierarchy) ${format}: ${nodes.toLocaleString("en")} ${nodes === 1 ? "node" : "nodes"}`;
  if (given.length > 0) {
    text += `, assuming ${briefly(given)}`;
  }
  if (suspendedChecks.length > 0) {
    text += ` $(warning) ${suspendedChecks.length} ${suspendedChecks.length === 1 ? "check" : "checks"} off`;
  }
  return text;
}

function tooltip(status: Status): string {
  const { inputs, assumed = [], unusedShapes = [], suspendedChecks = [] } = status;
  const given = assumptions(status);
  const others = inputs.filter((input) => !assumed.some(({ name }) => name === input.name));
  return [
    ...given.slice(0, MOST_LISTED).map((each) => `${each} (assumed)`),
    ...others.slice(0, MOST_LISTED).map(show),
    ...suspendedChecks.map(({ code, reason }) => `The check ${code} is off: ${reason}.`),
    ...unusedShapes.slice(0, MOST_LISTED).map((reason) => `Not used: ${reason}`),
    "Click to set a shape.",
  ].join("\n");
}

function summary(status: Status) {
  return { text: label(status), tooltip: tooltip(status), command: "opgraph.setInput" };
}

function targetsSummary({ targets = [] }: Status) {
  const labels = targets.map((target) => target.label);
  let text = labels.join(", ") || "No target";
  if (labels.length > MOST_TARGETS_SHOWN) {
    text = `${labels.length} targets`;
  }
  const checked = labels.length > 0 ? `Checked for ${labels.join(", ")}.` : "Not checked for any one runtime.";
  return { text: `$(target) ${text}`, tooltip: `${checked}\nClick to choose targets.` };
}

export class StatusItem {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 101);
  private readonly targets = vscode.window.createStatusBarItem("targets", vscode.StatusBarAlignment.Right, 100.9);
  private readonly listeners: vscode.Disposable[];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    this.item.name = "opgraph";
    this.targets.name = "opgraph targets";
    this.targets.command = "opgraph.chooseTargets";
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
    if (status?.takesTargets) {
      Object.assign(this.targets, targetsSummary(status)).show();
    } else {
      this.targets.hide();
    }
    await vscode.commands.executeCommand("setContext", "opgraph.format", status?.format);
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.item, this.targets, ...this.listeners).dispose();
  }
}
