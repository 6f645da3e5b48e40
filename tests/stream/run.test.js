import { followUp, readStream, run } from "mcpwire/stream";
import OpenAI from "openai";
import { afterAll, describe, expect, test, vi } from "vitest";
import { asks, called, finish, say, session, sessionEvent, turnEvent } from "../support/agents.ts";
import {
  approvalRequest,
  decision,
  mcpCall,
  message,
  responseEvents,
  responseStream,
  sse,
} from "../support/events.js";
import { fakeAgents } from "../support/fake-agents.js";
import { openStream, sendJson, startFakeProvider } from "../support/fake-provider.js";

const provider = await startFakeProvider();
afterAll(provider.close);

const tools = [
  { type: "mcp", server_label: "crm", server_url: "https://crm.example.com/mcp", authorization: "tok123" },
];
const request = { model: "m", input: "Pay", tools };
const first = [
  { id: "l", type: "mcp_list_tools", server_label: "crm", tools: [] },
  { id: "rs", type: "reasoning", encrypted_content: "x" },
  approvalRequest("a"),
];
const second = [mcpCall({ approval_request_id: "a" }), message("Paid")];
const snapshotOf = (wire) => readStream(new Response(wire)).final();
const user = (content) => ({ role: "user", content });

test("the relay's `connection_required` names its server, wherever it comes", async () => {
  const error = {
    message: "Connect.",
    type: "invalid_request_error",
    code: "connection_required",
    server_label: "crm",
  };
  const failed = { type: "response.failed", response: { id: "resp_1", status: "failed", output: [], error } };
  const expected = { kind: "mcp_credential", code: "connection_required" };
  for (const reply of [Response.json({ error }, { status: 403 }), new Response(sse([failed]))])
    await expect(readStream(reply).final()).rejects.toMatchObject({
      snapshot: { error: { ...expected, server_label: "crm" } },
    });
  const skipped = { ...first[0], error: "Connect. (connection_required)" };
  expect((await snapshotOf(responseStream([skipped]))).tool_lists).toMatchObject([
    { server_label: "crm", error: expected },
  ]);
});

describe("followUp", async () => {
  const asking = await snapshotOf(
    responseStream(first, { tools: [{ type: "mcp", server_url: "https://crm.example.com/<redacted>" }] }),
  );
  const decisions = [{ id: "a", approve: true }];

  test("a set of allowed tools stays, but is no longer required", () => {
    const tool_choice = { type: "allowed_tools", mode: "required", tools: [] };
    expect(followUp({ ...request, tool_choice }, asking, { decisions }).tool_choice).toEqual({
      ...tool_choice,
      mode: "auto",
    });
  });

  test("in each mode, with the caller's own tools", () => {
    expect(followUp({ ...request, tool_choice: "required" }, asking, { decisions })).toEqual({
      ...request,
      previous_response_id: "resp_1",
      input: [decision("a")],
    });
    expect(followUp({ ...request, store: false }, asking, { decisions }).input).toEqual([
      user("Pay"),
      ...first,
      decision("a"),
    ]);
    expect(
      followUp({ ...request, conversation: "c" }, asking, {
        decisions: [{ id: "a", approve: false, reason: "No" }],
        input: "Why?",
      }),
    ).toEqual({
      ...request,
      conversation: "c",
      input: [{ ...decision("a", false), reason: "No" }, user("Why?")],
    });
  });

  test("refuses to leave a request unanswered, or to answer one that was not made", () => {
    expect(() => followUp(request, asking, { input: "Hi" })).toThrow(/"a" has no decision/);
    expect(() =>
      followUp(request, asking, { decisions: [...decisions, { id: "b", approve: true }] }),
    ).toThrow(/"b" is not pending/);
    expect(() => followUp(request, asking, { decisions: [{ id: "a", approve: "no" }] })).toThrow(
      /true or false/,
    );
  });

  test("a call that names no request is replayed as the answer to one alone", async () => {
    const unnamed = mcpCall({ name: "pay", arguments: '{"sum":5}' });
    const output = [approvalRequest("a"), approvalRequest("b"), unnamed];
    const { input } = followUp(
      { ...request, store: false },
      { ...asking, output, pending_approvals: [] },
      { input: "More" },
    );
    expect(input.filter(({ type }) => type === "mcp_approval_response")).toEqual([
      decision("a", false),
      decision("b"),
    ]);
  });

  test("for Anthropic, adds the reply and the next message", async () => {
    const content = [{ type: "text", text: "Hi" }];
    const snapshot = await snapshotOf(JSON.stringify({ type: "message", content }));
    expect(followUp({ messages: [user("A")] }, snapshot, { input: "B" }).messages).toEqual([
      user("A"),
      { role: "assistant", content },
      user("B"),
    ]);
  });
});

describe("run on Responses", () => {
  const url = `${provider.url}/v1/responses`;
  const inTwoRounds = () =>
    provider.reset(() =>
      responseStream(provider.requests.length === 1 ? first : second, {
        id: `resp_${provider.requests.length}`,
      }),
    );

  test("asks, continues, and covers both requests in its snapshot", async () => {
    inTwoRounds();
    const stateless = { ...request, store: false };
    const statuses = [];
    const running = run(url, stateless, {
      headers: { Authorization: "Bearer key" },
      onApproval: async ({ name }) => name === "pay",
    });
    for await (const { status } of running.snapshots()) statuses.push(status);
    expect(statuses).toContain("needs_approval");
    const snapshot = await running.final();
    expect(snapshot).toMatchObject({
      id: "resp_2",
      status: "completed",
      text: "Paid",
      output: [...first, ...second],
      pending_approvals: [],
    });
    expect(snapshot.usage).toEqual({
      input_tokens: 6,
      output_tokens: 4,
      input_tokens_details: { cached_tokens: 2 },
    });
    expect(provider.requests[1]).toMatchObject({
      headers: { authorization: "Bearer key" },
      body: { stream: true, tools },
    });
    expect(followUp(stateless, snapshot, { input: "Thanks" }).input).toEqual([
      user("Pay"),
      ...first,
      decision("a"),
      ...second,
      user("Thanks"),
    ]);
  });

  test("with no onApproval, stops at needs_approval", async () => {
    inTwoRounds();
    expect((await run(url, request).final()).pending_approvals).toEqual([
      { id: "a", server_label: "crm", name: "pay", arguments: '{"sum":5}' },
    ]);
    expect(provider.requests).toHaveLength(1);
  });

  test("a decision that was refused with a 429 can be sent again, under no reused key", async () => {
    provider.reset((_, response) =>
      provider.requests.length === 1 ? responseStream(first) : sendJson(response, 429, {}),
    );
    const options = { headers: { "Idempotency-Key": "k" }, onApproval: () => true };
    const { snapshot } = await run(url, request, options)
      .final()
      .catch((error) => error);
    expect(followUp(request, snapshot, { decisions: [{ id: "a", approve: true }] }).input).toEqual([
      decision("a"),
    ]);
    const [own, next] = provider.requests.map(({ headers }) => headers["idempotency-key"]);
    expect([own, next === own]).toEqual(["k", false]);
  });

  test("each request for a relay has a key of its own, and one that names a server's URL has none", async () => {
    provider.reset(() => responseStream([]));
    const crm = { type: "mcp", server_label: "crm" };
    for (const tool of [crm, crm, { ...crm, server_url: "https://crm.example.com/mcp" }])
      await run(url, { ...request, tools: [tool] }).final();
    const [one, two, none] = provider.requests.map(({ headers }) => headers["idempotency-key"]);
    expect([one.length > 15, one === two, none]).toEqual([true, false, undefined]);
  });

  test("a URL or a header that the runtime refuses is not quoted", async () => {
    const error = await run(url.replace("//", "//me:s3cret@"), request)
      .final()
      .catch((thrown) => thrown);
    expect(error.message).toMatch(/credentials: \[redacted\]/);
    expect(() => run(url, request, { headers: { authorization: "s3\ncret" } })).toThrow(/^A header has/);
  });

  test("never retries, and keeps the request's secrets out of the error", async () => {
    provider.reset((_, response) => sendJson(response, 500, { error: { message: "tok123 broke it" } }));
    await expect(run(url, request).final()).rejects.toMatchObject({
      snapshot: { error: { message: "[redacted] broke it" } },
    });
    provider.reset((_, response) => response.destroy());
    await expect(run(url, request).final()).rejects.toMatchObject({
      snapshot: { status: "failed", error: { kind: "network" } },
    });
    expect(provider.requests).toHaveLength(1);
  });

  test.each(["before the reply", "mid-stream", "while a person decides"])(
    "abort %s rejects as fetch does",
    async (when) => {
      const controller = new AbortController();
      const abort = () => new Promise(() => controller.abort());
      const closed = vi.fn();
      provider.reset((_, response) => {
        response.on("close", closed);
        if (when === "before the reply") return abort();
        return when === "mid-stream"
          ? openStream(response).write(sse(responseEvents(second).slice(0, 6)))
          : responseStream(first);
      });
      const running = run(url, request, { signal: controller.signal, onApproval: abort });
      const reading = async () => {
        for await (const _ of running.text()) controller.abort();
      };
      await expect(reading()).rejects.toMatchObject({ name: "AbortError" });
      expect(running.snapshot().status).toBe("cancelled");
      await vi.waitFor(() => expect(closed).toHaveBeenCalled());
    },
  );
});

describe("Agents", () => {
  const sessions = `${provider.url}/v1/agents/sessions`;
  const creation = (input) => ({ agent: { model: "m" }, environment: { type: "none" }, input });
  const subagent = { subagent_id: "sub" };
  const answer = say("t", ["Hel", "lo"]);

  test("an approval that names no tool says what is asked", async () => {
    const asking = asks("t", "a");
    asking.session.required_actions[0].request.name = null;
    expect((await snapshotOf(sse([asking]))).pending_approvals).toMatchObject([
      { name: "", message: "May I?" },
    ]);
  });

  test.each([
    [
      "an early idle and repeated events",
      [sessionEvent("idle"), turnEvent("created", "t"), ...answer.flatMap((event) => [event, event])],
    ],
    [
      "a subagent that ends first",
      [
        turnEvent("created", "t"),
        turnEvent("created", "s", subagent),
        ...say("s", ["aside"]),
        turnEvent("failed", "s", subagent),
        ...answer,
      ],
    ],
    [
      "a subagent whose turn is named only in its items",
      [
        turnEvent("created", "t"),
        turnEvent("created", "s", subagent),
        ...say("s", ["aside"]).map((event) => ({ ...event, turn_id: null })),
        ...answer,
      ],
    ],
    [
      "commentary, a call and no deltas",
      [
        turnEvent("created", "t"),
        ...say("t", ["Looking"], "commentary"),
        called("t", "ok"),
        ...answer.filter(({ type }) => !type.endsWith("delta")),
      ],
    ],
  ])("with %s, it agrees with the official SDK's session helper", async (_, events) => {
    const wire = sse([...events, turnEvent("completed", "t"), sessionEvent("idle")]);
    provider.reset(({ method, url }, response) => {
      if (!url.includes("/events")) return session("idle");
      return void (method === "GET" ? openStream(response).write(wire) : response.writeHead(202).end());
    });
    const helper = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "key" }).beta.agents.sessions
      .stream("sess_1", { input: "Hi" })
      .withResultCollection();
    const ours = readStream(await fetch(`${sessions}/sess_1/events`));
    expect(await Array.fromAsync(ours)).toEqual(await Array.fromAsync(helper));
    expect(await ours.final()).toMatchObject({
      id: "t",
      session_id: "sess_1",
      status: "completed",
      text: "Hello",
    });
    expect((await helper.finalResult()).output_text).toBe("Hello");
  });

  test("each way for a turn to stop short", async () => {
    const ending = async (...events) =>
      snapshotOf(sse([turnEvent("created", "t"), ...events])).catch(({ snapshot }) => snapshot);
    expect(
      await ending(turnEvent("failed", "t", { error: { code: "server_error", message: "no" } })),
    ).toMatchObject({ status: "failed", error: { hint: expect.stringContaining("`required` MCP server") } });
    expect(await ending(sessionEvent("failed", { error: "gone" }))).toMatchObject({
      status: "failed",
      error: { message: "gone" },
    });
    expect((await ending(turnEvent("cancelled", "t"))).status).toBe("cancelled");
    expect((await ending(sessionEvent("idle"))).status).toBe("truncated");
    expect(
      (
        await ending({
          ...asks("t", "r"),
          session: session("requires_action", { required_actions: [{ type: "function_call" }] }),
        })
      ).status,
    ).toBe("needs_action");
    expect((await ending(...finish("t", "One"), turnEvent("created", "u"), ...finish("u", "Two"))).text).toBe(
      "One",
    );
  });

  test("run creates a session, answers an approval, and subscribes before each later post", async () => {
    provider.reset(fakeAgents());
    const opening = await run(sessions, creation("ask"), { onApproval: () => false }).final();
    expect(opening).toMatchObject({ status: "completed", text: "Decision: deny" });
    const next = await run(
      `${sessions}/sess_1/events`,
      followUp(creation("ask"), opening, { input: "more" }),
    ).final();
    expect(next).toMatchObject({
      id: "turn_2",
      text: "You said more",
      mcp_calls: [{ name: "find", arguments: '{"id":7}' }],
    });
    expect(provider.requests.map(({ method, headers }) => `${method} ${headers["openai-beta"]}`)).toEqual(
      ["POST", "GET", "POST", "GET", "POST"].map((method) => `${method} agents=v1`),
    );
  });

  test("an approval can be answered by a later run", async () => {
    provider.reset(fakeAgents());
    const waiting = await run(sessions, creation("ask")).final();
    const answers = followUp({}, waiting, {
      decisions: [{ id: waiting.pending_approvals[0].id, approve: true }],
    });
    expect(await run(`${sessions}/sess_1/events`, answers).final()).toMatchObject({
      status: "completed",
      text: "Decision: approve",
    });
  });

  test("the tail of an earlier turn is not the answer to a new message", async () => {
    const wire = sse([...finish("old", "Stale"), turnEvent("created", "new"), ...say("new", ["Fresh"])]);
    provider.reset(({ method }, response) => (method === "GET" ? wire : void response.writeHead(202).end()));
    const running = run(`${sessions}/sess_1/events`, {
      events: [{ type: "agent.session.input.message", input: [] }],
    });
    await expect(running.final()).rejects.toMatchObject({ snapshot: { status: "truncated", text: "Fresh" } });
  });

  test("abort posts a cancel", async () => {
    provider.reset(fakeAgents());
    const controller = new AbortController();
    const reading = async () => {
      for await (const _ of run(sessions, creation("hang"), { signal: controller.signal }))
        controller.abort();
    };
    await expect(reading()).rejects.toMatchObject({ name: "AbortError" });
    await vi.waitFor(() =>
      expect(provider.requests.at(-1).body).toEqual({ events: [{ type: "agent.session.input.cancel" }] }),
    );
  });
});
