// What the server and this client agree on beyond the Language Server Protocol.
import type * as vscode from "vscode";
import { NotificationType, type Range, RequestType, type StaticFeature } from "vscode-languageclient/node";

export const LISTING_SCHEME = "opgraph";
const LISTING_ENDING = ".listing";

export function listingOf(model: vscode.Uri): vscode.Uri {
  return model.with({ scheme: LISTING_SCHEME, path: model.path + LISTING_ENDING });
}

/** The file behind a document: for a listing, its model. */
export function fileOf(uri: vscode.Uri): vscode.Uri {
  const isListing = uri.scheme === LISTING_SCHEME;
  return isListing ? uri.with({ scheme: "file", path: uri.path.slice(0, -LISTING_ENDING.length) }) : uri;
}

export interface TypedName {
  name: string;
  type: string;
}

export interface Status {
  format: string;
  syntax: string;
  nodes: number;
  inputs: TypedName[];
  // A server of an earlier release sends none of these.
  assumed?: TypedName[];
  axes?: { name: string; sizes: string }[];
  unusedShapes?: string[];
  suspendedChecks?: { code: string; reason: string }[];
  takesTargets?: boolean;
  targets?: { id: string; label: string }[];
}

/** A runtime that models are deployed on. Its versions are listed oldest first. */
export interface KnownTarget {
  name: string;
  versions: string[];
}

export const TargetsRequest = new RequestType<object, KnownTarget[], void>("opgraph/targets");

export const StatusRequest = new RequestType<{ uri: string }, Status | null, void>("opgraph/status");

export const StatusChanged = new NotificationType<object>("opgraph/statusChanged");

/** Asks the server to send `StatusChanged`, and to use the commands `opgraph.rewrite` and `opgraph.choose`. */
export const extensions: StaticFeature = {
  fillClientCapabilities(capabilities) {
    const ours = { opgraphStatusChanged: true, opgraphRewrite: true, opgraphChoose: true };
    capabilities.experimental = { ...(capabilities.experimental as object | undefined), ...ours };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

export interface Place {
  message: string;
  range: Range;
  details: { message: string; range: Range | null; depth: number }[];
}

export interface Explained {
  uri: string;
  errors: { certainty: "certain" | "likely" | "unknown"; message: string; places: Place[] }[];
}

export interface Compared {
  old: string;
  new: string;
  summary: string;
  report: string;
  added: string[];
  changed: string[];
  /** Whether the new model is a binary. */
  isBinary: boolean;
}

export interface Written {
  uri: string;
  notes?: string[];
}

/** What a code action gives to `opgraph.rewrite`. */
export interface RewriteOffer {
  uri: string;
  options: object;
  askOutput: boolean;
  /** The axis for which the user has yet to give a size. */
  askSize?: string;
}

export interface Rewritten {
  changes: string[];
  notes: string[];
}
