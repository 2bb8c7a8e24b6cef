import * as vscode from "vscode";
import { listingOf } from "./protocol";

/** A server of an earlier release does not say which problems are a binary's. */
const BINARY = /\.(onnx|pb|meta|model|dnn|cmf)$/i;

function isClosedModel(uri: vscode.Uri, problems: (vscode.Diagnostic & { data?: { listing?: string } })[]): boolean {
  const isText = () => vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
  return uri.scheme === "file" && (problems.some(({ data }) => data?.listing) || (BINARY.test(uri.path) && !isText()));
}

/** The problems of binaries whose listings are closed. They are filed under the listing, so a click finds the line. */
export class ClosedModelProblems {
  private readonly collection = vscode.languages.createDiagnosticCollection("opgraph.closedModels");

  /** Keeps a closed model's problems, and gives back any others. */
  divert(uri: vscode.Uri, problems: vscode.Diagnostic[]): vscode.Diagnostic[] {
    if (!isClosedModel(uri, problems)) {
      this.collection.delete(listingOf(uri));
      return problems;
    }
    for (const { location } of problems.flatMap((problem) => problem.relatedInformation ?? [])) {
      location.uri = location.uri.toString() === uri.toString() ? listingOf(uri) : location.uri;
    }
    this.collection.set(listingOf(uri), problems);
    return [];
  }

  clear(): void {
    this.collection.clear();
  }

  dispose(): void {
    this.collection.dispose();
  }
}
