import { type Listings, type ProbeResult, readServers, type Server } from "mcpwire";
import { useMemo, useState } from "preact/hooks";
import type { Config } from "./config.ts";

export interface Probe {
  /** The secrets that were typed in. */
  env: Record<string, string>;
  result?: ProbeResult;
}

export interface Probes {
  of(server: Server): Probe;
  update(server: Server, changes: Partial<Probe>): void;
  listings: Listings;
}

/** A result, and a secret that was typed in, belong to one address. */
export function keyOf({ server_label, server_url }: Server): string {
  return JSON.stringify([server_label, server_url]);
}

/** What probing has found. It outlives edits, during which the config is often broken. */
export function useProbes({ text, target }: Config): Probes {
  const [probes, setProbes] = useState(new Map<string, Probe>());
  const listings = useMemo(() => {
    const servers = probes.size > 0 ? readServers(text, { target }).servers : [];
    const listed = servers.flatMap(({ server }) => {
      const result = probes.get(keyOf(server))?.result;
      return result?.steps.at(-1)?.ok ? [[server.server_label, result.tools]] : [];
    });
    return Object.fromEntries(listed);
  }, [text, target, probes]);
  return {
    listings,
    of: (server) => probes.get(keyOf(server)) ?? { env: {} },
    update: (server, changes) =>
      setProbes((before) =>
        new Map(before).set(keyOf(server), { env: {}, ...before.get(keyOf(server)), ...changes }),
      ),
  };
}
