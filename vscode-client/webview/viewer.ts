// What is shown and selected, and how that survives each new picture.
import type { Box, Picture, Position, ToPage, ToPanel, View } from "../src/picture/description";
import { Arrangement } from "./arrangement";
import { Camera } from "./camera";
import { toBase64, toPng, toSvg } from "./exporting";
import { boxAt, inReadingOrder, innermostOpen, matching, nearest } from "./finding";
import { centreOf, type Point } from "./geometry";
import { Layouter } from "./layout";
import { element, showDetails, showNotes, showProgress, showView } from "./panes";
import { Scene } from "./scene";

export class Viewer {
  private readonly root = element<SVGGElement>("scene");
  readonly camera = new Camera(element("canvas"), this.root);
  private readonly layouter = new Layouter(document.body.dataset.worker!);
  private readonly drags = new Map<string, Point>();
  private scene: Scene | undefined;
  private selected: string | undefined;
  private cursor: Position = { line: 0, character: 0 };
  private query = "";

  private shown: View = {};
  private wanted: View = {};
  private serial = 0;

  constructor(private readonly post: (message: ToPanel) => void) {
    this.request({});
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
      this.show(message.picture).catch((error) => this.fail(`The picture could not be laid out: ${String(error)}`));
    }
  }

  private request(changes: View): void {
    this.wanted = { ...this.wanted, ...changes };
    showProgress(true);
    this.post({ type: "request", serial: ++this.serial, view: this.wanted });
  }

  private fail(message: string): void {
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
    const isRefolded = wanted.open !== this.shown.open || wanted.weights !== this.shown.weights;
    if (isElsewhere || isRefolded) {
      this.drags.clear();
    }
    // Boxes inside a closed one are remembered too, and are open again when it is.
    const open = wanted.open ?? picture.boxes.filter((box) => box.open).map((box) => box.id);
    this.shown = this.wanted = { open, centre: picture.centre, weights: wanted.weights };

    const after = new Arrangement(picture, layout, this.drags);
    // An unchanged picture keeps its elements, and with them a drag that is under way.
    if (JSON.stringify(picture) !== JSON.stringify(before?.picture) || isRefolded) {
      const gestures = { choose: (box: Box) => this.choose(box), toggle: (box: Box) => this.toggle(box) };
      this.scene = new Scene(this.root, after, gestures);
    }
    if (before && !isElsewhere) {
      this.keepViewpoint(before, after);
    } else {
      this.introduce(after);
    }
    showView(this.shown);
    showNotes(picture.notes);
    showProgress(false);
    this.highlight();
    if (isRefolded && !isElsewhere && this.selection) {
      this.camera.reveal(after.rectangle(this.selection.id));
    }
  }

  private introduce(arrangement: Arrangement): void {
    const { picture } = arrangement;
    this.selected = picture.centre?.box ?? boxAt(picture, this.cursor, this.selected)?.id;
    const start = this.selection ?? inReadingOrder(arrangement, undefined, 0);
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
    const leaves = lasting.filter((box) => !box.open);
    const anchor =
      lasting.find((box) => box.id === this.selected && inSight(box)) ??
      nearest(before, leaves.length > 0 ? leaves : lasting, centreOf(this.camera.window));
    if (anchor) {
      const [from, to] = [before.rectangle(anchor.id), after.rectangle(anchor.id)];
      this.camera.follow({ x: centreOf(to).x - centreOf(from).x, y: to.y - from.y });
    } else {
      this.introduce(after);
    }
  }

  private highlight(): void {
    if (this.scene) {
      this.scene.highlight(this.selected, matching(this.scene.arrangement.picture, this.query));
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

  search(query: string): void {
    this.query = query;
    this.highlight();
  }

  /** A name that is not on show may be folded away, so its neighbourhood is asked for. */
  nextMatch(step: number): void {
    const found = this.arrangement ? matching(this.arrangement.picture, this.query) : [];
    if (found.length > 0) {
      this.select(found.at((found.findIndex((box) => box.id === this.selected) + step) % found.length));
    } else if (this.query.trim()) {
      this.request({ centre: { value: this.query.trim() } });
    }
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
      this.scene.highlight(undefined, []);
      const svg = toSvg(this.root, bounds);
      this.highlight();
      this.post({ type: "save", format, base64: await toBase64(format === "svg" ? svg : await toPng(svg, bounds)) });
    }
  }
}
