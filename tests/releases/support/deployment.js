// A relay in workerd with its peers, as a user of the app reaches it.

import { readStream } from "mcpwire/stream";
import { startWorkerd } from "../../../pkg-scripts/workerd.ts";
import { startPeers } from "./peers.js";

export const WORKER = "tests/releases/support/worker.js";
export const OWNER = "ann";

/** `objects` are the Durable Objects' tables, by name. `worker` decides which package runs. */
export async function deploy({ config, objects = {}, now = Date.now(), env, worker = WORKER }) {
  const peers = await startPeers();
  const PEERS = { "model.example.com": peers.provider.url, "crm.example.com": peers.mcp.url };
  const { url, miniflare } = await startWorkerd(worker, {
    bindings: { CONFIG: config, PEERS, NOW: now, API_KEY: "invented-api-key", ...env },
  });
  const send = (path, { user = OWNER, body, headers, method = body ? "POST" : "GET" } = {}) =>
    fetch(url + path, {
      method,
      headers: {
        "content-type": "application/json",
        "x-user": user,
        "idempotency-key": crypto.randomUUID(),
        ...headers,
      },
      body: body && JSON.stringify(body),
    });
  const restored = await send("/rows", { method: "PUT", body: objects });
  if (!restored.ok) throw new Error(await restored.text());

  const post = (fields, user) => {
    const tools = [{ type: "mcp", server_label: "crm" }];
    return send("/v1/responses", { user, body: { model: "m", stream: true, tools, ...fields } });
  };
  return {
    ...peers,
    url,
    send,
    post,
    respond: async (fields) => readStream(await post(fields)).final(),
    rpc(method, params, { user, session } = {}) {
      const headers = {
        accept: "application/json, text/event-stream",
        "mcp-protocol-version": "2025-11-25",
        ...(session && { "mcp-session-id": session }),
      };
      return send("/mcp/crm", { user, headers, body: { jsonrpc: "2.0", id: 1, method, params } });
    },
    savedObjects: async () => (await send("/rows")).json(),
    close: () => Promise.all([miniflare.dispose(), peers.close()]),
  };
}
