export type { Client, RelayConfig, RelayLimits, Upstream } from "../generated/inputs.js";
export type { Diagnostic, Lock, Secret, Server } from "../types.js";

export interface Identity {
  /** The name of one of the config's clients. */
  client: string;
  /** Ids and approvals belong to this user alone. */
  user?: string | null;
}

export interface Credentials {
  /** The bare token. */
  authorization?: string;
  /** Each replaces the config's header of that name. One with no value removes it. */
  headers?: Record<string, string | null | undefined>;
}

export interface AuditRecord {
  /** Milliseconds since 1970. */
  time: number;
  event: "listing" | "approval" | "call" | "drift";
  route: "responses" | "agents" | "mcp";
  client: string;
  user: string | null;
  /** Of the item, or of the JSON-RPC request. */
  id: string | null;
  server_label: string;
  tool: string | null;
  /** JSON text. */
  arguments: string | null;
  outcome:
    | "started"
    | "completed"
    | "failed"
    | "input_required"
    | "unknown"
    | "refused"
    | "requested"
    | "approved"
    | "denied"
    | "new"
    | "changed";
  duration_ms: number | null;
}

type Awaitable<T> = T | Promise<T>;

export interface RelayHooks<Env> {
  /** The app's own login, asked when a request has no client's token. Null refuses it. */
  authenticate?: (request: Request, env: Env) => Awaitable<Identity | null | undefined>;
  /** A user's own credential for a server, never stored. Undefined uses the config's; null is a 403. */
  credentials?: (
    who: { client: string; user: string | null; server_label: string },
    env: Env,
  ) => Awaitable<Credentials | null | undefined>;
  /** By default, a JSON line on the console. If it throws for a `started` call, the call is not made. */
  audit?: (record: AuditRecord, env: Env) => unknown;
  /** Makes every outgoing request, for service bindings or request signing. */
  fetch?: (request: Request) => Awaitable<Response>;
}

export interface Context {
  waitUntil(work: Promise<unknown>): void;
}

export interface Relay<Env> {
  /** With no `Env` of the app's own, any object of bindings will do. */
  fetch(
    request: Request,
    env?: Record<string, unknown> extends Env ? object : Env,
    context?: Context,
  ): Promise<Response>;
}
