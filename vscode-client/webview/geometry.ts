export interface Point {
  x: number;
  y: number;
}

export interface Rectangle extends Point {
  width: number;
  height: number;
}

export const ORIGIN: Point = { x: 0, y: 0 };

const CORNER = 6;
const HEAD = 6;

export function moved<Shape extends Point>(shape: Shape, by: Point): Shape {
  return { ...shape, x: shape.x + by.x, y: shape.y + by.y };
}

export function centreOf({ x, y, width, height }: Rectangle): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

export function distance(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

export function union(a: Rectangle, b: Rectangle): Rectangle {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return { x, y, width: Math.max(a.x + a.width, b.x + b.width) - x, height: Math.max(a.y + a.height, b.y + b.height) - y };
}

export function grown({ x, y, width, height }: Rectangle, by: number, above = by): Rectangle {
  return { x: x - by, y: y - above, width: width + 2 * by, height: height + by + above };
}

function towards(from: Point, to: Point, most: number): Point {
  const share = Math.min(most / (distance(from, to) || 1), 0.5);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function pair({ x, y }: Point): string {
  return `${x.toFixed(1)} ${y.toFixed(1)}`;
}

/** An SVG path through the points, with rounded corners. */
export function linePath(points: Point[]): string {
  const steps = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) {
      return `${before ? "L" : "M"}${pair(point)}`;
    }
    return `L${pair(towards(point, before, CORNER))}Q${pair(point)} ${pair(towards(point, after, CORNER))}`;
  });
  return steps.join("");
}

export function headPath(points: Point[]): string {
  const tip = points.at(-1) ?? ORIGIN;
  const from = points.findLast((point) => distance(point, tip) > 0.5) ?? ORIGIN;
  const angle = Math.atan2(from.y - tip.y, from.x - tip.x);
  const barb = (turn: number) => moved(tip, { x: HEAD * Math.cos(angle + turn), y: HEAD * Math.sin(angle + turn) });
  return `M${pair(tip)}L${pair(barb(0.5))}L${pair(barb(-0.5))}Z`;
}
