// Which documents may hold a graph. The server has the last word; this first look spares other work its process.
import * as vscode from "vscode";
import { LISTING_SCHEME } from "./protocol";
import type { Server } from "./server";

const OWN_LANGUAGES = ["onnx-text", "graph-textproto"];
const SHARED_LANGUAGES = ["json", "jsonc", "plaintext", "log"];

export const CANDIDATES = [
  { scheme: LISTING_SCHEME },
  ...["file", "untitled"].flatMap((scheme) =>
    [...OWN_LANGUAGES, ...SHARED_LANGUAGES].map((language) => ({ scheme, language })),
  ),
  { scheme: "file", pattern: "**/*.{pbtxt,prototxt,textproto,txtpb,onnxtxt,onnxtext,onnxjson}" },
];

const MODEL_FILES = "**/{*.onnx,*.onnxtxt,*.onnxtext,*.onnxjson,*.pb,*.pbtxt,*.cmf,*.dnn,*-symbol.json,opgraph.toml}";
const SIGNS = /ir_?version|opset_?import|op_?type"?\s?:|meta_graphs|\sop\s?: ?["']|"op": ?"null"|\[id [A0]\]|^node 0 /im;
const LOOKED_AT = 65_536;

export function mayBeGraph(document: vscode.TextDocument): boolean {
  if (!vscode.languages.match(CANDIDATES, document)) {
    return false;
  }
  const head = new vscode.Range(document.positionAt(0), document.positionAt(LOOKED_AT));
  return OWN_LANGUAGES.includes(document.languageId) || SIGNS.test(document.getText(head));
}

export function watchForGraphs(server: Server): vscode.Disposable[] {
  // A change of language opens the document anew, and the user's own choice should stand.
  const highlighted = new WeakSet<vscode.TextDocument>();

  async function consider(document: vscode.TextDocument): Promise<void> {
    if (!mayBeGraph(document) || !(await server.require()) || highlighted.has(document)) {
      return;
    }
    // Glow's .onnxtxt files are textproto. A language that another extension gave the file stays.
    const unclaimed = ["plaintext", "onnx-text"].includes(document.languageId);
    if (unclaimed && (await server.status(document))?.syntax === "textproto" && !document.isClosed) {
      highlighted.add(document);
      await vscode.languages.setTextDocumentLanguage(document, "graph-textproto");
    }
  }

  const considerAll = () => vscode.workspace.textDocuments.forEach((document) => void consider(document));
  considerAll();
  void vscode.workspace.findFiles(MODEL_FILES, "**/{node_modules,site-packages}/**", 1).then((found) => {
    if (found.length > 0) {
      void server.start();
    }
  });
  const newModels = vscode.workspace.createFileSystemWatcher(MODEL_FILES, false, true, true);
  return [
    newModels,
    newModels.onDidCreate(() => server.start()),
    vscode.workspace.onDidOpenTextDocument(consider),
    vscode.workspace.onDidSaveTextDocument(consider),
    server.onDidChangePhase((phase) => phase === "running" && considerAll()),
  ];
}
