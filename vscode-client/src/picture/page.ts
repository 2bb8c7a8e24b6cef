import * as vscode from "vscode";

/** The page holds nothing from the model: that arrives in messages, and is only ever set as text. */
export function pageFor(webview: vscode.Webview, assets: vscode.Uri): string {
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const nonce = crypto.randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    // A webview can start a worker only from a blob, so the layout engine is first read from the extension's folder.
    `connect-src ${webview.cspSource}`,
    "worker-src blob:",
    "img-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
  <link rel="stylesheet" href="${asset("style.css")}">
  <title>Graph</title>
</head>
<body data-worker="${asset("layout-worker.js")}">
  <nav aria-label="Picture">
    <input id="search" type="search" placeholder="Find (/)" aria-label="Find a node">
    <output id="matches" for="search"></output>
    <button id="faults" hidden title="Go to the next node with a fault (F; Shift+F for the one before)"></button>
    <button id="open-level" title="Open every closed box one level (])">Open level</button>
    <button id="close-level" title="Close the innermost open boxes ([)">Close level</button>
    <button id="around" aria-pressed="false" title="Draw only what is near the cursor (A)">Near cursor</button>
    <button id="weights" aria-pressed="false" title="Give weights boxes of their own (W)">Weights</button>
    <button id="sizes" aria-pressed="false" title="Also draw the nodes that only compute sizes (S)">Shape arithmetic</button>
    <button id="fit" title="Show the whole picture (0)">Fit</button>
    <button id="reset" title="Put dragged boxes back (R)">Reset</button>
    <button id="svg" title="Export as SVG">SVG</button>
    <button id="png" title="Export as PNG">PNG</button>
  </nav>
  <svg id="canvas" tabindex="0" role="tree" aria-label="Graph. Arrows move, Space opens, Enter goes to the text.">
    <g id="scene"></g>
  </svg>
  <footer><div id="details"></div><div id="legend"></div><div id="notes" role="status"></div></footer>
  <script nonce="${nonce}" src="${asset("main.js")}"></script>
</body>
</html>`;
}
