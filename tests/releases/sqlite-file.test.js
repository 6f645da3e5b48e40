// What a release kept in an SQLite file is served by the current relay.

import { existsSync } from "node:fs";
import { sqliteStore } from "mcpwire/node";
import { readStream } from "mcpwire/stream";
import { createRelay } from "mcpwire/worker";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { decision } from "../support/events.js";
import { deployOnNode } from "./support/node-deployment.js";
import { releases } from "./support/releases.js";

describe.each(releases.filter(({ path }) => existsSync(path("sqlite.json"))))("kept by $name", ({ read }) => {
  const recorded = read("sqlite.json");
  const { background, open, interrupted } = recorded.kept;
  const json = async (sending) => (await sending).json();

  async function upgrade() {
    vi.useFakeTimers({ toFake: ["Date"], now: recorded.now + 20_000, shouldAdvanceTime: true });
    const relay = await deployOnNode({ createRelay, sqliteStore }, recorded);
    onTestFinished(() => relay.close().finally(vi.useRealTimers));
    return relay;
  }

  test("a connection is still its user's alone, and its open approval runs once", async () => {
    const relay = await upgrade();
    const answer = { previous_response_id: open.response_id, input: [decision(open.id)] };
    expect((await json(relay.post({ input: "Hi" }, { user: "bob" }))).error.code).toBe("connection_required");
    expect((await json(relay.post(answer))).output[0]).toMatchObject({ name: "pay", status: "completed" });
    expect((await json(relay.post(answer))).error.code).toBe("approval_spent");
    expect(relay.mcp.calls()).toHaveLength(1);
  });

  test("a background response gives the same events again", async () => {
    const relay = await upgrade();
    const replayed = await relay.send(`/v1/responses/${background.id}?stream=true`);
    expect(await Array.fromAsync(readStream(replayed))).toEqual(background.events);
  });

  test("a response whose host stopped in a call has failed, and the call is not sent again", async () => {
    const relay = await upgrade();
    const { status, output } = await json(relay.send(`/v1/responses/${interrupted}`));
    expect([status, output.at(-1)]).toMatchObject(["failed", { type: "mcp_call", status: "incomplete" }]);
    expect((await json(relay.post({ previous_response_id: interrupted, input: "Hi" }))).status).toBe(
      "completed",
    );
    expect(relay.mcp.calls()).toEqual([]);
  });

  test("a budget that was used up still is", async () => {
    const relay = await upgrade();
    const status = async (user) =>
      (await relay.post({ input: "Hi", tools: [] }, { client: "trial", user })).status;
    expect([await status("ann"), await status("bob")]).toEqual([429, 200]);
  });
});
