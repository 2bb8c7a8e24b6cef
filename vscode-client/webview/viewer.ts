// What is shown and selected, and how that survives each new picture.
import type { WebviewApi } from "vscode-webview";
import type { Box, Picture, Position, Saved, ToPage, ToPanel, View } from "../src/picture/description";
import { Arrangement } from "./arrangement";
import { Camera } from "./camera";
import { toBase64, toPng, toSvg } from "./exporting";
import { boxAt, inReadingOrder, innermostOpen, nearest } from "./finding";
import { centreOf, type Point } from "./geometry";
import { Layouter } from "./layout";
import { element, showCounts, showDetails, showLegend, showNotes, showProgress, showView } from "./panes";
import { Scene } from "./scene";

function idsOf(picture: Picture): string[] {
  return picture.boxes.map((box) => box.id);
}

/** Going back from nowhere leads to the last, which the server counts as -1. */
function stepped(from: number | null, step: number): number {
  return from === null ? Math.min(step, 0) : from + step;
}

export class Viewer {
  private readonly root = element<SVGGElement>("scene");
  readonly camera = new Camera(element("canvas"), this.root);
  private readonly layouter = new Layouter(document.body.dataset.worker!);
  private readonly drags = new Map<string, Point>();
  private scene: Scene | undefined;
  private selected: string | undefined;
  private cursor: Position = { line: 0, character: 0 };
  /** The match and the fault that were last stepped to. */
  private match: number | null = null;
  private fault: number | null = null;

  private shown: View = {};
  private wanted: View = {};
  private serial = 0;

  constructor(private readonly editor: WebviewApi<Saved>) {
    this.request({ ...editor.getState()?.view, query: "" });
  }

  private post(message: ToPanel): void {
    this.editor.postMessage(message);
  }

  get arrangement(): Arrangement | undefined {
    return this.scene?.arrangement;
  }

  get selection(): Box | undefined {
    return this.selected === undefined ? undefined : this.arrangement?.boxes.get(this.selected);
  }

  receive(message: ToPage): void {
    if (message.type === "stale") {
      this.request({});
    } else if (message.type === "cursor") {
      this.cursor = message.position;
      this.select(this.arrangement && boxAt(this.arrangement.picture, this.cursor, this.selected));
    } else if (message.serial === this.serial && message.type === "failure") {
      this.fail(message.message);
    } else if (message.serial === this.serial && message.type === "picture") {
      this.cursor = message.cursor ?? this.cursor;
      this.show(message.picture)
        .then(() => this.editor.setState({ uri: message.uri, view: this.shown }))
        .catch((error) => this.fail(`The picture could not be laid out: ${String(error)}`));
    }
  }

  private request(changes: View): void {
    this.wanted = { ...this.wanted, ...changes };
    showProgress(true);
    this.post({ type: "request", serial: ++this.serial, view: this.wanted });
  }

  private fail(message: string): void {
    // The value in the middle may have been renamed, and is then found by its place.
    const middle = this.arrangement?.boxes.get(this.wanted.centre?.box ?? "");
    if (middle) {
      this.request({ centre: null, near: { line: middle.place[0], character: middle.place[1] } });
      return;
    }
    this.wanted = this.shown;
    showProgress(false);
    showNotes([message], true);
  }

  private async show(picture: Picture): Promise<void> {
    const { serial, wanted } = this;
    const layout = await this.layouter.arrange(picture);
    if (serial !== this.serial) {
      return;
    }
    const before = this.arrangement;
    const isElsewhere = picture.centre?.value !== before?.picture.centre?.value;
    const isRefolded = JSON.stringify(idsOf(picture)) !== JSON.stringify(before && idsOf(before.picture));
    if (isElsewhere) {
      this.drags.clear();
    }
    // Boxes inside a closed one are remembered too, and are open again when it is.
    const open = [...new Set([...(wanted.open ?? []), ...picture.boxes.filter((box) => box.open).map((box) => box.id)])];
    const isAskedFor = wanted.open !== this.shown.open;
    this.shown = this.wanted = { ...wanted, open, centre: picture.centre, near: undefined, match: undefined, fault: undefined };

    const after = new Arrangement(picture, layout, this.drags);
    // The panes go first, since they decide how much room the picture has.
    const found = this.showPanes(picture);
    if (before && !isElsewhere) {
      this.keepViewpoint(before, after);
    } else {
      this.introduce(after);
    }
    // An unchanged picture keeps its elements, and with them a drag that is under way.
    if (JSON.stringify(picture) !== JSON.stringify(before?.picture)) {
      const gestures = { choose: (box: Box) => this.choose(box), toggle: (box: Box) => this.toggle(box) };
      this.scene = new Scene(this.root, after, gestures);
    }
    this.selected = found ?? this.selected;
    this.highlight();
    if (found !== null) {
      this.camera.centreOn(after.rectangle(found));
    } else if (this.selection && isRefolded && isAskedFor && !isElsewhere) {
      this.camera.reveal(after.rectangle(this.selection.id));
    }
  }

  /** Gives the box of the match or the fault that was stepped to, if there is one. */
  private showPanes({ matches, faults, legend, notes }: Picture): string | null {
    const within = (number: number | null, total: number) => (number !== null && number < total ? number : null);
    this.match = within(matches.number ?? this.match, matches.total);
    this.fault = within(faults.number ?? this.fault, faults.total);
    showCounts(this.shown.query?.trim() ? { ...matches, number: this.match } : undefined, { ...faults, number: this.fault });
    showView(this.shown);
    showLegend(legend);
    showNotes(notes);
    showProgress(false);
    return matches.box ?? faults.box;
  }

  private introduce(arrangement: Arrangement): void {
    const { picture } = arrangement;
    this.selected = picture.centre?.box ?? boxAt(picture, this.cursor, this.selected)?.id;
    showDetails(picture, arrangement.boxes.get(this.selected ?? ""));
    const start = arrangement.boxes.get(this.selected ?? "") ?? inReadingOrder(arrangement, undefined, 0);
    if (start) {
      this.camera.introduce(arrangement.bounds(), arrangement.rectangle(start.id));
    }
  }

  /** The selected box or, if that is out of sight, the one nearest the middle stays where it is on the screen. */
  private keepViewpoint(before: Arrangement, after: Arrangement): void {
    const { x, y, width, height } = this.camera.window;
    const lasting = before.picture.boxes.filter((box) => after.boxes.has(box.id));
    const inSight = ({ id }: Box) => {
      const corner = before.rectangle(id);
      return corner.x >= x && corner.x <= x + width && corner.y >= y && corner.y <= y + height;
    };
    const leaves = lasting.filter((box) => !box.open && !this.drags.has(box.id));
    const anchor =
      lasting.find((box) => box.id === this.selected && inSight(box)) ??
      nearest(before, leaves.length > 0 ? leaves : lasting, centreOf(this.camera.window));
    if (anchor) {
      const [from, to] = [before.rectangle(anchor.id), after.rectangle(anchor.id)];
      const shift = { x: centreOf(to).x - centreOf(from).x, y: to.y - from.y };
      this.camera.follow(shift);
      after.keepDragged(before, shift);
    } else {
      this.introduce(after);
    }
  }

  private highlight(): void {
    if (this.scene) {
      this.scene.highlight(this.selected);
      showDetails(this.scene.arrangement.picture, this.selection);
    }
  }

  select(box: Box | undefined): void {
    if (box && box.id !== this.selected) {
      this.selected = box.id;
      this.highlight();
      this.camera.reveal(this.arrangement!.rectangle(box.id));
    }
  }

  /** Selects a box, and its place in the text. */
  choose(box: Box | undefined, focus = false): void {
    if (box) {
      this.selected = box.id;
      this.cursor = { line: box.place[0], character: box.place[1] };
      this.highlight();
      this.post({ type: "reveal", place: box.place, focus });
    }
  }

  private setOpen(boxes: Box[], open: boolean): void {
    const ids = new Set(this.wanted.open);
    boxes.forEach(({ id }) => (open ? ids.add(id) : ids.delete(id)));
    this.request({ open: [...ids] });
  }

  /** A box that holds nothing closes the one around it. */
  toggle(box: Box | undefined): void {
    while (box && (box.open === null || box.kind === "body")) {
      box = this.arrangement?.boxes.get(box.parent ?? "");
    }
    if (box) {
      this.selected = box.id;
      this.setOpen([box], !box.open);
    }
  }

  openLevel(): void {
    this.setOpen(this.arrangement?.picture.boxes.filter((box) => box.open === false) ?? [], true);
  }

  closeLevel(): void {
    this.setOpen(this.arrangement ? innermostOpen(this.arrangement.picture) : [], false);
  }

  toggleWeights(): void {
    this.request({ weights: !this.wanted.weights });
  }

  toggleNeighbourhood(): void {
    this.request({ centre: null, near: this.wanted.centre ? undefined : this.cursor });
  }

  toggleShapeArithmetic(): void {
    this.request({ shapeArithmetic: !this.wanted.shapeArithmetic });
  }

  search(query: string): void {
    this.match = null;
    this.request({ query, match: undefined });
  }

  nextMatch(step: number): void {
    this.request({ match: stepped(this.wanted.match ?? this.match, step), fault: undefined });
  }

  nextFault(step: number): void {
    this.request({ fault: stepped(this.wanted.fault ?? this.fault, step), match: undefined });
  }

  fit(): void {
    if (this.arrangement) {
      this.camera.fit(this.arrangement.bounds());
    }
  }

  reset(): void {
    this.arrangement?.reset();
    this.scene?.place();
  }

  async save(format: "svg" | "png"): Promise<void> {
    if (this.scene) {
      const bounds = this.scene.arrangement.bounds();
      this.scene.highlight(undefined, false);
      const { svg, size } = toSvg(this.root, bounds, [...element("legend").children]);
      this.highlight();
      this.post({ type: "save", format, base64: await toBase64(format === "svg" ? svg : await toPng(svg, size)) });
    }
  }
}
