// Round trips that a streamed turn makes one after another, in a warm isolate. Each one to the store,
// the server or the model is given 150 ms, so the time to the first text counts them.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createRelay, memoryStore } from "mcpwire/worker";
import OpenAI from "openai";
import { chatChunks } from "#dist/playground/chat-chunks.js";
import { seal, unseal } from "../../dist/worker/store/opaque.js";
import { startFakeProvider } from "../support/fake-provider.js";
import { startOddMcp } from "../support/odd-mcp.js";
import { median, table, verdict } from "./measure.js";

const TRIP_MS = 150;
const [model, crm] = await Promise.all([startFakeProvider(), startOddMcp()]);
// The user's message starts with the number of calls to make.
model.reset(({ body: { messages } }) => {
  const made = messages.filter(({ role }) => role === "tool").length;
  const wanted = Number.parseInt(messages[0].content, 10);
  return chatChunks(made < wanted ? { calls: [["crm__find", {}]] } : { text: "Done." }).join("");
});
crm.reset({
  "server/discover": (_, response) => void response.writeHead(400).end(),
  initialize(_, response) {
    response.setHeader("mcp-session-id", crypto.randomUUID());
    return { protocolVersion: "2025-11-25", capabilities: { tools: {} } };
  },
  "notifications/initialized": (_, response) => void response.writeHead(202).end(),
});

/** The trips to the first text, and those of each further round. */
async function count({ lock, budget }) {
  const store = unseal(memoryStore());
  const relay = createRelay(
    {
      upstream: { target: "chat-completions", base_url: model.url },
      clients: [{ name: "web", budget }],
      servers: [{ server_label: "crm", server_url: crm.url, require_approval: "never" }],
      lock,
    },
    {
      authenticate: () => ({ client: "web", user: "ann" }),
      audit() {},
      fetch: (...request) => sleep(TRIP_MS).then(() => fetch(...request)),
      store: seal((batch) => sleep(TRIP_MS).then(() => store(batch))),
    },
  );
  const { responses } = new OpenAI({ apiKey: "none", fetch: (...sent) => relay.fetch(new Request(...sent)) });
  async function tripsToText(calls) {
    const [input, tools] = [`${calls} ${crypto.randomUUID()}`, [{ type: "mcp", server_label: "crm" }]];
    let [began, waited, completed] = [performance.now(), undefined, 0];
    for await (const { type } of await responses.create({ model: "m", input, tools, stream: true })) {
      if (type === "response.output_text.delta") waited ??= performance.now() - began;
      if (type === "response.mcp_call.completed") completed++;
    }
    assert.equal(completed, calls);
    return waited / TRIP_MS;
  }
  await tripsToText(1);
  const samples = [];
  for (let round = 0; round < 3; round++)
    samples.push([await tripsToText(0), await tripsToText(1), await tripsToText(3)]);
  return [samples.map(([none]) => none), samples.map(([, one, three]) => (three - one) / 2)].map(median);
}

const find = { description: "Does find.", input_schema: { type: "object" } };
const [first, round] = await count({});
const [, guarded] = await count({
  lock: { version: 1, servers: { crm: { find } } },
  budget: { tokens_per_day: 1e9 },
});
const row = (work, trips, most) => [work, trips.toFixed(1), verdict(most, Math.round(trips) <= most)];
table(
  "Serial round trips",
  ["Work", "Trips", "Target"],
  [
    row("To the first text of a new chat, with a 2025 server", first, 1),
    row("Each further tool round", round, 3),
    row("The same with a lock and a budget", guarded, 4),
  ],
);
await Promise.all([model.close(), crm.close()]);
