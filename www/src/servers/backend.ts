// What dials for the page: `mcpwire playground` where that serves it, and otherwise the page itself.

import type { Setup } from "#dist/playground/protocol.js";
import { messageOf } from "../common/config.ts";

const TOKEN_KEY = "mcpwire token";
const NO_SETUP: Setup = { lender: { servers: [], env: {} }, models: [], takesAnyModel: false };

export interface Backend {
  /** Whether it is a process of its own, which needs no CORS and outlives a reload. */
  isLocal: boolean;
  base: string;
  fetch: typeof fetch;
  setup: Setup;
  /** Why the page does its own dialling, though `mcpwire playground` served it. */
  problem?: string;
}

export const BACKEND_LOST = `The playground at ${location.host} does not answer. Start it again, and open the address that it prints.`;

/** Gives a reply's JSON, or throws its message. */
export async function ask<T>(backend: Backend, path: string, body?: object, method = "POST"): Promise<T> {
  const init = body && { method, body: JSON.stringify(body) };
  const reply = await backend.fetch(backend.base + path, init).catch(() => {
    throw new Error(BACKEND_LOST);
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error.message);
  return answer;
}

/** Other tabs need the token too, as when a shared link is opened. It is of no use once its run has ended. */
function takeToken(): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return null;
  history.replaceState(null, "", location.pathname);
  localStorage.setItem(TOKEN_KEY, token);
  return token;
}

function local(): Backend {
  takeToken();
  // The address of a new run differs from the old one's only in its fragment, so it loads nothing.
  addEventListener("hashchange", () => takeToken() && location.reload());
  const send: typeof fetch = (url, init) => {
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${localStorage.getItem(TOKEN_KEY)}`);
    return fetch(url, { ...init, headers });
  };
  return { isLocal: true, base: `${location.origin}/api/`, fetch: send, setup: NO_SETUP };
}

async function inPage(): Promise<Backend> {
  const { handle } = await import("./in-page.ts");
  const send: typeof fetch = (url, init) => handle(new Request(url, init));
  return { isLocal: false, base: "http://localhost/api/", fetch: send, setup: NO_SETUP };
}

async function withSetup(backend: Backend): Promise<Backend> {
  return { ...backend, setup: await ask(backend, "setup") };
}

export async function connectBackend(): Promise<Backend> {
  if (!("backend" in document.documentElement.dataset)) return withSetup(await inPage());
  try {
    return await withSetup(local());
  } catch (error) {
    const problem = `${messageOf(error)} Until then the page has only the demo's model, and its servers need CORS.`;
    return { ...(await withSetup(await inPage())), problem };
  }
}
