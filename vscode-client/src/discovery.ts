// Where the server's command is.
import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import which from "which";

interface PythonApi {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(path: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  };
}

/** The interpreter chosen in the Python extension. A workspace may choose it, so an untrusted one has none. */
export async function activePython(): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonApi>("ms-python.python");
  if (!extension || !vscode.workspace.isTrusted) {
    return undefined;
  }
  try {
    const { environments } = await extension.activate();
    const chosen = environments.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]?.uri);
    return (await environments.resolveEnvironment(chosen))?.executable.uri?.fsPath;
  } catch {
    // Another extension's failure must not hide the remaining places.
    return undefined;
  }
}

/** A command of the Python environment at `folder`. */
export function commandIn(folder: string, name: string): Promise<string | null> {
  const folders = [folder, path.join(folder, "bin"), path.join(folder, "Scripts")];
  return which(name, { path: folders.join(path.delimiter), nothrow: true });
}

async function fromSetting(setting: string): Promise<string> {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  const expanded = setting.replace(/^~(?=[/\\])/, () => os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
  const command = path.basename(expanded) === expanded ? expanded : path.resolve(folder ?? os.homedir(), expanded);
  const found = await which(command, { nothrow: true });
  if (!found) {
    throw new Error(`The setting opgraph.server.path names ${command}, which is not a program. Correct or clear it.`);
  }
  return found;
}

export async function findServer(): Promise<string | null> {
  const setting = vscode.workspace.getConfiguration("opgraph").get<string>("server.path")?.trim();
  if (setting) {
    return fromSetting(setting);
  }
  const onPath = await which("opgraph", { nothrow: true });
  if (onPath) {
    return onPath;
  }
  const python = await activePython();
  return python ? commandIn(path.dirname(python), "opgraph") : null;
}
