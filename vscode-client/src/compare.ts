// Compare Models: two listings side by side, which the server aligns so that only real changes differ.
import path from "node:path";
import * as vscode from "vscode";
import { openListing } from "./listings";
import { showFailure, withoutLinks } from "./messages";
import { PicturePanel } from "./picture/panel";
import { type Compared, fileOf, listingOf } from "./protocol";
import type { Server } from "./server";

/** The language client serves no document of this scheme. An aligned listing is for reading, and is no model. */
const SCHEME = "opgraph-comparison";

/** With two files selected in the explorer, the first is the old model. Otherwise the user picks the old one. */
async function chooseModels(target: unknown, selection: unknown): Promise<[vscode.Uri, vscode.Uri] | undefined> {
  const [first, second, third] = Array.isArray(selection) ? (selection as unknown[]) : [];
  if (first instanceof vscode.Uri && second instanceof vscode.Uri && third === undefined) {
    return [first, second];
  }
  const pick = async (title: string, beside?: vscode.Uri) => {
    const defaultUri = beside?.scheme === "file" ? vscode.Uri.joinPath(beside, "..") : undefined;
    return (await vscode.window.showOpenDialog({ title, defaultUri, openLabel: "Compare" }))?.[0];
  };
  const active = vscode.window.activeTextEditor?.document.uri;
  const open = target instanceof vscode.Uri ? target : active;
  const current = open && open.scheme !== SCHEME ? open : await pick("The new model");
  const old = current && (await pick(`The old model, to compare ${nameOf(current)} with`, fileOf(current)));
  return old && current && [old, current];
}

function nameOf(model: vscode.Uri): string {
  return path.posix.basename(fileOf(model).path);
}

export class Comparisons implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly report = vscode.window.createOutputChannel("opgraph: Comparison");
  private readonly registrations = [
    this.report,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
    // A change of language also closes a document, and opens it again at once.
    vscode.workspace.onDidCloseTextDocument((document) => document.isClosed && this.texts.delete(document.uri.toString())),
  ];

  constructor(
    private readonly server: Server,
    private readonly extension: vscode.Uri,
  ) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "# This comparison is no longer kept. Run Compare Models again.\n";
  }

  async compare(target: unknown, selection: unknown): Promise<void> {
    const models = await chooseModels(target, selection);
    if (!models) {
      return;
    }
    const [old, current] = models;
    const progress = { location: vscode.ProgressLocation.Notification, title: "Comparing the models" };
    const comparing = () => this.server.execute<Compared>("diff", current, { old: old.toString() });
    const compared = await vscode.window.withProgress(progress, comparing);
    const sides = [await this.open("old", old, compared.old), await this.open("new", current, compared.new)];
    await vscode.commands.executeCommand("vscode.diff", ...sides, `${nameOf(old)} ↔ ${nameOf(current)}`);
    this.report.replace(compared.report);
    this.offerViews(current, compared).catch(showFailure);
  }

  private async offerViews(model: vscode.Uri, { summary, added, changed, isBinary }: Compared): Promise<void> {
    const choice = await vscode.window.showInformationMessage(withoutLinks(summary), "Show Report", "Show in Graph");
    if (choice === "Show Report") {
      this.report.show(true);
    } else if (choice === "Show in Graph") {
      await (isBinary ? openListing(fileOf(model)) : vscode.window.showTextDocument(model));
      PicturePanel.show(this.server, this.extension, isBinary ? listingOf(fileOf(model)) : model, { added, changed });
    }
  }

  private async open(side: string, model: vscode.Uri, text: string): Promise<vscode.Uri> {
    // The editor keeps the text of a URI that it has seen, so each comparison has its own.
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${side}/${nameOf(model)}.listing`, query: `${Date.now()}` });
    this.texts.set(uri.toString(), text);
    await vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), "onnx-text");
    return uri;
  }

  dispose(): void {
    vscode.Disposable.from(...this.registrations).dispose();
  }
}
