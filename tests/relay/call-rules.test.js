// The manual's support assistant, run as it is written: in workerd, with the official SDKs on both sides.

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import OpenAI from "openai";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { listen } from "../servers/listen.ts";
import { decision } from "../support/events.js";
import { sendJson, startFakeProvider } from "../support/fake-provider.js";
import { follow, startGuide } from "../support/guides.js";
import { APIS } from "../support/model-apis.js";

const TOKENS_A_DAY = 200_000;
const refunds = [];
const traces = [];
const logged = [];

const handle = toNodeHandler(
  createMcpHandler(() => {
    const server = new McpServer({ name: "crm", version: "1.0.0" });
    const inputSchema = z.object({ customer_id: z.string(), amount: z.coerce.number() });
    server.registerTool("refund", { description: "Refunds a customer.", inputSchema }, (refund) => {
      refunds.push(refund);
      return { content: [{ type: "text", text: `Refunded ${refund.amount} to ${refund.customer_id}.` }] };
    });
    return server;
  }),
);
const crm = await listen((request, response) => {
  traces.push(request.headers.traceparent);
  return handle(request, response);
});
const model = await startFakeProvider();
const { url, miniflare } = await startGuide(
  "rules-and-budgets",
  { "api.anthropic.com": model.url, "crm.example.com": crm.url },
  {
    bindings: { ANTHROPIC_API_KEY: "invented-api-key" },
    handleStructuredLogs: ({ message }) => logged.push(JSON.parse(message)),
  },
);
afterAll(() => Promise.all([miniflare.dispose(), model.close(), crm.close()]));

/** The fake model calls `refund` with the user's words as its arguments, and then repeats the result. */
function behave(request, response) {
  const problem = APIS.claude.problem(request);
  if (problem) return sendJson(response, 400, { error: { message: problem } });
  const [{ role, content }] = APIS.claude.read(request.body).messages;
  const turn =
    role === "tool" || !content.startsWith("{")
      ? { text: JSON.stringify(content) }
      : { calls: [["crm__refund", JSON.parse(content)]] };
  return APIS.claude.frames(turn, request.body.model).join("");
}

beforeEach(() => {
  for (const list of [refunds, traces, logged]) list.length = 0;
  model.reset(behave);
});

const as = (cookie, headers) => {
  const sdk = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", defaultHeaders: { cookie, ...headers } });
  const tools = [{ type: "mcp", server_label: "crm" }];
  return (fields) => sdk.responses.create({ model: "claude-sonnet-5", tools, ...fields });
};
const ann = as("ann:cus_7");
const refund = (args) => ann({ input: JSON.stringify(args) });
const item = ({ output }, kind) => output.find(({ type }) => type === kind);

test("a small refund runs, for the customer of the login and not the model's", async () => {
  const response = await refund({ amount: 20, customer_id: "cus_8", Customer_ID: "cus_9" });
  expect(refunds).toEqual([{ amount: 20, customer_id: "cus_7" }]);
  expect(response.output_text).toContain("Refunded 20 to cus_7.");
  expect(JSON.stringify(model.requests[0].body.tools)).not.toContain("customer_id");
  await vi.waitFor(() =>
    expect(logged).toContainEqual(expect.objectContaining({ outcome: "completed", rule: "call_rules[0]" })),
  );
});

test("a larger one asks, and what was approved is what runs", async () => {
  const asked = await refund({ amount: 500, customer_id: "cus_8" });
  const request = item(asked, "mcp_approval_request");
  expect(refunds).toEqual([]);
  await ann({ previous_response_id: asked.id, input: [decision(request.id)] });
  expect(refunds).toEqual([JSON.parse(request.arguments)]);
  expect(refunds).toEqual([{ amount: 500, customer_id: "cus_7" }]);
});

test.each([[500.01], ["20"], [-20], [[20]], [undefined]])("an amount of %j is refused", async (amount) => {
  const response = await refund({ amount });
  expect(item(response, "mcp_call").error.message).toContain("needs a manager");
  expect(response.output_text).toContain("needs a manager");
  expect(refunds).toEqual([]);
});

test("the trace reaches the model, the server and the usage record", async () => {
  const trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
  const traceparent = `00-${trace_id}-00f067aa0ba902b7-01`;
  const { id, usage } = await as("ann:cus_7", { traceparent })({ input: '{"amount": 1}' });
  const sent = [...traces, ...model.requests.map(({ headers }) => headers.traceparent)];
  expect(new Set(sent)).toEqual(new Set([traceparent]));
  const { input_tokens, output_tokens } = usage;
  const record = { id, user: "ann", input_tokens, output_tokens, estimated: false, trace_id };
  await vi.waitFor(() => expect(logged).toContainEqual(expect.objectContaining(record)));
});

test("60 requests at once overshoot the budget by less than one reservation", async () => {
  const max_output_tokens = 30_000;
  const spent = Promise.withResolvers();
  // No reply comes until each request has been let through or refused, and each uses all that it may.
  model.reset(async (request) => {
    await spent.promise;
    return behave(request).replace('"output_tokens":5', `"output_tokens":${max_output_tokens}`);
  });
  const bob = as("bob:cus_8");
  const refusals = [];
  const burst = Array.from({ length: 60 }, () =>
    bob({ input: "Hi", tools: [], max_output_tokens }).catch((error) => void refusals.push(error)),
  );
  await vi.waitFor(() => expect(refusals.length + model.requests.length).toBe(60), 20_000);
  spent.resolve();
  const answered = (await Promise.all(burst)).filter(Boolean);
  const used = answered.reduce((sum, { usage }) => sum + usage.total_tokens, 0);

  expect(used).toBeGreaterThanOrEqual(TOKENS_A_DAY);
  expect(used).toBeLessThan(TOKENS_A_DAY + max_output_tokens);
  expect(model.requests).toHaveLength(answered.length);
  for (const { status, code, headers } of refusals)
    expect([status, code, headers.get("x-should-retry")]).toEqual([429, "insufficient_quota", "false"]);
  await expect(bob({ input: "Hi" })).rejects.toMatchObject({ status: 429 });
  expect((await ann({ input: "Hi" })).status).toBe("completed");
});

test("with the guide's lock, `serve` names a misspelt tool", async () => {
  const project = follow("rules-and-budgets", { "https://crm.example.com": crm.url });
  project.save("worker.ts", "ts");
  project.write(".dev.vars", "ANTHROPIC_API_KEY=invented-api-key\n");
  expect(await project.run("mcpwire lock")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("crm (1)"),
  });
  expect((await project.serve()).printed()).not.toContain("unknown-tool");

  project.write("worker.ts", project.read("worker.ts").replace('tool: "refund"', 'tool: "refnud"'));
  const printed = await project.serve().then((served) => served.printed(), String);
  expect(printed).toContain("unknown-tool");
});
