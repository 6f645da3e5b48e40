// What this release added to `mcpwire/worker` and `mcpwire/stream`, and all of `mcpwire/node`.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { type Store, sqliteStore } from "mcpwire/node";
import { type Failure, resume, run } from "mcpwire/stream";
import {
  type AuditRecord,
  type Authorization,
  type Budget,
  type CallAccess,
  type CallRule,
  type CallToAuthorize,
  type Claims,
  type Condition,
  createRelay,
  type ManagedRelay,
  type PinnedArgument,
  type RelayConfig,
  type RelayHooks,
  type UsageRecord,
} from "mcpwire/worker";
import { allOf, assertHas, MCP_URL, MODEL_URL } from "../../62ce434/program/shared.ts";

const RESPONSES = "http://localhost/v1/responses";
const folder = mkdtempSync(join(tmpdir(), "mcpwire-"));
after(() => rmSync(folder, { recursive: true }));

allOf<CallAccess>()("runs", "asks", "refused");
allOf<Authorization["access"]>()("runs", "asks", "refused");
allOf<CallToAuthorize["access"]>()("runs", "asks");
allOf<NonNullable<Failure["code"]>>()("connection_required");

const small: Condition = { starts_with: "A", ends_with: "1" };
const pay = { server_label: "crm", tool: "pay" };
const call_rules: CallRule[] = [
  { ...pay, when: { order: small }, access: "runs" },
  { ...pay, when: { "/order": { in: ["B2"], eq: "B2" } }, access: "asks" },
  { ...pay, when: { total: { gt: 0, gte: 1, lt: 9, lte: 8 } }, access: "runs" },
  { ...pay, access: "refused", reason: "That order is closed." },
];
const pin: PinnedArgument = { server_label: "crm", tool: "find", argument: "order", from: "claims.order" };
const budget: Budget = { tokens_per_day: 100_000 };
const config: RelayConfig = {
  upstreams: [
    { name: "down", target: "anthropic", base_url: "http://127.0.0.1:9/v1", models: ["large"] },
    { name: "local", target: "chat-completions", base_url: MODEL_URL, tool_loop: true, models: ["m"] },
  ],
  fallbacks: { large: ["m"] },
  clients: [{ name: "web", budget }],
  servers: [{ server_label: "crm", server_url: MCP_URL, require_approval: "never" }],
  call_rules,
  pinned_arguments: [pin],
  public_headers: ["X-Tenant"],
  limits: { max_background: 2 },
};
const claims: Claims = { order: "Z9" };

function start(hooks: RelayHooks<object> = {}, more: Partial<RelayConfig> = {}) {
  const relay: ManagedRelay<object> = createRelay(
    { ...config, ...more },
    {
      authenticate: () => ({ client: "web", user: "ann", claims }),
      audit() {},
      fetch: (request) =>
        request.url.includes(":9/") ? new Response(null, { status: 503 }) : fetch(request),
      ...hooks,
    },
  );
  const send: typeof fetch = (url, init) => relay.fetch(new Request(url, init));
  const tools = [{ type: "mcp", server_label: "crm" }];
  const ask = (input: string, fields = {}) =>
    run(RESPONSES, { model: "m", input, tools, ...fields }, { fetch: send }).final();
  const json = async (method: string, url: string, body?: object) =>
    (await send(url, { method, body: JSON.stringify(body) })).json();
  return { relay, send, ask, json };
}

test("rules, pins, `authorize` and the records that they leave", async () => {
  const [audit, usage, asked]: [AuditRecord[], UsageRecord[], CallToAuthorize[]] = [[], [], []];
  const { ask } = start({
    audit: (record) => void audit.push(record),
    usage: (record) => void usage.push(record),
    authorize(call): Authorization | undefined {
      asked.push(call);
      return call.arguments.order === "AA1" ? { access: "refused", reason: "It is frozen." } : undefined;
    },
  });
  assertHas((await ask("pay A1")).mcp_calls[0], { status: "completed" });
  assert.equal(audit.at(-1)?.rule, "call_rules[0]");
  assertHas(asked[0], { ...pay, client: "web", user: "ann", claims, access: "runs" });
  assert.equal((await ask("pay B2")).status, "needs_approval");
  assert.match(JSON.stringify((await ask("pay C3")).mcp_calls), /That order is closed/);
  assert.match(JSON.stringify((await ask("pay AA1")).mcp_calls), /It is frozen/);
  assert.match(JSON.stringify((await ask("find A1")).mcp_calls), /find ran for Z9/);
  assert.equal((await ask("Hi", { model: "large" })).text, "Done.");
  assertHas(usage.at(-1), { client: "web", user: "ann", upstream: "local", model: "m", status: "completed" });
});

test("stored and background responses, in a file", async () => {
  const store: Store = sqliteStore(join(folder, "relay.db"));
  const { relay, send, ask, json } = start({ store });
  const { id } = await json("POST", RESPONSES, { model: "m", input: "Hi", background: true });
  assert.equal((await resume(`${RESPONSES}/${id}`, { fetch: send }).final()).text, "Done.");
  assert.equal((await json("GET", `${RESPONSES}/${id}`)).status, "completed");
  assert.equal((await json("POST", `${RESPONSES}/${id}/cancel`)).status, "completed");
  assert.equal((await json("GET", `${RESPONSES}/${id}/input_items`)).data.length, 1);
  assert.equal(
    (await json("POST", `${RESPONSES}/compact`, { model: "m", input: "Hi" })).output.at(-1).type,
    "compaction",
  );
  assert.equal((await json("DELETE", `${RESPONSES}/${id}`)).deleted, true);
  for (const erase of [
    () => json("DELETE", `${RESPONSES}?all=true`),
    () => relay.forget({ client: "web", user: "ann" }),
  ]) {
    await new Promise((resolve) => setTimeout(resolve, 5));
    await ask("Hi");
    assert.equal((await json("GET", RESPONSES)).data.length, 1);
    await erase();
    assert.deepEqual((await json("GET", RESPONSES)).data, []);
  }
  assert.equal((await json("GET", "http://localhost/v1/models/m")).id, "m");
});

test("a server that wants its user's own account", async () => {
  const oauth = { redirect_uri: "https://app.example.com/connected", scopes: ["read"] };
  const servers = [{ server_label: "crm", server_url: MCP_URL, oauth }];
  const { ask, json } = start({}, { servers, encryption_key: btoa("k".repeat(32)) });
  const failure: Failure = await ask("Hi").catch((error) => error.snapshot.error);
  assertHas(failure, { code: "connection_required", server_label: "crm" });
  const connection = "http://localhost/v1/connections";
  assert.equal((await json("GET", connection)).data[0].status, "not_connected");
  assert.equal((await json("POST", `${connection}/crm`)).error.code, "oauth_failed");
  assert.equal(
    (await json("PUT", `${connection}/crm`, { callback_url: oauth.redirect_uri })).error.code,
    "invalid_callback",
  );
  assert.equal((await json("DELETE", `${connection}/crm`)).status, "not_connected");
});
