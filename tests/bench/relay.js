import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import OpenAI from "openai";
import { startDemoMcp } from "../servers/demo-mcp.ts";
import { startScriptedModel } from "../servers/scripted-model.ts";
import { longStream, mcpCall, responseEvents, sse } from "../support/events.js";
import { startFakeProvider } from "../support/fake-provider.js";
import { CLIENTS, startRelay } from "../support/relay.js";
import { lookUpCustomer, startAgenticApi } from "./agentic-api.js";
import { LITELLM_TOOLS, startLiteLlm } from "./litellm.js";
import { ms, race, table, times, verdict } from "./measure.js";
import { workerdCpuMs } from "./workerd-stats.js";

// Straight to the worker: Miniflare's own entry worker is a hop that a deployment does not have.
const unsafeDirectSockets = [{ host: "127.0.0.1", port: 0 }];
const servers = await Promise.all([
  startRelay({ unsafeDirectSockets }),
  startFakeProvider(),
  startDemoMcp(),
  startScriptedModel(),
]);
const [relay, provider, demo, model] = servers;
const crm = { server_label: "crm", server_url: demo.url, require_approval: "never" };
const request = {
  model: "m",
  input: "Look up customer 123",
  tools: [{ type: "mcp", server_label: "crm" }],
  stream: true,
};
// No two requests are alike, so none can be answered as a retry.
const varied = (fields) => ({ ...request, input: `${request.input} (${crypto.randomUUID()})`, ...fields });
const rows = [];
const compare = async (name, contenders, most = 1.8) => {
  const { ours, peer } = await race(contenders, { rounds: 101, warmUps: 60 });
  rows.push([name, ms(ours), ms(peer), times(ours / peer), verdict(`at most ${most}×`, ours / peer <= most)]);
};

// One audited call, then the deltas.
const withCall = (count) =>
  Buffer.from(sse(longStream(count).toSpliced(1, 0, ...responseEvents([mcpCall()]).slice(1, 3))));
const drain = async (path) => {
  provider.requests.length = 0;
  const reply = await relay.send(path, { body: varied() });
  assert.equal(reply.status, 200);
  await reply.body.pipeTo(new WritableStream());
};
const long = withCall(5000);
provider.reset(() => long);
await relay.setup(
  { upstream: { target: "openai-responses", base_url: provider.url }, clients: CLIENTS, servers: [crm] },
  { quiet: true, pipeFrom: provider.url },
);
await compare(
  "A 5,000-event stream, against a worker that pipes it through a `TransformStream`",
  {
    ours: () => drain("/v1/responses"),
    peer: () => drain("/test/pipe"),
  },
  1.5,
);

const cpu = [];
for (const count of [500, 5000]) {
  const wire = withCall(count);
  provider.reset(() => wire);
  const perStream = async (path) => {
    const before = workerdCpuMs();
    for (let index = 0; index < 200; index++) await drain(path);
    return ms((workerdCpuMs() - before) / 200);
  };
  cpu.push([count, await perStream("/v1/responses"), await perStream("/test/pipe")]);
}

const direct = new OpenAI({ baseURL: model.url, apiKey: "none" });
// The relay remembers a server's revision, so the peer does too.
let prior;
async function turnWithSdks() {
  const client = new Client({ name: "peer", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StreamableHTTPClientTransport(new URL(demo.url)), { prior });
  prior ??= { kind: "modern", discover: client.getDiscoverResult() };
  const listed = (await client.listTools()).tools;
  const tools = listed.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name: `crm__${name}`, description, parameters: inputSchema },
  }));
  const messages = [{ role: "user", content: varied().input }];
  const complete = async () =>
    (
      await Array.fromAsync(
        await direct.chat.completions.create({ model: "m", messages, tools, stream: true }),
      )
    ).map(({ choices }) => choices[0]?.delta ?? {});
  const fragments = (await complete()).flatMap(({ tool_calls = [] }) => tool_calls);
  const call = {
    ...fragments[0],
    function: {
      ...fragments[0].function,
      arguments: fragments.map((fragment) => fragment.function.arguments).join(""),
    },
  };
  const { content } = await client.callTool({
    name: "get_customer",
    arguments: JSON.parse(call.function.arguments),
  });
  messages.push(
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: call.id, content: content[0].text },
  );
  assert.match((await complete()).map(({ content }) => content).join(""), /Example Customer/);
  await client.close();
}
function turnWithRelay(store, { responses } = relay.openai(), tools = request.tools) {
  return async () =>
    assert.match(
      JSON.stringify((await Array.fromAsync(await responses.create(varied({ tools, store })))).at(-1)),
      /Example Customer/,
    );
}
const loop = {
  upstream: { target: "chat-completions", base_url: model.url },
  clients: CLIENTS,
  servers: [crm],
};
await relay.setup(loop, { quiet: true });
await compare("A one-call turn of the tool loop, against the official SDKs in Node", {
  ours: turnWithRelay(true),
  peer: turnWithSdks,
});
await compare("The same turn with `store: false`", { ours: turnWithRelay(false), peer: turnWithSdks });

const litellm = await startLiteLlm(model.url, demo.url);
if (litellm) {
  const peer = turnWithRelay(true, litellm.client, LITELLM_TOOLS);
  await compare("The same turn, against LiteLLM's proxy", { ours: turnWithRelay(true), peer }, 1).finally(
    litellm.close,
  );
} else {
  console.log("\nLiteLLM skipped: `litellm` is not on the PATH.");
}

const agentic = await startAgenticApi(provider.url);
if (agentic) {
  provider.reset(lookUpCustomer);
  const upstream = { target: "openai-responses", base_url: provider.url, tool_loop: true };
  await relay.setup({ ...loop, upstream }, { quiet: true });
  const peer = turnWithRelay(true, agentic.client, [{ type: "mcp", ...crm }]);
  const work = "The same turn with a Responses model, against vLLM's `agentic-api`";
  await compare(work, { ours: turnWithRelay(true), peer }, 0.5).finally(agentic.close);
} else {
  console.log("\nvLLM's gateway skipped: `agentic-server` is not on the PATH.");
}

// Only the last rule matches, so all are read.
const call_rules = Array.from({ length: 100 }, (_, index) => ({
  server_label: "crm",
  tool: "get_customer",
  when: { customer_id: { eq: String(24 + index) } },
  access: "runs",
}));
const clients = CLIENTS.map((client) => ({ ...client, budget: { tokens_per_day: 1e9 } }));
// Both start afresh and warm up alike. Only now, since CPU time is read from the newest workerd.
const [ruled, plain] = await Promise.all([0, 1].map(() => startRelay({ unsafeDirectSockets })));
servers.push(ruled, plain);
await ruled.setup({ ...loop, call_rules, clients }, { quiet: true });
await plain.setup(loop, { quiet: true });
await compare(
  "The turn with 100 rules and a budget, against the turn without",
  { ours: turnWithRelay(true, ruled.openai()), peer: turnWithRelay(true, plain.openai()) },
  1.1,
);

table("The relay in workerd", ["Work", "Relay", "Peer", "Ratio", "Target"], rows);
table(
  "CPU time of the whole workerd process for one stream",
  ["Events", "Relay, with its store", "Piping worker"],
  cpu,
);
await Promise.all(servers.map((server) => server.close()));
