// The page's buttons and keys.
import type { Saved, ToPage } from "../src/picture/description";
import { alongArrows, inReadingOrder } from "./finding";
import { element } from "./panes";
import { Viewer } from "./viewer";

const PAN = 80;
const ZOOM = 1.25;

const editor = acquireVsCodeApi<Saved>();
const viewer = new Viewer(editor);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => viewer.receive(data));

const buttons: Record<string, () => unknown> = {
  "open-level": () => viewer.openLevel(),
  "close-level": () => viewer.closeLevel(),
  around: () => viewer.toggleNeighbourhood(),
  weights: () => viewer.toggleWeights(),
  sizes: () => viewer.toggleShapeArithmetic(),
  faults: () => viewer.nextFault(1),
  fit: () => viewer.fit(),
  reset: () => viewer.reset(),
  svg: () => viewer.save("svg"),
  png: () => viewer.save("png"),
};
for (const [id, action] of Object.entries(buttons)) {
  element(id).addEventListener("click", action);
}

const canvas = element("canvas");
const search = element<HTMLInputElement>("search");
search.addEventListener("input", () => viewer.search(search.value));
search.addEventListener("keydown", ({ key, shiftKey }) => {
  if (key === "Enter") {
    viewer.nextMatch(shiftKey ? -1 : 1);
  } else if (key === "Escape") {
    canvas.focus();
  }
});

function move(find: typeof alongArrows, step: number): void {
  viewer.select(viewer.arrangement && find(viewer.arrangement, viewer.selection, step));
}

const keys: Record<string, (() => unknown) | undefined> = {
  ArrowDown: () => move(alongArrows, 1),
  ArrowUp: () => move(alongArrows, -1),
  ArrowRight: () => move(inReadingOrder, 1),
  ArrowLeft: () => move(inReadingOrder, -1),
  "Shift+ArrowDown": () => viewer.camera.pan({ x: 0, y: -PAN }),
  "Shift+ArrowUp": () => viewer.camera.pan({ x: 0, y: PAN }),
  "Shift+ArrowRight": () => viewer.camera.pan({ x: -PAN, y: 0 }),
  "Shift+ArrowLeft": () => viewer.camera.pan({ x: PAN, y: 0 }),
  Enter: () => viewer.choose(viewer.selection, true),
  " ": () => viewer.toggle(viewer.selection),
  "+": () => viewer.camera.zoomBy(ZOOM),
  "=": () => viewer.camera.zoomBy(ZOOM),
  "-": () => viewer.camera.zoomBy(1 / ZOOM),
  "/": () => search.focus(),
  "]": buttons["open-level"],
  "[": buttons["close-level"],
  a: buttons.around,
  w: buttons.weights,
  s: buttons.sizes,
  f: buttons.faults,
  "Shift+F": () => viewer.nextFault(-1),
  0: buttons.fit,
  r: buttons.reset,
};
canvas.addEventListener("keydown", (event) => {
  const action = (event.shiftKey && keys[`Shift+${event.key}`]) || (keys[event.key] ?? keys[event.key.toLowerCase()]);
  if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
});
// Panning and dragging swallow the press that would otherwise give the picture the keyboard.
canvas.addEventListener("pointerdown", () => canvas.focus(), { capture: true });
window.addEventListener("focus", () => document.activeElement === document.body && canvas.focus());
