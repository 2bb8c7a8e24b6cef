// Which box a cursor or an arrow key means.
import type { Box, Picture, Place, Position } from "../src/picture/description";
import type { Arrangement } from "./arrangement";
import { centreOf, distance, type Point } from "./geometry";

function least<Item>(items: Item[], measure: (item: Item) => number): Item | undefined {
  return items.map((item) => ({ item, size: measure(item) })).sort((a, b) => a.size - b.size)[0]?.item;
}

function holds([startLine, startColumn, endLine, endColumn]: Place, { line, character }: Position): boolean {
  return (line - startLine || character - startColumn) >= 0 && (line - endLine || character - endColumn) <= 0;
}

/** The box of the smallest statement at a position. A function's statement has one for each call: `current` wins. */
export function boxAt(picture: Picture, position: Position, current: string | undefined): Box | undefined {
  const around = picture.boxes.flatMap((box) =>
    box.extent.filter((place) => holds(place, position)).map((place) => ({ box, place })),
  );
  const size = ({ box, place }: (typeof around)[0]) =>
    (place[2] - place[0]) * 1e9 + (place[3] - place[1]) - (box.id === current ? 0.5 : 0);
  return least(around, size)?.box;
}

export function nearest(arrangement: Arrangement, boxes: Box[], point: Point): Box | undefined {
  return least(boxes, (box) => distance(centreOf(arrangement.rectangle(box.id)), point));
}

/** The box before or after one, top to bottom and left to right. Every box can be reached this way. */
export function inReadingOrder(arrangement: Arrangement, from: Box | undefined, step: number): Box | undefined {
  const corner = (box: Box) => arrangement.rectangle(box.id);
  const boxes = arrangement.picture.boxes.toSorted((a, b) => corner(a).y - corner(b).y || corner(a).x - corner(b).x);
  return boxes[from ? boxes.indexOf(from) + step : 0];
}

/** The nearest box that this one feeds (step 1) or is fed by (step -1). */
export function alongArrows(arrangement: Arrangement, from: Box | undefined, step: number): Box | undefined {
  const [near, far] = step > 0 ? (["source", "target"] as const) : (["target", "source"] as const);
  const ends = arrangement.picture.arrows
    .filter((arrow) => arrow[near] === from?.id && arrow.kind !== "loop")
    .map((arrow) => arrangement.boxes.get(arrow[far])!);
  const found = from && nearest(arrangement, ends, centreOf(arrangement.rectangle(from.id)));
  return found ?? inReadingOrder(arrangement, from, step);
}

/** The open boxes that hold no other. */
export function innermostOpen(picture: Picture): Box[] {
  const parents = new Map(picture.boxes.map((box) => [box.id, box.parent]));
  const open = picture.boxes.filter((box) => box.open && box.kind !== "body");
  // The bodies of a block are always open, and lie between it and what it holds.
  const outer = new Set(open.flatMap(({ parent }) => [parent, parent && parents.get(parent)]));
  return open.filter((box) => !outer.has(box.id));
}
