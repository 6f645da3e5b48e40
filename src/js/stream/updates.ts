// Applies the core's updates to the last snapshot, sharing all that did not change.

import type { Snapshot } from "./types.js";

type Path = (string | number)[];
type Update = { snapshot: Snapshot } | { append: string; paths: Path[] };

export function applyUpdate(last: Snapshot | undefined, json: string): Snapshot {
  const update: Update = JSON.parse(json);
  if ("snapshot" in update) return update.snapshot;
  return update.paths.reduce<unknown>((node, path) => append(node, path, update.append), last) as Snapshot;
}

function append(node: unknown, [key, ...rest]: Path, text: string): unknown {
  if (key === undefined) return node + text;
  const child = append((node as Record<string | number, unknown>)[key], rest, text);
  return Array.isArray(node) ? node.with(Number(key), child) : { ...(node as object), [key]: child };
}
