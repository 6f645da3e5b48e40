// The client for the conformance suite's `auth/*` scenarios: an app that uses only the relay's routes.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { createRelay } from "mcpwire/worker";
import { chatChunks } from "#dist/playground/chat-chunks.js";
import { startFakeProvider } from "./fake-provider.js";

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const { client_id, client_secret, issuer } = JSON.parse(context);

const oauth = { client_id, client_secret, issuer };
if (scenario.includes("client-credentials")) oauth.grant = "client_credentials";
else oauth.redirect_uri = "http://localhost:3000/connected";
if (scenario === "auth/basic-cimd")
  oauth.client_metadata_url = "https://conformance-test.local/client-metadata.json";

const model = await startFakeProvider();
model.reset(({ body: { messages } }) =>
  chatChunks(messages.length > 1 ? { text: "Done" } : { calls: [["s__test-tool", {}]] }).join(""),
);
const relay = createRelay(
  {
    upstream: { target: "chat-completions", base_url: model.url },
    clients: [{ name: "web" }],
    encryption_key: randomBytes(32).toString("base64"),
    servers: [{ server_label: "s", server_url: process.argv.at(-1), require_approval: "never", oauth }],
  },
  { authenticate: () => ({ client: "web", user: "ann" }), audit() {} },
);

async function send(method, path, body) {
  const request = new Request(`http://localhost/v1/${path}`, { method, body: JSON.stringify(body) });
  return (await relay.fetch(request)).json();
}

/** Connects as often as it is told to, so only the relay can end a loop of logins. */
async function outcome() {
  const tools = [{ type: "mcp", server_label: "s" }];
  const { error, output } = await send("POST", "responses", { model: "m", input: "Go", tools });
  if (error?.code !== "connection_required") return error?.code ?? output.find(({ name }) => name).status;
  const begun = await send("POST", "connections/s");
  if (begun.error) return begun.error.code;
  const { headers } = await fetch(begun.authorization_url, { redirect: "manual" });
  const finished = await send("PUT", "connections/s", { callback_url: headers.get("location") });
  return finished.error?.code ?? outcome();
}

const result = await outcome();
await model.close();
console.log(JSON.stringify(result));
assert.equal(result, "completed");
