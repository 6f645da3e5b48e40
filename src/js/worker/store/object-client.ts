// Calls to the Durable Object, which Cloudflare restarts at each deploy and at other times too.

import type { Batch } from "./table.js";

export interface Namespace {
  idFromName(name: string): unknown;
  get(id: unknown): { fetch: typeof fetch };
}

export const OBJECT_URL = "https://relay-store/";
const RETRY_DELAYS_MS = [50, 200];

/** A stub stays broken after an error, so each request has its own. */
export function fetchObject(namespace: Namespace, shard: string, url: string, init: RequestInit) {
  return namespace.get(namespace.idFromName(shard)).fetch(url, { method: "POST", ...init });
}

export async function callObject(namespace: Namespace, { shard, operations }: Batch): Promise<unknown> {
  // A swap that was made is not made again, since it no longer finds what it expects, and its
  // caller knows its own value. A take that was made would answer as if someone else had made it,
  // an add would count twice, and a clear would erase what came in between.
  const isRepeatable = !operations.some(({ action }) => ["take", "add", "clear"].includes(action));
  const delays = isRepeatable ? [...RETRY_DELAYS_MS] : [];
  const body = JSON.stringify({ operations });
  for (;;) {
    try {
      const reply = await fetchObject(namespace, shard, OBJECT_URL, { body });
      if (!reply.ok) throw new Error(`RELAY_STORE answered ${reply.status}`);
      return await reply.json();
    } catch (error) {
      const { retryable, overloaded } = Object(error) as { retryable?: boolean; overloaded?: boolean };
      const delay = retryable && !overloaded ? delays.shift() : undefined;
      if (delay === undefined) throw error;
      await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random())));
    }
  }
}
