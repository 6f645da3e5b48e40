// Uses all four entry points, in whatever runtime loads it.

import { check } from "mcpwire";
import { check as checkSource } from "mcpwire/source";
import { readStream } from "mcpwire/stream";
import { createRelay, memoryStore } from "mcpwire/worker";

export async function exercise() {
  const { diagnostics } = check(
    '{"type": "mcp", "server_label": "a", "server_url": "http://localhost", "require_approval": "never"}',
  );
  const events = [{ type: "response.output_text.delta", delta: "héllo" }, { type: "response.completed" }];
  const { text } = await readStream(
    new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")),
  ).final();
  // A page is bundled for production, where a store must be chosen. A Worker refuses this one.
  const hooks = globalThis.document ? { store: memoryStore() } : {};
  const health = await createRelay({ clients: [{ name: "a", routes: ["mcp"] }] }, hooks).fetch(
    new Request("http://localhost/healthz"),
  );
  const inCode = checkSource("tool = dict(type='mcp', server_label=1, server_url=url, **rest)").diagnostics;
  return `${diagnostics[0].code} ${inCode[0].code} ${text} ${await health.text()}`;
}
