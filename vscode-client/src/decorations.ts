// The Explorer's marks on binaries. VS Code would put them on the listings, where their problems are filed.
import * as vscode from "vscode";
import { fileOf, LISTING_SCHEME, listingOf } from "./protocol";

const SEVERITIES = [
  { severity: vscode.DiagnosticSeverity.Error, noun: "error", colour: "list.errorForeground" },
  { severity: vscode.DiagnosticSeverity.Warning, noun: "warning", colour: "list.warningForeground" },
];

function decorationOf(uri: vscode.Uri): vscode.FileDecoration | undefined {
  const problems = uri.scheme === "file" ? vscode.languages.getDiagnostics(listingOf(uri)) : [];
  for (const { severity, noun, colour } of SEVERITIES) {
    const count = problems.filter((problem) => problem.severity === severity).length;
    if (count > 0) {
      const tooltip = `${count} ${noun}${count === 1 ? "" : "s"} in this model`;
      return { badge: count > 9 ? "9+" : String(count), tooltip, color: new vscode.ThemeColor(colour), propagate: true };
    }
  }
  return undefined;
}

export function markFaultyModels(): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<vscode.Uri[]>();
  return [
    changed,
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      changed.fire(uris.filter((uri) => uri.scheme === LISTING_SCHEME).map(fileOf));
    }),
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: changed.event,
      provideFileDecoration: decorationOf,
    }),
  ];
}
