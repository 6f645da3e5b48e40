// What the release is made to keep in an SQLite file: a login, a budget, and runs that outlast a request.

import { readStream } from "mcpwire/stream";
import { deployOnNode, ISSUER } from "../support/node-deployment.js";

const redirect_uri = "https://app.example.com/connected";
const config = {
  upstream: { target: "chat-completions", base_url: "https://model.example.com/v1" },
  clients: [{ name: "web" }, { name: "trial", budget: { tokens_per_day: 1 } }],
  servers: [
    {
      server_label: "crm",
      server_url: "https://crm.example.com/mcp",
      require_approval: { never: { tool_names: ["find"] } },
      oauth: { redirect_uri, issuer: ISSUER },
    },
  ],
  encryption_key: { env: "KEY" },
};

async function connect({ send }) {
  const { authorization_url } = await (await send("/v1/connections/crm", { body: {} })).json();
  const state = new URL(authorization_url).searchParams.get("state");
  await send("/v1/connections/crm", {
    method: "PUT",
    body: { callback_url: `${redirect_uri}?code=c&state=${state}` },
  });
}

export async function recordSqlite(release) {
  const relay = await deployOnNode(release, { config });
  await connect(relay);
  await (await relay.post({ input: "Hi", tools: [] }, { client: "trial" })).text();
  const reply = readStream(await relay.post({ input: "find A1", background: true, stream: true }));
  const events = await Array.fromAsync(reply);
  const background = { id: (await reply.final()).id, events };
  const asked = await (await relay.post({ previous_response_id: background.id, input: "pay B2" })).json();
  const open = { response_id: asked.id, id: asked.output.at(-1).id };

  // The rows are saved while a call is in flight, as a kill would leave them.
  const saving = Promise.withResolvers();
  relay.mcp.methods["tools/call"] = () => {
    saving.resolve(relay.savedTable());
    return { content: [] };
  };
  const { id: interrupted } = await readStream(await relay.post({ input: "find C3", stream: true })).final();
  await relay.close();
  return { now: Date.now(), config, kept: { background, open, interrupted }, table: await saving.promise };
}
