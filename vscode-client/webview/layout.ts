// Where boxes and arrows go. ELK decides, in a worker, so that the page keeps answering meanwhile.
import ELK, { type ELK as Engine, type ElkExtendedEdge, type ElkNode } from "elkjs/lib/elk-api";
import type { Arrow, Picture } from "../src/picture/description";
import type { Point, Rectangle } from "./geometry";
import { LABEL_HEIGHT, labelOf, sizeOf, widthOf } from "./sizes";

export interface Route {
  points: Point[];
  /** The label's top left corner. */
  label?: Point;
}

export interface Layout {
  boxes: Map<string, Rectangle>;
  /** One for each of the picture's arrows. */
  routes: Route[];
}

export const MARGIN = 12;

// The narrower placement is much the slower on large pictures.
const MOST_ARROWS_COMPACTED = 40;

const SPACING = {
  "elk.spacing.nodeNode": "22",
  "elk.spacing.edgeNode": "14",
  "elk.spacing.edgeEdge": "9",
  "elk.spacing.edgeLabel": "4",
  "elk.layered.spacing.nodeNodeBetweenLayers": "12",
  "elk.layered.spacing.edgeNodeBetweenLayers": "12",
  "elk.layered.spacing.edgeEdgeBetweenLayers": "7",
  "elk.layered.nodePlacement.bk.fixedAlignment": "BALANCED",
};

const WHOLE = {
  "elk.algorithm": "layered",
  "elk.direction": "DOWN",
  "elk.hierarchyHandling": "INCLUDE_CHILDREN",
  "elk.json.shapeCoords": "ROOT",
  "elk.json.edgeCoords": "ROOT",
  "elk.layered.thoroughness": "3",
};

/** A loop's way back is laid out forwards, or the engine might turn any other arrow of the loop upwards. */
function isLaidBackwards(arrow: Arrow): boolean {
  return arrow.kind === "loop";
}

function problemOf(picture: Picture): ElkNode {
  const placement = picture.arrows.length <= MOST_ARROWS_COMPACTED ? "NETWORK_SIMPLEX" : "BRANDES_KOEPF";
  const spacing = { ...SPACING, "elk.layered.nodePlacement.strategy": placement };
  const root: ElkNode = { id: "root", children: [], layoutOptions: { ...WHOLE, ...spacing } };
  const nodes = new Map<string | null, ElkNode>([[null, root]]);
  picture.boxes.forEach((box, index) => {
    const { width, height } = sizeOf(box);
    const node: ElkNode = { id: String(index), width, height, children: [] };
    if (box.open) {
      node.layoutOptions = {
        ...spacing,
        "elk.padding": `[top=${height + 4},left=${MARGIN},bottom=${MARGIN},right=${MARGIN}]`,
        "elk.nodeSize.constraints": "MINIMUM_SIZE",
        // The engine reads this pair as if the layers ran sideways.
        "elk.nodeSize.minimum": `(${height},${width})`,
      };
    }
    nodes.set(box.id, node);
    nodes.get(box.parent)?.children?.push(node);
  });
  root.edges = picture.arrows.map((arrow, index): ElkExtendedEdge => {
    const [from, to] = isLaidBackwards(arrow) ? [arrow.target, arrow.source] : [arrow.source, arrow.target];
    const text = labelOf(arrow);
    const label = { text, width: widthOf({ text, role: "label" }), height: LABEL_HEIGHT };
    const ends = { sources: [nodes.get(from)!.id], targets: [nodes.get(to)!.id] };
    return { id: `arrow ${index}`, ...ends, labels: text ? [label] : [] };
  });
  return root;
}

function layoutOf(picture: Picture, solved: ElkNode): Layout {
  const boxes = new Map<string, Rectangle>();
  const queue = [...(solved.children ?? [])];
  for (const { id, x = 0, y = 0, width = 0, height = 0, children = [] } of queue) {
    boxes.set(picture.boxes[Number(id)]!.id, { x, y, width, height });
    queue.push(...children);
  }
  const routes = picture.arrows.map((arrow, index): Route => {
    const { sections = [], labels = [] } = solved.edges![index]!;
    const points = sections.flatMap((section) => [section.startPoint, ...(section.bendPoints ?? []), section.endPoint]);
    const label = labels[0] && { x: labels[0].x ?? 0, y: labels[0].y ?? 0 };
    return { points: isLaidBackwards(arrow) ? points.reverse() : points, label };
  });
  return { boxes, routes };
}

export class Layouter {
  private readonly script: Promise<string>;
  private engine: Engine | undefined;
  private busy = false;
  private last: { problem: string; solved: ElkNode } | undefined;

  constructor(workerAddress: string) {
    this.script = fetch(workerAddress).then(async (response) => URL.createObjectURL(await response.blob()));
    // Starting takes a moment, which passes while the server describes the first picture.
    void this.script.then((script) => this.started(script));
  }

  private started(script: string): Engine {
    return (this.engine ??= new ELK({ workerFactory: () => new Worker(script), algorithms: ["layered"] }));
  }

  /** A later call abandons this one, whose promise then never settles. */
  async arrange(picture: Picture): Promise<Layout> {
    const script = await this.script;
    if (this.busy) {
      this.engine?.terminateWorker();
      this.engine = undefined;
      this.busy = false;
    }
    const graph = problemOf(picture);
    const problem = JSON.stringify(graph);
    if (this.last?.problem !== problem) {
      this.busy = true;
      try {
        this.last = { problem, solved: await this.started(script).layout(graph) };
      } finally {
        this.busy = false;
      }
    }
    return layoutOf(picture, this.last.solved);
  }
}
