// One prompt or one direct call, and all that came of it. It is plain JSON, so that it can be kept.

import type { Snapshot } from "mcpwire/stream";
import type { Decisions } from "#dist/playground/protocol.js";

/** Where a turn's requests go. */
export interface Endpoint {
  url: string;
  fetch: typeof fetch;
  /** Whether a response can run on there while the page reloads. */
  lasts: boolean;
  /** By label, where each server is, with no secret in it. */
  addresses: Record<string, string>;
  /** Where approvals do not outlive a restart, which start this is. */
  instance?: string;
  decisions?(): Promise<Decisions>;
  /** Called when the connection has failed. It says what to do. */
  whenLost(): string;
}

export interface Turn {
  prompt: string;
  state: "running" | "asking" | "over";
  /** A response each: the first, and one after each round of approvals. */
  legs: Snapshot[];
  /** By the id of the approval request. */
  answers: Record<string, boolean>;
  /** By the id of a call or an approval request. Missing where the relay does not say. */
  rules?: Record<string, { name: string; text: string }>;
  durations: Record<string, number>;
  isStopped?: boolean;
  /** What kept a request from being sent, or its reply from being read. */
  problem?: string;
  /** The request that was last sent, and where it can be read again if it lasts. */
  last?: { request: object; url?: string } & Pick<Endpoint, "addresses" | "instance">;
}

/** A listing comes with every turn, and is news only if it failed. */
export function withoutListings(snapshot: Snapshot): Snapshot {
  return {
    ...snapshot,
    output: snapshot.output.filter(({ type, error }) => type !== "mcp_list_tools" || error),
    tool_lists: snapshot.tool_lists.filter(({ error }) => error),
  };
}

/**
 * The conversation as input. The page sends it whole, so that it outlives the relay's store. Approvals
 * are left out: an open one would have to be answered, and an answered one has its call.
 */
export function historyOf(turns: Turn[]): object[] {
  return turns.flatMap(({ prompt, legs }) => {
    const items = legs
      .flatMap(({ output }) => output)
      .filter(({ type }) => ["message", "reasoning", "mcp_call"].includes(type))
      .map(({ approval_request_id: _, ...item }) => item);
    const said = items.slice(0, items.findLastIndex(({ type }) => type !== "reasoning") + 1);
    return said.length > 0 ? [{ role: "user", content: prompt }, ...said] : [];
  });
}
