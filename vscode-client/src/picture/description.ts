// The server's description of a picture (schemas/picture.schema.json), and what the panel and its page tell each other.

/** Start line and column, then end line and column. */
export type Place = [number, number, number, number];

export interface Box {
  id: string;
  parent: string | null;
  kind: string;
  title: string;
  name: string;
  lines: string[];
  open: boolean | null;
  faults: { severity: "error" | "warning"; message: string }[];
  place: Place;
  extent: Place[];
  family: string | null;
  remarks: { kind: "cpu" | "added" | "changed"; text: string }[];
  matches: boolean;
}

export interface Arrow {
  source: string;
  target: string;
  kind: "data" | "control" | "loop" | "cycle";
  label: string;
  values: string[];
  operand: string;
}

export interface Centre {
  value: string;
  graph?: number | null;
  box?: string;
}

export interface Found {
  total: number;
  number: number | null;
  box: string | null;
}

export interface Picture {
  title: string;
  boxes: Box[];
  arrows: Arrow[];
  notes: string[];
  centre: Centre | null;
  legend: Record<string, string>;
  matches: Found;
  faults: Found;
}

export interface Position {
  line: number;
  character: number;
}

export interface View {
  open?: string[];
  centre?: Centre | null;
  /** Asks for the neighbourhood of a place in the text. */
  near?: Position;
  weights?: boolean;
  shapeArithmetic?: boolean;
  query?: string;
  /** Asks to open the way to this match of the query. */
  match?: number;
  /** Asks to open the way to this one of the nodes with faults. */
  fault?: number;
}

/** What Compare Models found in the new model. */
export interface Changes {
  added: string[];
  changed: string[];
}

/** What the editor keeps of a panel while the window is reloaded. */
export interface Saved {
  uri: string;
  view: View;
}

export type ToPanel =
  | { type: "request"; serial: number; view: View }
  | { type: "reveal"; place: Place; focus: boolean }
  | { type: "save"; format: "svg" | "png"; base64: string };

export type ToPage =
  | { type: "picture"; serial: number; uri: string; picture: Picture; cursor?: Position }
  | { type: "failure"; serial: number; message: string }
  | { type: "cursor"; position: Position }
  | { type: "stale" };
