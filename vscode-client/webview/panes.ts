// The parts of the page around the picture.
import type { Box, Picture, View } from "../src/picture/description";

export function element<Kind extends Element = HTMLElement>(id: string): Kind {
  return document.querySelector<Kind>(`#${id}`)!;
}

function paragraph(text: string, className = ""): HTMLElement {
  return Object.assign(document.createElement("p"), { textContent: text, className });
}

export function showProgress(busy: boolean): void {
  document.body.setAttribute("aria-busy", String(busy));
}

export function showView(view: View): void {
  element("weights").setAttribute("aria-pressed", String(Boolean(view.weights)));
  element("around").setAttribute("aria-pressed", String(Boolean(view.centre)));
}

export function showNotes(notes: string[], failed = false): void {
  element("notes").replaceChildren(paragraph(notes.join(" "), failed ? "error" : ""));
}

export function showDetails(picture: Picture, box: Box | undefined): void {
  const values = (heading: string, end: "source" | "target") => {
    const found = new Set(picture.arrows.flatMap((arrow) => (arrow[end] === box?.id ? arrow.values : [])));
    return found.size > 0 ? [paragraph(`${heading} ${[...found].join("; ")}`)] : [];
  };
  const heading = box ? [paragraph(box.title === box.name ? box.name : `${box.title}  ${box.name}`, "name")] : [];
  const faults = box?.faults.map((fault) => paragraph(fault.message, fault.severity)) ?? [];
  element("details").replaceChildren(...heading, ...faults, ...values("Takes", "target"), ...values("Gives", "source"));
  element("canvas").setAttribute("aria-activedescendant", box ? "selected" : "");
}
