// The SVG elements of a picture. Every word from the model is set as text.
import { drag, type D3DragEvent } from "d3-drag";
import { select, type Selection } from "d3-selection";
import type { Arrow, Box } from "../src/picture/description";
import type { Arrangement } from "./arrangement";
import { headPath, linePath } from "./geometry";
import { hasToggle, LABEL_HEIGHT, labelOf, PADDING, ROW_HEIGHT, rowsOf, TOGGLE_WIDTH } from "./sizes";

type Groups<Datum> = Selection<SVGGElement, Datum, SVGGElement, unknown>;

const ROUND_KINDS = ["input", "output", "placeholder", "result"];

export interface Gestures {
  choose(box: Box): void;
  toggle(box: Box): void;
}

export class Scene {
  private readonly boxes: Groups<Box>[];
  private readonly arrows: Groups<Arrow>;
  private readonly labels: Selection<SVGTextElement, Arrow, SVGGElement, unknown>;

  constructor(
    root: SVGGElement,
    readonly arrangement: Arrangement,
    private readonly gestures: Gestures,
  ) {
    const { boxes, arrows } = arrangement.picture;
    root.replaceChildren();
    const layer = <Datum>(data: Datum[]): Groups<Datum> =>
      select(root).append("g").selectAll<SVGGElement, Datum>("g").data(data).join("g");
    const frames = layer(boxes.filter((box) => box.open));
    this.arrows = layer(arrows);
    // Headings lie above the arrows that cross them.
    const headings = layer(boxes.filter((box) => box.open));
    const leaves = layer(boxes.filter((box) => !box.open));
    this.labels = layer(arrows).append("text").attr("class", "label").text(labelOf);
    this.boxes = [frames, headings, leaves];

    this.drawOutlines(frames);
    this.drawOutlines(leaves);
    this.drawRows(headings.attr("class", (box) => `heading ${box.faults[0]?.severity ?? ""}`));
    this.drawRows(leaves);
    // Dragging inside an open box pans the picture; its heading moves the box.
    this.listen(headings);
    this.listen(leaves);
    this.drawArrows();
    this.place();
  }

  private drawOutlines(groups: Groups<Box>): void {
    const state = (box: Box) => (box.open === null ? "" : box.open ? "open" : "closed");
    groups
      .attr("class", (box) => `box ${box.kind} ${state(box)} ${box.faults[0]?.severity ?? ""}`)
      .attr("data-family", (box) => box.family)
      .attr("data-remark", (box) => box.remarks.at(-1)?.kind ?? null)
      .attr("role", "treeitem")
      .attr("aria-label", (box) => [box.title, box.name, ...box.faults.map((fault) => fault.message)].join(", "))
      .attr("aria-expanded", (box) => box.open)
      .attr("data-id", (box) => box.id)
      .attr("data-name", (box) => box.name)
      .append("rect")
      .attr("class", "outline")
      .attr("rx", (box) => (ROUND_KINDS.includes(box.kind) ? 12 : 5));
  }

  private drawRows(groups: Groups<Box>): void {
    groups.append("title").text((box) => [box.name, ...box.faults.map((fault) => fault.message)].join("\n"));
    groups.each((box, index, elements) => {
      select(elements[index]!)
        .selectAll("text")
        .data(rowsOf(box))
        .join("text")
        .attr("class", (row) => row.role)
        .attr("x", PADDING + (hasToggle(box) ? TOGGLE_WIDTH : 0))
        .attr("y", (_, line) => (line + 1) * ROW_HEIGHT + 2)
        .text((row) => row.text);
    });
    const toggles = groups.filter(hasToggle).append("g").attr("class", "toggle").attr("transform", "translate(6 6)");
    toggles.append("rect").attr("width", 14).attr("height", 14).attr("rx", 3);
    toggles.append("path").attr("d", (box) => (box.open ? "M3.5 7h7" : "M3.5 7h7M7 3.5v7"));
    toggles.on("click dblclick", (event: MouseEvent, box) => {
      event.stopPropagation();
      if (event.detail === 1) {
        this.gestures.toggle(box);
      }
    });
  }

  private listen(groups: Groups<Box>): void {
    const dragging = drag<SVGGElement, Box>()
      .clickDistance(4)
      .on("drag", ({ dx, dy }: D3DragEvent<SVGGElement, Box, unknown>, box) => {
        this.arrangement.drag(box.id, { x: dx, y: dy });
        this.place();
      });
    groups
      .call(dragging)
      .on("click", (_, box) => this.gestures.choose(box))
      .on("dblclick", (_, box) => hasToggle(box) && this.gestures.toggle(box));
  }

  private drawArrows(): void {
    this.arrows
      .attr("class", (arrow) => `arrow ${arrow.kind}`)
      .attr("data-source", (arrow) => arrow.source)
      .attr("data-target", (arrow) => arrow.target);
    this.arrows.append("title").text((arrow) => arrow.values.join("\n") || "Must be computed first");
    this.arrows.append("path").attr("class", "shaft");
    this.arrows.append("path").attr("class", "head");
  }

  place(): void {
    const rectangle = (box: Box) => this.arrangement.rectangle(box.id);
    for (const groups of this.boxes) {
      groups.attr("transform", (box) => `translate(${rectangle(box).x} ${rectangle(box).y})`);
      groups
        .select(".outline")
        .attr("width", (box) => rectangle(box).width)
        .attr("height", (box) => rectangle(box).height);
    }
    const routes = this.arrangement.picture.arrows.map((arrow, index) => this.arrangement.route(arrow, index));
    this.arrows.select(".shaft").attr("d", (_, index) => linePath(routes[index]!.points));
    this.arrows.select(".head").attr("d", (_, index) => headPath(routes[index]!.points));
    this.labels
      .attr("x", (_, index) => routes[index]!.label?.x ?? 0)
      .attr("y", (_, index) => (routes[index]!.label?.y ?? 0) + LABEL_HEIGHT - 3);
  }

  highlight(selected: string | undefined, showsMatches = true): void {
    for (const outlined of this.boxes.map((groups) => groups.filter(".box"))) {
      outlined
        .attr("id", (box) => (box.id === selected ? "selected" : null))
        .attr("aria-selected", (box) => box.id === selected)
        .classed("match", (box) => showsMatches && box.matches);
    }
    this.arrows.classed("selected", (arrow) => arrow.source === selected || arrow.target === selected);
  }
}
