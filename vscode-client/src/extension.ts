import type * as vscode from "vscode";
import { registerCommands } from "./commands";
import { markFaultyModels } from "./decorations";
import { watchForGraphs } from "./documents";
import { Listings } from "./listings";
import { Server } from "./server";
import { StatusItem } from "./status";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  server = new Server(context);
  context.subscriptions.push(
    new Listings(server),
    new StatusItem(server),
    ...registerCommands(server, context.extensionUri),
    ...watchForGraphs(server),
    ...markFaultyModels(),
  );
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
