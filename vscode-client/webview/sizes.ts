// The rows of text in a box, and the room that they take.
import type { Arrow, Box } from "../src/picture/description";

export const PADDING = 8;
export const ROW_HEIGHT = 15;
export const TOGGLE_WIDTH = 18;
export const LABEL_HEIGHT = 13;

// As in style.css.
const FONTS = { title: "600 13px", line: "11px", remark: "600 11px", fault: "11px", label: "10.5px" };
const MESSAGE_ROWS = /\S.{0,42}(?=\s|$)|\S{1,43}/gu;
const MOST_MESSAGE_ROWS = 4;

export interface Row {
  text: string;
  role: keyof typeof FONTS;
}

const ruler = document.createElement("canvas").getContext("2d")!;
const family = getComputedStyle(document.body).fontFamily;

export function widthOf({ text, role }: Row): number {
  ruler.font = `${FONTS[role]} ${family}`;
  return Math.ceil(ruler.measureText(text).width);
}

export function rowsOf(box: Box): Row[] {
  const message = box.faults[0]?.message.match(MESSAGE_ROWS) ?? [];
  const shown = message.slice(0, MOST_MESSAGE_ROWS);
  if (message.length > shown.length) {
    shown.push(`${shown.pop()} …`);
  }
  if (box.faults.length > 1) {
    shown.push("More problems: select the box.");
  }
  return [
    { text: box.title, role: "title" },
    ...box.lines.map((text): Row => ({ text, role: "line" })),
    ...box.remarks.map(({ text }): Row => ({ text, role: "remark" })),
    ...shown.map((text): Row => ({ text, role: "fault" })),
  ];
}

export function labelOf(arrow: Arrow): string {
  return [arrow.operand, arrow.label].filter(Boolean).join(": ");
}

/** For an open box, the size of its heading. */
export function sizeOf(box: Box): { width: number; height: number } {
  const rows = rowsOf(box);
  const width = Math.max(...rows.map(widthOf)) + 2 * PADDING + (hasToggle(box) ? TOGGLE_WIDTH : 0);
  return { width: Math.max(width, 44), height: rows.length * ROW_HEIGHT + PADDING + 2 };
}

export function hasToggle(box: Box): boolean {
  return box.open !== null && box.kind !== "body";
}
