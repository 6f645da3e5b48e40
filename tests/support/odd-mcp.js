// A hand-driven MCP server, for what the SDKs will not do: misbehave.

import { text } from "node:stream/consumers";
import { listen } from "../servers/listen.ts";
import { openStream, sendJson } from "./fake-provider.js";

export const tool = (name, fields) => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: "object" },
  ...fields,
});
export const said = (text) => ({ content: [{ type: "text", text }] });

/** A method's handler returns its result, or writes the response itself. */
export async function startOddMcp() {
  const odd = { requests: [], methods: {} };
  const usual = {
    "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
    "tools/list": () => ({ tools: [tool("find"), tool("pay")] }),
    "tools/call": ({ params }) => said(`${params.name} ran`),
  };
  const server = await listen(async (request, response) => {
    const message = {
      method: request.method,
      ...JSON.parse((await text(request)) || "{}"),
      headers: request.headers,
    };
    odd.requests.push(message);
    const handle =
      odd.methods[message.method] ??
      odd.methods.any ??
      usual[message.method] ??
      (() => void response.writeHead(405).end());
    const result = await handle(message, response);
    if (result) sendJson(response, 200, { jsonrpc: "2.0", id: message.id, result });
  });
  return Object.assign(odd, server, {
    url: `${server.url}/mcp`,
    reset: (methods = {}) => void Object.assign(odd, { requests: [], methods }),
    calls: () => odd.requests.filter(({ method }) => method === "tools/call"),
  });
}

/** Each is a handler, and a word that the failure must hold. */
export const FAULTS = {
  hangs: [() => {}, /within|silent/],
  "hangs behind comments": [
    (_, response) => {
      const timer = setInterval(() => response.write(": ping\n\n"), 30);
      openStream(response).on("close", () => clearInterval(timer));
    },
    /within/,
  ],
  "hangs in one endless block": [
    (_, response) => {
      const timer = setInterval(() => response.write(": ping\n"), 30);
      openStream(response).on("close", () => clearInterval(timer));
    },
    /within/,
  ],
  resets: [(_, response) => void response.destroy(), /reached|lost its connection.* may have run/],
  redirects: [(_, response) => void response.writeHead(307, { location: "/elsewhere" }).end(), /redirect/],
  "sends a huge reply": [() => ({ tools: [], padding: "x".repeat(9 << 20) }), /too large/],
  "sends HTML": [(_, response) => void response.writeHead(200).end("<html>"), /malformed/],
  "cuts its stream": [(_, response) => void openStream(response).end('data: {"jsonrpc":'), /ended before/],
};
