// Other programs, started so that Windows's batch files work too. Node.js refuses to start those without a shell, and
// they are how pyenv and some other tools put Python and its commands on PATH.
import { once } from "node:events";
import spawn from "cross-spawn";
import type { ServerOptions } from "vscode-languageclient/node";

interface RunOptions {
  cwd: string;
  signal?: AbortSignal;
  onOutput?: (text: string) => void;
}

/** Rejects if the program cannot be started, is aborted, or ends with a status other than 0. */
export async function run(command: string, args: string[], { cwd, signal, onOutput }: RunOptions): Promise<void> {
  const child = spawn(command, args, { cwd, signal, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on("data", (output) => onOutput?.(String(output)));
  }
  await once(child, "close");
  if (child.exitCode !== 0) {
    throw new Error(`${command} ended with ${child.signalCode ?? child.exitCode}.`);
  }
}

export function serverOptions(command: string, cwd: string): ServerOptions {
  const args = ["serve", "--stdio"];
  if (/\.(cmd|bat)$/i.test(command)) {
    return () => Promise.resolve(spawn(command, args, { cwd, windowsHide: true }));
  }
  // The language client kills a server that hangs, but only one that it started itself.
  return { command, args, options: { cwd } };
}
