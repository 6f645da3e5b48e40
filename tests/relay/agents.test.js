import { followUp, run } from "mcpwire/stream";
import { afterAll, beforeEach, expect, test } from "vitest";
import { fakeAgents } from "../support/fake-agents.js";
import { startFakeProvider } from "../support/fake-provider.js";
import { CLIENTS, SECRETS, startRelay } from "../support/relay.js";

const [relay, provider] = await Promise.all([startRelay(), startFakeProvider()]);
afterAll(() => Promise.all([relay.close(), provider.close()]));

const server_url = "https://crm.example.com/mcp";
const setup = (request, servers) =>
  relay.setup({
    upstream: {
      target: "openai-responses",
      base_url: `${provider.url}/v1`,
      api_key: { env: "API_KEY" },
      models: ["m"],
    },
    clients: CLIENTS.map((client) => ({ ...client, routes: ["agents"], request, servers })),
    servers: [
      {
        server_label: "crm",
        server_url,
        authorization: { env: "CRM_TOKEN" },
        require_approval: { never: { tool_names: ["find"] } },
      },
    ],
  });
const tool = {
  type: "mcp",
  server_label: "crm",
  transport: { type: "http", server_url: "relay" },
  allowed_tools: ["find"],
};
const creation = (fields) => ({
  agent: { model: "m", tools: [tool] },
  environment: { type: "none" },
  input: "one",
  ...fields,
});
const sessions = `${relay.url}/v1/agents/sessions`;
const headers = { authorization: `Bearer ${SECRETS.WEB_TOKEN}` };

beforeEach(async () => {
  await setup();
  provider.reset(fakeAgents());
});

test("the official SDK's session helper completes two turns, and sees no secret", async () => {
  const { sessions } = relay.openai().beta.agents;
  const session = await sessions.create(creation());
  expect(provider.requests[0].body.agent.tools).toEqual([
    { ...tool, transport: { type: "http", server_url, authorization: `Bearer ${SECRETS.CRM_TOKEN}` } },
  ]);
  const seen = [session];
  for (const input of ["two", "three"]) {
    const turn = sessions.stream(session.id, { input }).withResultCollection();
    seen.push(await Array.fromAsync(turn));
    expect((await turn.finalResult()).output_text).toBe(`You said ${input}`);
  }
  seen.push(
    (await sessions.items.list(session.id, { order: "asc" })).data,
    await sessions.delete(session.id),
  );
  expect(session.agent.tools).toEqual([tool]);
  expect(JSON.stringify([seen, await relay.state()])).not.toMatch(/canary|example\.com/);
  expect(provider.requests.every(({ headers }) => headers["openai-beta"] === "agents=v1")).toBe(true);
  expect(await relay.audit()).toEqual(["call find completed", "call find completed"]);
});

test("run completes two turns, and an approval is spent once", async () => {
  const first = await run(sessions, creation({ input: "ask" }), { headers, onApproval: () => true }).final();
  expect(first.text).toBe("Decision: approve");
  const replay = await relay.refusal("/v1/agents/sessions/sess_1/events", {
    body: provider.requests.at(-1).body,
  });
  expect(replay.code).toBe("approval_spent");
  const second = await run(`${sessions}/${first.session_id}/events`, followUp({}, first, { input: "two" }), {
    headers,
  }).final();
  expect(second.text).toBe("You said two");
});

test("a session is its creator's alone", async () => {
  await relay.send("/v1/agents/sessions", { body: creation() });
  for (const [method, path] of [
    ["GET", ""],
    ["DELETE", ""],
    ["GET", "/events"],
    ["POST", "/events"],
    ["GET", "/items"],
  ]) {
    expect(
      (await relay.refusal(`/v1/agents/sessions/sess_1${path}`, { method, token: SECRETS.OTHER_TOKEN }))
        .status,
    ).toBe(404);
  }
  expect((await relay.refusal("/v1/agents/sessions/sess_1", { body: creation() })).code).toBe(
    "unknown_route",
  );
  expect(provider.requests).toHaveLength(1);
});

test.each([
  [{ agent: { model: "m", tools: [{ type: "mcp", server_label: "crm" }] } }, "cannot ask"],
  [
    { agent: { model: "m", tools: [{ ...tool, transport: { type: "stdio", command: "sh" } }] } },
    "`transport`",
  ],
  [{ agent: { model: "big" } }, "`big`"],
  [{ agent: { model: "m", default_environment: {} } }, "`default_environment`"],
  [{ agent_id: "saved" }, "`agent_id`"],
  [{ vault_ids: ["v"] }, "`vault_ids`"],
  [{ environment: { type: "openai_hosted" } }, "`environment`"],
])("%j is refused by name", async (fields, named) => {
  expect((await relay.refusal("/v1/agents/sessions", { body: creation(fields) })).message).toContain(named);
  expect(provider.requests).toEqual([]);
});

test("a session whose server was withdrawn can be stopped, but not read", async () => {
  await relay.send("/v1/agents/sessions", { body: creation() });
  await setup(undefined, []);
  expect((await relay.refusal("/v1/agents/sessions/sess_1/items")).code).toBe("server_not_allowed");
  const body = { events: [{ type: "agent.session.input.cancel" }] };
  expect((await relay.send("/v1/agents/sessions/sess_1/events", { body })).status).toBe(202);
});

test("pins reach the session or its agent", async () => {
  const pinned = { environment: { type: "openai_hosted" }, vault_ids: ["v"] };
  await setup({ ...pinned, instructions: "Be brief.", max_output_tokens: 5 });
  await relay.send("/v1/agents/sessions", {
    body: creation({ agent: { model: "m", instructions: "Ramble." }, vault_ids: ["theirs"] }),
  });
  expect(provider.requests[0].body).toEqual({
    ...pinned,
    input: "one",
    agent: { model: "m", instructions: "Be brief." },
  });
});
