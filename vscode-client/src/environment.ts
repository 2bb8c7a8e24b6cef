// The private Python environment, into which the wheel that the extension carries is installed.
import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import which from "which";
import { activePython, commandIn } from "./discovery";
import { describe } from "./messages";
import { run } from "./processes";

const PYTHON_NAMES = ["python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11"];
/** A file in an environment, written when its installation has run to its end. The wheel's digest follows. */
const RECEIPT_PREFIX = "installed-";

async function findPython(cwd: string): Promise<string> {
  const onPath = await Promise.all(PYTHON_NAMES.map((name) => which(name, { nothrow: true })));
  const check = ["-I", "-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))"];
  for (const python of [await activePython(), ...onPath]) {
    if (python && (await run(python, check, { cwd }).then(() => true, () => false))) {
      return python;
    }
  }
  throw new Error("opgraph needs Python 3.11 or later with its venv module (python3-venv on Debian). None is on PATH.");
}

async function receiptsIn(folder: string): Promise<string[]> {
  const names = await fs.readdir(folder).catch(() => []);
  return names.filter((name) => name.startsWith(RECEIPT_PREFIX));
}

/**
 * An environment cannot be moved once it is made, so two folders take turns: an installation goes into the one that is
 * not in use, and the other is given up only when it has succeeded.
 */
export class PrivateEnvironment {
  private readonly folders: [string, string];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const storage = context.globalStorageUri.fsPath;
    this.folders = [path.join(storage, "environment"), path.join(storage, "environment-2")];
  }

  /** Null unless the installation of this very wheel ran to its end. */
  async server(): Promise<string | null> {
    const receipt = await this.receipt();
    for (const folder of this.folders) {
      if ((await receiptsIn(folder)).includes(receipt)) {
        return commandIn(folder, "opgraph");
      }
    }
    return null;
  }

  async install(): Promise<void> {
    const [first, second] = this.folders;
    const [target, previous] = (await receiptsIn(first)).length > 0 ? [second, first] : [first, second];
    try {
      await this.installInto(target);
    } catch (error) {
      await fs.rm(target, { recursive: true, force: true, maxRetries: 3 }).catch((e) => this.log.warn(describe(e)));
      throw error;
    }
    await fs.writeFile(path.join(target, await this.receipt()), "");
    // Its other files stay until the next installation, since another window's server may be running from them.
    for (const receipt of await receiptsIn(previous)) {
      await fs.rm(path.join(previous, receipt));
    }
  }

  private async installInto(folder: string): Promise<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing opgraph", cancellable: true };
    await vscode.window.withProgress(options, async (progress, token) => {
      const cancelling = new AbortController();
      token.onCancellationRequested(() => cancelling.abort());
      const basePython = await findPython(this.context.extensionPath);
      progress.report({ message: "making an environment" });
      await this.step(basePython, ["venv", "--clear", folder], cancelling.signal);
      progress.report({ message: "downloading what the server needs" });
      const python = (await commandIn(folder, "python")) ?? "";
      const pip = ["pip", "install", "--disable-pip-version-check", "--no-input", await this.wheel()];
      await this.step(python, pip, cancelling.signal);
      await this.step(python, ["opgraph", "--version"], cancelling.signal);
    });
  }

  private async step(python: string, module: string[], signal: AbortSignal): Promise<void> {
    this.log.info(python, "-m", ...module);
    const onOutput = (text: string) => this.log.info(text.trimEnd());
    try {
      await run(python, ["-I", "-m", ...module], { cwd: this.context.extensionPath, signal, onOutput });
    } catch (cause) {
      if (signal.aborted) {
        throw new vscode.CancellationError();
      }
      this.log.error(describe(cause));
      throw new Error(`The server was not installed: ${module[0]} failed. "opgraph: Show Log" says why.`, { cause });
    }
  }

  private async wheel(): Promise<string> {
    const folder = this.context.asAbsolutePath("dist");
    return path.join(folder, (await fs.readdir(folder)).find((name) => name.endsWith(".whl")) ?? "opgraph.whl");
  }

  private async receipt(): Promise<string> {
    const digest = createHash("sha256").update(await fs.readFile(await this.wheel()));
    return RECEIPT_PREFIX + digest.digest("hex");
  }
}
