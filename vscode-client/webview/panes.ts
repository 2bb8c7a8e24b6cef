// The parts of the page around the picture.
import type { Box, Found, Picture, View } from "../src/picture/description";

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
  element("sizes").setAttribute("aria-pressed", String(Boolean(view.shapeArithmetic)));
}

function tally({ total, number }: Found, one: string, several: string): string {
  const counted = `${total.toLocaleString("en")} ${total === 1 ? one : several}`;
  return number === null ? counted : `${number + 1} of ${counted}`;
}

export function showCounts(matches: Found | undefined, faults: Found): void {
  element("matches").textContent = matches ? tally(matches, "match", "matches") : "";
  element("faults").textContent = tally(faults, "fault", "faults");
  element("faults").hidden = faults.total === 0;
}

export function showLegend(legend: Picture["legend"]): void {
  const entries = Object.entries(legend).map(([family, label]) => {
    const entry = Object.assign(document.createElement("span"), { textContent: label });
    entry.dataset.family = family;
    return entry;
  });
  element("legend").replaceChildren(...entries);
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
