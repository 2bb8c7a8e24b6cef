// The picker of deployment targets. It edits the setting, which the server follows.
import * as vscode from "vscode";
import { type KnownTarget, TargetsRequest } from "./protocol";
import type { Server } from "./server";

/** The chosen targets come first, then the newest release of each runtime, and then the older ones. */
function choices(known: KnownTarget[], chosen: string[]): vscode.QuickPickItem[] {
  const newest = known.map(({ name, versions }) => `${name}@${versions.at(-1)}`);
  const all = known.flatMap(({ name, versions }) => versions.map((version) => `${name}@${version}`).reverse());
  return [...new Set([...chosen, ...newest, ...all])].map((id) => ({
    label: id,
    description: newest.includes(id) ? "newest known" : undefined,
    picked: chosen.includes(id),
  }));
}

export async function chooseTargets(server: Server, document: vscode.TextDocument): Promise<void> {
  const known = await (await server.running()).sendRequest(TargetsRequest, {});
  const chosen = (await server.status(document))?.targets?.map(({ id }) => id) ?? [];
  const picked = await vscode.window.showQuickPick(choices(known, chosen), {
    title: "Choose targets",
    placeHolder: "The runtimes that the model must load on",
    canPickMany: true,
  });
  if (picked === undefined) {
    return;
  }
  const settings = vscode.workspace.getConfiguration("opgraph");
  const ids = picked.map(({ label }) => label);
  const isUsers = vscode.workspace.workspaceFolders === undefined;
  const { workspaceValue, globalValue } = settings.inspect<string[]>("targets") ?? {};
  if (ids.length > 0) {
    await settings.update("targets", ids, isUsers);
  } else if (globalValue?.length && !isUsers) {
    // Without an empty list in the workspace, the user's own setting would come back.
    await settings.update("targets", [], false);
  } else if (workspaceValue?.length || globalValue?.length) {
    await settings.update("targets", undefined, isUsers);
  } else if (chosen.length > 0) {
    void vscode.window.showInformationMessage("These targets are named in the project's settings file. Remove them there.");
  }
}
