// Panning and zooming.
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import { centreOf, type Point, type Rectangle } from "./geometry";

const READABLE_SCALE = 0.85;
const LEAST_READABLE_SCALE = 0.62;
const EDGE = 24;

export class Camera {
  private readonly behaviour = zoom<SVGSVGElement, unknown>().scaleExtent([0.02, 4]);

  constructor(
    private readonly canvas: SVGSVGElement,
    scene: SVGGElement,
  ) {
    // Graphs are tall, so the wheel scrolls as it does in the text. With Ctrl, or as a pinch, it zooms.
    this.behaviour
      .filter((event: MouseEvent) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
      .wheelDelta((event: WheelEvent) => -Math.max(-30, Math.min(30, event.deltaY)) / 100)
      .on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
        scene.setAttribute("transform", transform.toString());
      });
    select(canvas)
      .call(this.behaviour)
      .on("dblclick.zoom", null)
      .on("wheel.scroll", ({ deltaX, deltaY, shiftKey }: WheelEvent) => {
        this.pan(shiftKey && !deltaX ? { x: -deltaY, y: 0 } : { x: -deltaX, y: -deltaY });
      });
  }

  private get scale(): number {
    return zoomTransform(this.canvas).k;
  }

  /** The part of the picture that is on the screen. */
  get window(): Rectangle {
    const [x, y] = zoomTransform(this.canvas).invert([0, 0]);
    return { x, y, width: this.canvas.clientWidth / this.scale, height: this.canvas.clientHeight / this.scale };
  }

  pan(pixels: Point): void {
    this.follow({ x: -pixels.x / this.scale, y: -pixels.y / this.scale });
  }

  /** Moves with something in the picture, so that it stays put on the screen. */
  follow(by: Point): void {
    this.behaviour.translateBy(select(this.canvas), -by.x, -by.y);
  }

  zoomBy(factor: number): void {
    this.behaviour.scaleBy(select(this.canvas), factor);
  }

  fit(bounds: Rectangle): void {
    this.look(centreOf(bounds), this.scaleToFit(bounds));
  }

  /** All of the picture if it can be read that way, and otherwise the part around `start`. */
  introduce(bounds: Rectangle, start: Rectangle): void {
    const fitting = this.scaleToFit(bounds);
    const scale = fitting >= LEAST_READABLE_SCALE ? fitting : READABLE_SCALE;
    const within = (wanted: number, low: number, size: number, pixels: number) => {
      const half = Math.min(pixels / scale, size) / 2;
      return Math.max(low + half, Math.min(wanted, low + size - half));
    };
    const x = within(centreOf(start).x, bounds.x, bounds.width, this.canvas.clientWidth);
    this.look({ x, y: within(centreOf(start).y, bounds.y, bounds.height, this.canvas.clientHeight) }, scale);
  }

  centreOn(box: Rectangle): void {
    this.look(centreOf(box), Math.max(this.scale, READABLE_SCALE));
  }

  /** Pans as little as brings a box, or the top left of a large one, on to the screen. */
  reveal(box: Rectangle): void {
    const shortfall = (start: number, size: number, seen: number, room: number) =>
      Math.min(start - EDGE - seen, Math.max(0, start + size + EDGE - seen - room));
    const { x, y, width, height } = this.window;
    this.follow({ x: shortfall(box.x, box.width, x, width), y: shortfall(box.y, box.height, y, height) });
  }

  private scaleToFit({ width, height }: Rectangle): number {
    return Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height, 1.2);
  }

  private look({ x, y }: Point, scale: number): void {
    const middle = zoomIdentity.translate(this.canvas.clientWidth / 2, this.canvas.clientHeight / 2);
    this.behaviour.transform(select(this.canvas), middle.scale(scale).translate(-x, -y));
  }
}
