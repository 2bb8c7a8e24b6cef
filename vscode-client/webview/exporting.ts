// The picture as a file that looks the same outside the editor.
import type { Rectangle } from "./geometry";

const STYLES = [
  ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "paint-order"],
  ["font-family", "font-size", "font-weight"],
].flat();
// What a canvas may hold.
const LONGEST_SIDE = 16_000;
const MOST_PIXELS = 64e6;
const LEGEND_ROW = 18;
const LEGEND_WIDTH = 190;

function element(name: string, attributes: Record<string, string | number>, text = ""): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => made.setAttribute(key, String(value)));
  made.textContent = text;
  return made;
}

function legendRow(entry: Element, x: number, y: number): SVGElement[] {
  const { color, fontFamily, borderLeftColor: tint } = getComputedStyle(entry);
  return [
    element("rect", { x, y, width: 12, height: 12, fill: tint, "fill-opacity": 0.3, stroke: tint }),
    element("text", { x: x + 18, y: y + 10, fill: color, "font-family": fontFamily, "font-size": 11 }, entry.textContent ?? ""),
  ];
}

/** The legend's entries go under the picture. */
export function toSvg(scene: SVGGElement, bounds: Rectangle, legend: Element[]): { svg: Blob; size: Rectangle } {
  const { x, y } = bounds;
  const [width, height] = [Math.max(bounds.width, LEGEND_WIDTH), bounds.height + legend.length * LEGEND_ROW];
  const copy = scene.cloneNode(true) as SVGGElement;
  copy.removeAttribute("transform");
  const copies = copy.querySelectorAll("rect, path, text");
  scene.querySelectorAll("rect, path, text").forEach((original, index) => {
    const computed = getComputedStyle(original);
    STYLES.forEach((name) => copies[index]!.setAttribute(name, computed.getPropertyValue(name)));
  });
  const svg = element("svg", { width, height, viewBox: `${x} ${y} ${width} ${height}` });
  svg.append(element("rect", { x, y, width, height, fill: getComputedStyle(document.body).backgroundColor }), copy);
  svg.append(...legend.flatMap((entry, row) => legendRow(entry, x + 12, y + bounds.height + row * LEGEND_ROW)));
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  return { svg: file, size: { x, y, width, height } };
}

export async function toPng(svg: Blob, { width, height }: Rectangle): Promise<Blob> {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const scale = Math.min(2, LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  canvas.getContext("2d")!.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

export function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(",")[1] ?? "");
    reader.readAsDataURL(blob);
  });
}
