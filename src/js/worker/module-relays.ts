// The relays that a Durable Object can run. It shares no memory with the worker that calls it, but it
// loads the same module, and so has made the same relays at module level.

import { inWorkerd } from "../chunks.js";
import type { RunBatch } from "./store/opaque.js";

export interface ModuleRelay {
  /** Its place among the module's relays and a digest of its config, so that no other stands in for it. */
  name: string;
  /** Carries out what the core has delegated. The request's body is the command. */
  handleCommand(command: Request, env: object, store: RunBatch): Promise<Response>;
}

export const moduleRelays: ModuleRelay[] = [];

/** Returns its name, if the relay is being made at a worker's module level. */
export function registerRelay(
  digest: string,
  handleCommand: ModuleRelay["handleCommand"],
): string | undefined {
  if (!inWorkerd || !isModuleLevel()) return undefined;
  const name = `${moduleRelays.length}-${digest}`;
  moduleRelays.push({ name, handleCommand });
  return name;
}

/** workerd allows no randomness outside a request. */
function isModuleLevel(): boolean {
  try {
    crypto.getRandomValues(new Uint8Array(1));
    return false;
  } catch {
    return true;
  }
}
