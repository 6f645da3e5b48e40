// Applies the core's updates to the last snapshot, sharing all that did not change.

import type { Snapshot } from "./types.js";

type Path = (string | number)[];
type Node = Record<string | number, unknown>;

const LISTS = ["output", "tool_lists", "mcp_calls"] as const;

interface Update {
  grow: [Path, string | unknown[]][];
  kept: Record<(typeof LISTS)[number], number> & { text: boolean };
  tail?: Snapshot;
}

export function applyUpdate(last: Snapshot | undefined, json: string): Snapshot {
  const { grow, kept, tail }: Update = JSON.parse(json);
  const old = grow.reduce<unknown>((node, [path, more]) => grown(node, path, more), last) as Snapshot;
  if (!tail || !last) return tail ?? old;
  const lists = LISTS.map((name) => {
    const [before, after] = [old[name].slice(0, kept[name]), old[name].slice(kept[name])];
    const same = shared(after, tail[name]);
    return [name, same === after ? old[name] : (before as unknown[]).concat(same)];
  });
  const text = kept.text ? old.text + tail.text : tail.text;
  const { pending_approvals, error, usage, warnings } = tail;
  const small = Object.entries({ pending_approvals, error, usage, warnings }).map(([name, value]) => [
    name,
    shared(old[name as keyof Snapshot], value),
  ]);
  return { ...tail, ...Object.fromEntries([...lists, ...small]), text };
}

function grown(node: unknown, [key, ...rest]: Path, more: unknown): unknown {
  if (key === undefined) return (node as unknown[]).concat(more);
  const child = grown((node as Node)[key], rest, more);
  return Array.isArray(node) ? node.with(Number(key), child) : { ...(node as Node), [key]: child };
}

/** `next`, with each part that equals its place in `old` replaced by that one. */
function shared(old: unknown, next: unknown): unknown {
  const areAlike =
    typeof old === "object" && typeof next === "object" && Array.isArray(old) === Array.isArray(next);
  if (!areAlike || !old || !next) return next;
  const [oldKeys, keys] = [Object.keys(old), Object.keys(next)];
  let isSame = oldKeys.length === keys.length;
  for (const [index, key] of keys.entries()) {
    if (Object.hasOwn(old, key)) (next as Node)[key] = shared((old as Node)[key], (next as Node)[key]);
    isSame &&= oldKeys[index] === key && (next as Node)[key] === (old as Node)[key];
  }
  return isSame ? old : next;
}
