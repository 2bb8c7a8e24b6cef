// A layout, with what the user has dragged since.
import type { Arrow, Box, Picture } from "../src/picture/description";
import { grown, moved, ORIGIN, type Point, type Rectangle, union } from "./geometry";
import { type Layout, MARGIN, type Route } from "./layout";
import { LABEL_HEIGHT, labelOf, sizeOf, widthOf } from "./sizes";

const STUB = 12;

export class Arrangement {
  readonly boxes: Map<string, Box>;
  private readonly headings: Map<string, number>;
  private readonly shifts = new Map<string | null, Point>();
  private readonly rectangles = new Map<string, Rectangle>();

  constructor(
    readonly picture: Picture,
    private readonly layout: Layout,
    private readonly drags: Map<string, Point>,
  ) {
    this.boxes = new Map(picture.boxes.map((box) => [box.id, box]));
    this.headings = new Map(picture.boxes.filter((box) => box.open).map((box) => [box.id, sizeOf(box).height]));
    this.settle();
  }

  drag(id: string, by: Point): void {
    this.drags.set(id, moved(this.drags.get(id) ?? ORIGIN, by));
    this.settle();
  }

  /** Puts each dragged box back where it was on the screen, which has moved by `shift` since `before`. */
  keepDragged(before: Arrangement, shift: Point): void {
    for (const { id, open } of this.picture.boxes) {
      if (this.drags.has(id) && before.boxes.get(id)?.open === open) {
        const [wanted, now] = [moved(before.rectangle(id), shift), this.rectangle(id)];
        this.drag(id, { x: wanted.x - now.x, y: wanted.y - now.y });
      }
    }
  }

  reset(): void {
    this.drags.clear();
    this.settle();
  }

  private settle(): void {
    for (const { id, parent } of this.picture.boxes) {
      const shift = moved(this.shifts.get(parent) ?? ORIGIN, this.drags.get(id) ?? ORIGIN);
      this.shifts.set(id, shift);
      this.rectangles.set(id, moved(this.layout.boxes.get(id)!, shift));
    }
    // An open box grows to keep a dragged member inside.
    for (const { id, parent } of this.picture.boxes.toReversed()) {
      if (parent !== null) {
        const needed = grown(this.rectangle(id), MARGIN, this.headings.get(parent));
        this.rectangles.set(parent, union(this.rectangle(parent), needed));
      }
    }
  }

  rectangle(id: string): Rectangle {
    return this.rectangles.get(id)!;
  }

  route(arrow: Arrow, index: number): Route {
    const { points, label } = this.layout.routes[index]!;
    const [from, to] = [this.shifts.get(arrow.source)!, this.shifts.get(arrow.target)!];
    if (from.x === to.x && from.y === to.y) {
      return { points: points.map((point) => moved(point, from)), label: label && moved(label, from) };
    }
    const [start, end] = [moved(points[0] ?? ORIGIN, from), moved(points.at(-1) ?? ORIGIN, to)];
    const stub = arrow.kind === "loop" ? -STUB : STUB;
    return {
      points: [start, moved(start, { x: 0, y: stub }), moved(end, { x: 0, y: -stub }), end],
      label: { x: (start.x + end.x) / 2 + 4, y: (start.y + end.y - LABEL_HEIGHT) / 2 },
    };
  }

  bounds(): Rectangle {
    const marks = this.picture.arrows.flatMap((arrow, index) => {
      const { points, label } = this.route(arrow, index);
      const corners = points.map((point) => ({ ...point, width: 0, height: 0 }));
      const width = widthOf({ text: labelOf(arrow), role: "label" });
      return label ? [...corners, { ...label, width, height: LABEL_HEIGHT }] : corners;
    });
    const all = [...this.rectangles.values(), ...marks];
    return grown(all.reduce(union, all[0] ?? { ...ORIGIN, width: 0, height: 0 }), MARGIN);
  }
}
