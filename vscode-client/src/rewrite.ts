// Carries out a rewrite that a code action offers, once the user has given what it lacks.
import path from "node:path";
import * as vscode from "vscode";
import { withoutLinks } from "./messages";
import { fileOf, type RewriteOffer, type Rewritten } from "./protocol";
import type { Server } from "./server";

export const REWRITE = "opgraph.rewrite";

function askSize(axis: string): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: `Fix the size of ${axis}`,
    validateInput: (text) => (/^\s*\d{1,15}\s*$/.test(text) ? undefined : "Give a whole number."),
  });
}

function askOutput(listing: vscode.Uri): Thenable<vscode.Uri | undefined> {
  const { dir, name } = path.parse(fileOf(listing).fsPath);
  const defaultUri = vscode.Uri.file(path.join(dir, `${name}.rewritten.onnx`));
  return vscode.window.showSaveDialog({ defaultUri, filters: { ONNX: ["onnx"] }, saveLabel: "Rewrite" });
}

export async function rewrite(server: Server, offer: RewriteOffer): Promise<void> {
  const uri = vscode.Uri.parse(offer.uri);
  let { options } = offer;
  if (offer.askSize !== undefined) {
    const size = await askSize(offer.askSize);
    if (size === undefined) {
      return;
    }
    options = { ...options, axes: { [offer.askSize]: Number(size) } };
  }
  const output = offer.askOutput ? await askOutput(uri) : undefined;
  if (offer.askOutput && !output) {
    return;
  }
  const progress = { location: vscode.ProgressLocation.Notification, title: "Rewriting the model" };
  const { changes, notes } = await vscode.window.withProgress(progress, () =>
    server.execute<Rewritten>("rewrite", uri, { options, output: output?.toString() }),
  );
  const written = output ? [`Wrote ${output.fsPath}.`] : [];
  void vscode.window.showInformationMessage(withoutLinks([...changes, ...written].join(" ")));
  if (notes.length > 0) {
    void vscode.window.showWarningMessage(withoutLinks(notes.join(" ")));
  }
}

/** VS Code shows no code actions in a read-only document, so for a listing this command lists them. */
export async function chooseRewrite(server: Server): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) {
    throw new Error("Open a graph first.");
  }
  const actions = await vscode.commands.executeCommand<vscode.CodeAction[]>(
    "vscode.executeCodeActionProvider",
    editor.document.uri,
    editor.selection,
  );
  const items = actions
    .filter(({ command }) => command?.command === REWRITE)
    .map(({ title, command }) => ({ label: title, offer: command?.arguments?.[0] as RewriteOffer }));
  if (items.length === 0) {
    throw new Error("No rewrite applies here. Put the cursor on an input, on a computed value or on a finding.");
  }
  const chosen = await vscode.window.showQuickPick(items, { title: "Rewrite the model" });
  if (chosen) {
    await rewrite(server, chosen.offer);
  }
}
