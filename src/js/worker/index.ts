import { configJson, orConfigError } from "../config-error.js";
import * as core from "../generated/worker.js";
import type { Frozen } from "../types.js";
import { MemoryStore } from "./memory-store.js";
import { Runtime } from "./runtime.js";
import type { Relay, RelayConfig, RelayHooks } from "./types.js";

export { ConfigError } from "../config-error.js";
export { RelayStore } from "./relay-store.js";
export type * from "./types.js";

const HOOKS = ["authenticate", "credentials", "audit", "fetch"];

/** A worker's default export. Throws `ConfigError` if the config has errors. */
export function createRelay<Env extends object = Record<string, unknown>>(
  config: Frozen<RelayConfig>,
  hooks: RelayHooks<Env> = {},
): Relay<Env> {
  // A misspelt `credentials` would give every user the shared credential.
  const stray = Object.keys(hooks).find((name) => !HOOKS.includes(name));
  if (stray) throw new TypeError(`There is no hook \`${stray}\`. The hooks are ${HOOKS.join(", ")}.`);
  const relay = orConfigError(() => new core.Relay(configJson(config)));
  const memory = new MemoryStore();
  return {
    async fetch(request, env, context) {
      const { pathname, search } = new URL(request.url);
      const runtime = new Runtime(request, (env ?? {}) as Env, context, hooks, memory);
      const handling = relay.handle(request, pathname, search.slice(1), runtime);
      // Without this, workerd drops a request that hangs up before it can release what it holds.
      runtime.waitUntil(handling);
      return toResponse(await handling, request, runtime);
    },
  };
}

function toResponse(reply: core.Reply, request: Request, runtime: Runtime): Response {
  const { status, headers } = reply;
  if (request.method === "HEAD" || status === 204 || status === 205) {
    reply.free();
    return new Response(null, { status, headers });
  }
  let isOpen = true;
  let onClose = () => {};
  const close = () => {
    if (isOpen) reply.free();
    isOpen = false;
    request.signal.removeEventListener("abort", close);
    onClose();
  };
  request.signal.addEventListener("abort", close);
  runtime.waitUntil(
    new Promise<void>((resolve) => {
      onClose = resolve;
    }),
  );
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      const chunk = isOpen ? await reply.read() : undefined;
      if (chunk) return controller.enqueue(chunk);
      // A body that a hang-up cut short must not read as a whole one.
      request.signal.throwIfAborted();
      if (isOpen) controller.close();
      close();
    },
    cancel: close,
  };
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), { status, headers });
}
