// What a release stored must open in every later one. A new format gets a new file beside this one's.

import { readFileSync } from "node:fs";
import { readStream } from "mcpwire/stream";
import { createRelay } from "mcpwire/worker";
import { expect, onTestFinished, test } from "vitest";
import { startDemoMcp } from "../servers/demo-mcp.ts";
import { startScriptedModel } from "../servers/scripted-model.ts";
import { decision } from "../support/events.js";

test("a version 1 response, listing and approval can be continued", async () => {
  const { response_id, approval_id, shards } = JSON.parse(readFileSync("tests/cases/store-v1.json"));
  const [demo, model] = await Promise.all([startDemoMcp(), startScriptedModel()]);
  onTestFinished(() => Promise.all([demo.close(), model.close()]));
  const RELAY_STORE = {
    idFromName: (shard) => shard,
    get: (shard) => ({
      fetch: async (_, { body }) =>
        Response.json(JSON.parse(body).map(({ key }) => shards[shard]?.[key] ?? null)),
    }),
  };
  const relay = createRelay(
    {
      upstream: { target: "chat-completions", base_url: model.url },
      clients: [{ name: "web" }],
      servers: [{ server_label: "crm", server_url: demo.url }],
    },
    { authenticate: () => ({ client: "web", user: "ann" }), audit() {} },
  );
  const body = JSON.stringify({
    model: "m",
    tools: [{ type: "mcp", server_label: "crm" }],
    previous_response_id: response_id,
    input: [decision(approval_id)],
  });
  const reply = await relay.fetch(new Request("http://localhost/v1/responses", { method: "POST", body }), {
    RELAY_STORE,
  });
  expect(await readStream(reply).final()).toMatchObject({
    text: expect.stringContaining("Example Customer"),
    tool_lists: [],
  });
});
