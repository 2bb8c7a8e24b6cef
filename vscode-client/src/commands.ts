import path from "node:path";
import * as vscode from "vscode";
import { Comparisons } from "./compare";
import { explain } from "./explain";
import { openListing } from "./listings";
import { showFailure, withoutLinks } from "./messages";
import { PicturePanel } from "./picture/panel";
import { fileOf, type RewriteOffer, type Written } from "./protocol";
import { chooseRewrite, REWRITE, rewrite } from "./rewrite";
import type { Server } from "./server";
import { chooseTargets } from "./targets";

type Target = vscode.Uri | string | undefined;

/** Menus pass a URI, the server's code actions its text, and the palette nothing. */
function documentAt(target: Target): Thenable<vscode.TextDocument> {
  const uri = typeof target === "string" ? vscode.Uri.parse(target) : target;
  const chosen = uri ?? vscode.window.activeTextEditor?.document.uri;
  if (!chosen) {
    throw new Error("Open a graph first.");
  }
  return vscode.workspace.openTextDocument(chosen);
}

function showNotes({ notes = [] }: Written): void {
  if (notes.length > 0) {
    void vscode.window.showWarningMessage(withoutLinks(notes.join(" ")));
  }
}

async function chooseListing(target: Target): Promise<void> {
  const model = target instanceof vscode.Uri ? target : (await vscode.window.showOpenDialog({ title: "Model" }))?.[0];
  if (model) {
    await openListing(model);
  }
}

async function editAsText(server: Server, document: vscode.TextDocument): Promise<void> {
  const written = await server.execute<Written>("editAsText", document.uri);
  await vscode.window.showTextDocument(vscode.Uri.parse(written.uri), { preview: false });
  showNotes(written);
}

async function build(server: Server, document: vscode.TextDocument): Promise<void> {
  const { dir, name } = path.parse(fileOf(document.uri).fsPath);
  const defaultUri = document.isUntitled ? undefined : vscode.Uri.file(path.join(dir, `${name}.built.onnx`));
  const output = await vscode.window.showSaveDialog({ defaultUri, filters: { ONNX: ["onnx"] }, saveLabel: "Build" });
  if (output) {
    const progress = { location: vscode.ProgressLocation.Notification, title: "Building the model" };
    const building = () => server.execute<Written>("build", document.uri, { output: output.toString() });
    showNotes(await vscode.window.withProgress(progress, building));
    void vscode.window.showInformationMessage(withoutLinks(`Wrote ${output.fsPath}.`));
  }
}

async function setInput(server: Server, document: vscode.TextDocument): Promise<void> {
  const first = (await server.status(document))?.inputs[0];
  const value = first ? `${first.name}=` : "";
  const text = await vscode.window.showInputBox({
    title: "Set an input's shape",
    prompt:
      "NAME=1,3,224,224 sets a shape, NAME=[] a scalar, and NAME=224x224 a height and width. " +
      "AXIS=128 sets a dynamic axis, and AXIS=1..4096 checks a range. An empty line clears them.",
    value,
    valueSelection: [value.length, value.length],
  });
  const isLeftAsFilledIn = first !== undefined && text === value;
  if (text !== undefined && !isLeftAsFilledIn) {
    await server.setInput(document.uri, text);
  }
}

/** A code action that stands for several lets the user pick one. */
async function choose({ title, choices }: { title: string; choices: vscode.Command[] }): Promise<void> {
  const items = choices.map((choice) => ({ label: choice.title, choice }));
  const chosen = (await vscode.window.showQuickPick(items, { title }))?.choice;
  if (chosen) {
    await vscode.commands.executeCommand(chosen.command, ...((chosen.arguments ?? []) as unknown[]));
  }
}

export function registerCommands(server: Server, extension: vscode.Uri): vscode.Disposable[] {
  const explanations = vscode.window.createOutputChannel("opgraph: Explanation");
  const comparisons = new Comparisons(server, extension);
  const commands: Record<string, (target: Target, selection: unknown) => unknown> = {
    openListing: chooseListing,
    editAsText: async (target) => editAsText(server, await documentAt(target)),
    build: async (target) => build(server, await documentAt(target)),
    setInput: async (target) => setInput(server, await documentAt(target)),
    chooseTargets: async (target) => chooseTargets(server, await documentAt(target)),
    chooseRewrite: () => chooseRewrite(server),
    explain: async (target) => explain(server, explanations, await documentAt(target)),
    compare: (target, selection) => comparisons.compare(target, selection),
    showGraph: async (target) => PicturePanel.show(server, extension, (await documentAt(target)).uri),
    restart: () => server.restart(),
    showLog: () => server.log.show(),
    installServer: () => server.install(),
  };
  const registered = Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(`opgraph.${name}`, (target: Target, selection: unknown) =>
      Promise.resolve()
        .then(() => run(target, selection))
        .catch(showFailure),
    ),
  );
  const rewriting = vscode.commands.registerCommand(REWRITE, (offer: RewriteOffer) =>
    rewrite(server, offer).catch(showFailure),
  );
  const choosing = vscode.commands.registerCommand("opgraph.choose", (offer: Parameters<typeof choose>[0]) =>
    choose(offer).catch(showFailure),
  );
  return [PicturePanel.restoring(server, extension), explanations, comparisons, rewriting, choosing, ...registered];
}
