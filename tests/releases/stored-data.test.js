// What a release stored is served by the current relay. Only requests and replies are looked at.

import { describe, expect, onTestFinished, test } from "vitest";
import { decision } from "../support/events.js";
import { deploy } from "./support/deployment.js";
import { releases } from "./support/releases.js";

const HOUR_MS = 60 * 60 * 1000;

async function upgrade(recorded, laterByMs = 60_000) {
  const relay = await deploy({ ...recorded, now: recorded.now + laterByMs });
  onTestFinished(relay.close);
  return relay;
}

/** The status of a reply once it has ended, with its code if it is a refusal. */
async function outcome(sending) {
  const reply = await sending;
  const text = await reply.text();
  return reply.ok ? reply.status : `${reply.status} ${JSON.parse(text).error.code}`;
}

const answer = ({ response_id, id }) => ({ previous_response_id: response_id, input: [decision(id)] });
const references = (items) => items.map(({ id }) => ({ type: "item_reference", id }));
const NOT_FOUND = expect.stringMatching(/^404 /);

describe.each(releases)("stored by $name", ({ name, read }) => {
  describe.each([
    ["tool-loop", ({ mcp }) => mcp.calls().map(({ params }) => params.arguments), () => ({ order: "B2" })],
    ["pass-through", ({ approved }) => approved, (open) => open.id],
  ])("%s", (name, callsOf, callFor) => {
    const recorded = read(`${name}.json`);
    const { first_output, last_answered_id, open, spent } = recorded.kept;

    test("the open approval runs exactly once", async () => {
      const relay = await upgrade(recorded);
      const racing = await Promise.all([1, 2, 3].map(() => outcome(relay.post(answer(open)))));
      expect(racing.sort()).toEqual([200, "400 approval_spent", "400 approval_spent"]);
      expect(await outcome(relay.post(answer(open)))).toBe("400 approval_spent");
      expect(callsOf(relay)).toEqual([callFor(open)]);
    });

    test("the spent approval runs nothing", async () => {
      const relay = await upgrade(recorded);
      expect(await outcome(relay.post(answer(spent)))).toBe("400 approval_spent");
      expect([...relay.mcp.calls(), ...relay.provider.requests]).toEqual([]);
    });

    test("the open approval still expires, and the conversation does not", async () => {
      const relay = await upgrade(recorded, 2 * HOUR_MS);
      await outcome(relay.post(answer(open)));
      expect(callsOf(relay)).toEqual([]);
      expect((await relay.respond({ previous_response_id: last_answered_id, input: "Hi" })).text).toBe(
        "Done.",
      );
    });

    test("another user finds none of it, and spends nothing", async () => {
      const relay = await upgrade(recorded);
      for (const request of [
        { previous_response_id: last_answered_id, input: "Hi" },
        { input: references(first_output) },
        { input: [decision(open.id)] },
      ])
        expect(await outcome(relay.post(request, "bob"))).toEqual(NOT_FOUND);
      expect(relay.provider.requests).toEqual([]);
      expect(await outcome(relay.post(answer(open)))).toBe(200);
    });
  });

  describe("the tool loop's conversation", () => {
    const recorded = read("tool-loop.json");
    const { first_output, last_answered_id } = recorded.kept;
    // Releases differ in what they kept of a result's structured content.
    const data = first_output.find(({ type }) => type === "mcp_call").output.replace("find ran for A1", "");
    const turn = (tool) => [
      `assistant: crm__${tool} {"order":"A1"}`,
      `tool: ${tool} ran for A1${data}`,
      "assistant: Done.",
    ];
    const line = ({ role, content, tool_calls: [call] = [] }) =>
      `${role}: ${call ? `${call.function.name} ${call.function.arguments}` : content}`;
    const next = { role: "user", content: "find C3" };

    test.each([
      [
        "previous_response_id",
        { previous_response_id: last_answered_id, input: [next] },
        ["user: find A1", ...turn("find"), "user: pay A1", ...turn("pay")],
      ],
      ["references to its items", { input: [...references(first_output), next] }, turn("find")],
    ])("goes on by %s, with its history and no new listing shown", async (_, request, history) => {
      const relay = await upgrade(recorded);
      expect(await relay.respond(request)).toMatchObject({
        text: "Done.",
        tool_lists: [],
        mcp_calls: [{ name: "find", status: "completed" }],
      });
      expect(relay.provider.requests[0].body.messages.map(line)).toEqual([...history, "user: find C3"]);
    });

    const path = (id) => `/v1/responses/${id}`;
    const get = async (relay, target) => (await relay.send(target)).json();
    const rowsOf = async (relay) => JSON.stringify(await relay.savedObjects());

    test("is read back with its input, and is listed unless it is of store version 1", async () => {
      const relay = await upgrade(recorded);
      const { status, output } = await get(relay, path(last_answered_id));
      expect([status, output.map(({ type }) => type)]).toEqual(["completed", ["mcp_call", "message"]]);
      const { data } = await get(relay, `${path(last_answered_id)}/input_items?order=asc`);
      expect(data.slice(1, 1 + first_output.length)).toEqual(first_output);
      const second = await relay.respond({ previous_response_id: last_answered_id, input: [next] });
      const third = await relay.respond({ previous_response_id: second.id, input: "Thanks" });
      expect(relay.provider.requests.at(-1).body.messages.map(line)).toContain("user: find A1");
      const listed = (await get(relay, "/v1/responses")).data.map(({ id }) => id);
      expect(listed.slice(0, 2)).toEqual([third.id, second.id]);
      expect(listed.includes(last_answered_id)).toBe(name !== "62ce434");
    });

    test("loses a deleted response's open approval, and later turns go on without it", async () => {
      const { open } = recorded.kept;
      const relay = await upgrade(recorded);
      const later = await relay.respond({ previous_response_id: last_answered_id, input: [next] });
      for (const id of [open.response_id, last_answered_id]) {
        expect(await outcome(relay.send(path(id), { method: "DELETE" }))).toBe(200);
        expect(await outcome(relay.send(path(id)))).toEqual(NOT_FOUND);
      }
      expect(await outcome(relay.post({ input: [decision(open.id)] }))).toEqual(NOT_FOUND);
      expect(await rowsOf(relay)).not.toContain("B2");
      await relay.respond({ previous_response_id: later.id, input: "Thanks" });
      const told = relay.provider.requests.at(-1).body.messages.map(line);
      expect(told).toContain("user: find C3");
      expect(told).not.toContain(turn("pay")[1]);
    });

    test("is in no row once its user has erased everything", async () => {
      const relay = await upgrade(recorded);
      await relay.send("/v1/responses?all=true", { method: "DELETE", user: "bob" });
      expect(await outcome(relay.send(path(last_answered_id)))).toBe(200);
      expect(await rowsOf(relay)).toContain("A1");
      expect(await outcome(relay.send("/v1/responses?all=true", { method: "DELETE" }))).toBe(200);
      expect(await rowsOf(relay)).not.toMatch(/A1|B2|version/);
    });
  });

  test("a provider's response, items and listing are still known, and a forged listing is not", async () => {
    const recorded = read("pass-through.json");
    const { first_output, last_answered_id } = recorded.kept;
    const relay = await upgrade(recorded);
    const forwarded = async (request) => {
      await relay.respond(request);
      return relay.provider.requests.at(-1).body;
    };
    for (const request of [
      { previous_response_id: last_answered_id, input: "Hi" },
      { input: references(first_output) },
      { input: first_output },
    ])
      expect(await forwarded(request)).toMatchObject(request);
    const [listing, ...rest] = first_output;
    const forged = { ...listing, tools: listing.tools.slice(1) };
    expect((await forwarded({ input: [forged, ...rest] })).input).toEqual(rest);
  });

  test("an Agents session is its owner's, and only its open approval can be answered, once", async () => {
    const recorded = read("agents.json");
    const { session_id, open, spent } = recorded.kept;
    const relay = await upgrade(recorded);
    const path = `/v1/agents/sessions/${session_id}`;
    const approval = ({ id }) => ({
      type: "agent.session.input.mcp_approval_request_result",
      request_id: id,
      response: { type: "mcp_tool_call", decision: "approve" },
    });
    const approve = (request, user) =>
      outcome(relay.send(`${path}/events`, { user, body: { events: [approval(request)] } }));

    expect(await outcome(relay.send(path, { user: "bob" }))).toEqual(NOT_FOUND);
    expect(await approve(open, "bob")).toEqual(NOT_FOUND);
    expect(await (await relay.send(path)).json()).toMatchObject({ id: session_id });
    expect(await approve(spent)).toBe("400 approval_spent");
    expect(await approve(open)).toBe(202);
    expect(await approve(open)).toBe("400 approval_spent");
    expect(relay.provider.requests.flatMap(({ body }) => body?.events ?? [])).toEqual([approval(open)]);
  });

  test("an MCP session goes on, for its owner alone", async () => {
    const recorded = read("mcp.json");
    const { session } = recorded.kept;
    const relay = await upgrade(recorded);
    const call = { name: "find", arguments: { order: "A1" } };
    expect(await outcome(relay.rpc("tools/call", call, { session, user: "bob" }))).toEqual(NOT_FOUND);
    expect(await (await relay.rpc("tools/call", call, { session })).text()).toContain("find ran for A1");
    expect(relay.mcp.calls()).toMatchObject([{ headers: { "mcp-session-id": session } }]);
  });
});
