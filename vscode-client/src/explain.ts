// Explain Runtime Error: from the text of an error to its line.
import * as vscode from "vscode";
import type { Explained, Place } from "./protocol";
import type { Server } from "./server";

/** An input box holds one line, so a longer log is taken from the clipboard. */
async function askForMessage(): Promise<string | undefined> {
  const typed = await vscode.window.showInputBox({
    title: "Explain a runtime's error",
    prompt: "Paste the error of onnxruntime, TensorRT, OpenVINO or OpenCV. An empty line takes the whole clipboard.",
    ignoreFocusOut: true,
  });
  return typed === "" ? vscode.env.clipboard.readText() : typed;
}

function linesOf({ message, range, details }: Place): string[] {
  const lines = details.map((detail) => {
    const where = detail.range ? `line ${detail.range.start.line + 1}: ` : "";
    return `${"  ".repeat(detail.depth + 1)}${where}${detail.message}`;
  });
  return [`Line ${range.start.line + 1}: ${message}`, ...lines, ""];
}

async function choosePlace({ errors }: Explained): Promise<Place | undefined> {
  const known = errors.find((error) => error.certainty !== "unknown");
  const candidates = errors.flatMap((error) => error.places);
  if (known || candidates.length === 0) {
    return known?.places[0];
  }
  const items = candidates.map((place) => ({
    label: `Line ${place.range.start.line + 1}`,
    description: place.message,
    place,
  }));
  return (await vscode.window.showQuickPick(items, { title: "The message does not tell which line it means" }))?.place;
}

export async function explain(server: Server, output: vscode.OutputChannel, document: vscode.TextDocument) {
  const message = await askForMessage();
  if (message === undefined) {
    return;
  }
  const explained = await server.execute<Explained>("explain", document.uri, { message });
  const lines = explained.errors.flatMap((error) => [
    ...(error.certainty === "unknown" ? [error.message, ""] : []),
    ...error.places.flatMap(linesOf),
  ]);
  output.replace(lines.join("\n"));
  output.show(true);
  const place = await choosePlace(explained);
  if (place) {
    const { start, end } = place.range;
    const selection = new vscode.Range(start.line, start.character, end.line, end.character);
    await vscode.window.showTextDocument(document, { selection });
  }
}
