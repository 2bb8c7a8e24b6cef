import * as vscode from "vscode";

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Notifications turn `[text](command:...)` into a link, and a model's names may be written that way. */
export function withoutLinks(message: string): string {
  return message.replaceAll("](", "] (");
}

export function showFailure(error: unknown): void {
  void vscode.window.showErrorMessage(withoutLinks(describe(error)));
}
