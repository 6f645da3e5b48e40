// One response of the relay's tool loop, in this process, with a model that makes the given calls.

import { createRelay } from "mcpwire/worker";
import { chatChunks } from "#dist/playground/chat-chunks.js";
import { startFakeProvider } from "./fake-provider.js";

/**
 * `plan` gets the schemas of the tools on offer, by name, and returns the calls as [name, arguments].
 * `told` is what the model is then given for each.
 */
export async function oneTurn(server, plan, limits = {}) {
  const model = await startFakeProvider();
  model.reset(({ body: { tools = [] } }) => {
    if (model.requests.length > 1) return chatChunks({ text: "Done" }).join("");
    const schemas = tools.map(({ function: { name, parameters } }) => [name.replace("s__", ""), parameters]);
    const calls = plan(Object.fromEntries(schemas)).map(([name, input]) => [`s__${name}`, input]);
    return chatChunks({ text: "Working", calls }).join("");
  });
  const config = {
    upstream: { target: "chat-completions", base_url: `${model.url}/v1` },
    clients: [{ name: "app", token: { env: "TOKEN" } }],
    servers: [{ server_label: "s", require_approval: "never", ...server }],
    limits,
  };
  const TOKEN = "a-token-for-one-turn";
  const request = new Request("http://127.0.0.1/v1/responses", {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ model: "m", input: "Go", tools: [{ type: "mcp", server_label: "s" }] }),
  });
  try {
    const response = await (await createRelay(config, { audit() {} }).fetch(request, { TOKEN })).json();
    const messages = model.requests.at(-1)?.body.messages ?? [];
    return {
      response,
      calls: response.output?.filter(({ type }) => type === "mcp_call"),
      told: messages.filter(({ role }) => role === "tool").map(({ content }) => content),
    };
  } finally {
    await model.close();
  }
}
