// The private Python environment, into which the wheel that the extension carries is installed.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import which from "which";
import { activePython, commandIn } from "./discovery";

const run = promisify(execFile);
const PYTHON_NAMES = ["python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11"];

async function findPython(): Promise<string> {
  const onPath = await Promise.all(PYTHON_NAMES.map((name) => which(name, { nothrow: true })));
  for (const python of [await activePython(), ...onPath]) {
    const check = ["-I", "-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))"];
    if (python && (await run(python, check).catch(() => false))) {
      return python;
    }
  }
  throw new Error("opgraph needs Python 3.11 or later with its venv module (python3-venv on Debian). None is on PATH.");
}

export class PrivateEnvironment {
  private readonly folder: string;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.folder = path.join(context.globalStorageUri.fsPath, "environment");
  }

  /** Null unless the installation of this very wheel ran to its end. */
  async server(): Promise<string | null> {
    return existsSync(await this.receipt()) ? commandIn(this.folder, "opgraph") : null;
  }

  async install(): Promise<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing opgraph", cancellable: true };
    await vscode.window.withProgress(options, async (progress, token) => {
      const python = await findPython();
      progress.report({ message: "making an environment" });
      await this.step(python, ["venv", "--clear", this.folder], token);
      progress.report({ message: "downloading what the server needs" });
      const pip = ["pip", "install", "--disable-pip-version-check", "--no-input", await this.wheel()];
      await this.step((await commandIn(this.folder, "python")) ?? "", pip, token);
      await fs.writeFile(await this.receipt(), "");
    });
  }

  private async step(python: string, module: string[], token: vscode.CancellationToken): Promise<void> {
    this.log.info(python, "-m", ...module);
    const running = run(python, ["-I", "-m", ...module], { cwd: this.context.extensionPath, maxBuffer: Infinity });
    for (const stream of [running.child.stdout, running.child.stderr]) {
      stream?.on("data", (output) => this.log.info(String(output).trimEnd()));
    }
    token.onCancellationRequested(() => running.child.kill());
    await running.catch((cause: unknown) => {
      throw token.isCancellationRequested
        ? new vscode.CancellationError()
        : new Error(`The server was not installed: ${module[0]} failed. "opgraph: Show Log" says why.`, { cause });
    });
  }

  private async wheel(): Promise<string> {
    const folder = this.context.asAbsolutePath("dist");
    return path.join(folder, (await fs.readdir(folder)).find((name) => name.endsWith(".whl")) ?? "opgraph.whl");
  }

  private async receipt(): Promise<string> {
    const digest = createHash("sha256").update(await fs.readFile(await this.wheel()));
    return path.join(this.folder, `installed-${digest.digest("hex")}`);
  }
}
