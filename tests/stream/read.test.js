import { readFileSync } from "node:fs";
import { readStream, StreamError } from "mcpwire/stream";
import { describe, expect, test } from "vitest";
import { initSync } from "../../dist/generated/stream.js";
import {
  asAscii,
  chunked,
  frame,
  longStream,
  manyCitations,
  manyItems,
  mcpCall,
  message,
  recordings,
  responseEvents,
  responseStream,
  sse,
  summary,
} from "../support/events.js";

const settle = (run) =>
  run.final().catch((error) => (error instanceof StreamError ? error.snapshot : Promise.reject(error)));
const read = (wire, limits) => settle(readStream(chunked(wire, 1 << 16), limits));
const hello = responseEvents([message("Hello there")]);

/** What an iterator gives before it ends or throws a `StreamError`. */
async function collect(iterable) {
  const items = [];
  try {
    for await (const item of iterable) items.push(item);
  } catch (error) {
    if (!(error instanceof StreamError)) throw error;
  }
  return items;
}

async function expectResult(wire, expected) {
  for (const size of [1, 977, 1 << 30])
    expect(summary(await settle(readStream(chunked(wire, size))))).toEqual(expected);
  expect((await collect(readStream(chunked(wire, 977)).text())).join("")).toBe(expected.text);
  // The shared, patched snapshots must equal whole ones at every step.
  const run = readStream(chunked(wire, 977));
  const steps = run.snapshots()[Symbol.asyncIterator]();
  for (
    let step = await steps.next().catch(() => ({ done: true }));
    !step.done;
    step = await steps.next().catch(() => ({ done: true }))
  ) {
    expect(JSON.stringify(step.value)).toBe(JSON.stringify(run.snapshot()));
  }
}

test.each(JSON.parse(readFileSync("tests/cases/streams.json")).cases)(
  "case: $name",
  async ({ wire, expect: expected, error_mentions }) => {
    await expectResult(wire, expected);
    if (error_mentions) expect((await read(wire)).error.message).toContain(error_mentions);
  },
);

describe.skipIf(!recordings)("recordings (set MCPWIRE_RECORDINGS)", () => {
  test.each(Object.keys(recordings?.expected ?? { none: 0 }))("%s", async (name) => {
    const wire = recordings.read(name);
    await expectResult(wire, recordings.expected[name]);
    const sent = [...String(wire).matchAll(/^data: ?(\{.*)$/gm)].map(([, data]) => JSON.parse(data));
    expect(await collect(readStream(new Response(wire)))).toEqual(sent);
  });
});

describe("what real streams do", () => {
  const listing = (label) => ({
    id: label,
    type: "mcp_list_tools",
    server_label: label,
    tools: [{ name: "find" }],
  });
  const events = responseEvents([listing("a"), mcpCall(), message("Hello there")]);
  const terminal = (output) => ({ type: "response.completed", response: { output } });
  const rotate = (event) =>
    JSON.parse(JSON.stringify(event).replace(/"(id|item_id)":"/g, `$&${event.sequence_number}`));

  test.each([
    ["ids change on every event", events.map(rotate)],
    ["no item is ever closed", events.filter(({ type }) => !type.endsWith(".done"))],
    ["only the terminal event comes", events.slice(-1)],
    ["the terminal output is partial", [...events.slice(0, -1), terminal([mcpCall()])]],
    ["the message is closed empty", [...events.slice(0, -2), terminal([{ ...message(""), content: [] }])]],
    ["no event has an index", events.map(({ output_index: _, ...event }) => event)],
    [
      "a done event is repeated",
      events.flatMap((event) => (event.type.endsWith(".done") ? [event, event] : [event])),
    ],
    ["the response starts again", [...responseEvents([listing("a"), mcpCall()]).slice(0, -1), ...hello]],
    ["a finished response is followed by another", [...responseEvents([listing("a"), mcpCall()]), ...hello]],
    [
      "parts are counted from one",
      events.map((event) => ("content_index" in event ? { ...event, content_index: 1 } : event)),
    ],
  ])("%s", async (_, stream) => {
    await expectResult(sse(stream), {
      status: "completed",
      text: "Hello there",
      tool_lists: [["a", 1]],
      mcp_calls: [["crm", "find", {}, false]],
      pending_approvals: [],
    });
  });

  test("an emoji is split between deltas, or between text chunks", async () => {
    const deltas = ["a\ud83d", "\ude00b\\ud83d"].map((delta) => ({
      type: "response.output_text.delta",
      delta,
    }));
    expect((await read(sse([...deltas, terminal([])]))).text).toBe("a😀b\\ud83d");
    const units = ReadableStream.from(responseStream([message("😀")]).split(""));
    expect((await readStream(units).final()).text).toBe("😀");
  });

  test.each([
    ["broke", "tool", "broke"],
    [{ type: "mcp_tool_execution_error", content: [{ type: "text", text: "no row" }] }, "tool", "no row"],
    [[{ type: "text", text: "no row" }], "tool", "no row"],
    [{ type: "mcp_tool_execution_error", content: [] }, "tool", ""],
    [{ type: "mcp_protocol_error", code: -32602, message: "bad" }, "mcp_server", "bad"],
    [{ type: "http_error", code: "401", message: "no" }, "mcp_credential", "no"],
  ])("a call fails with %j, and the run does not", async (error, kind, said) => {
    const snapshot = await readStream(
      chunked(responseStream([mcpCall({ error, output: null })]), 99),
    ).final();
    expect(snapshot.mcp_calls).toMatchObject([
      { status: "failed", error: { kind, message: said, raw: error } },
    ]);
  });

  describe.each([[[]], [{}], [""], [" "], [false], [0], [[null]], [{ code: 0, message: "", data: {} }]])(
    "an error of %j",
    (error) => {
      const items = [{ ...listing("a"), error }, mcpCall({ error })];

      test("fails no listing, call or response, streamed or not", async () => {
        const stream = responseEvents(items, { error });
        for (const wire of [
          sse(stream.toSpliced(1, 0, { type: "", error })),
          JSON.stringify(stream.at(-1).response),
        ]) {
          expect(await read(wire)).toMatchObject({
            status: "completed",
            error: null,
            tool_lists: [{ error: null }],
            mcp_calls: [{ status: "completed", output: "ok", error: null }],
          });
        }
      });

      test("hides no failure that an event reports, nor its reason", async () => {
        const failures = [
          { type: "response.mcp_list_tools.failed", output_index: 0 },
          { type: "response.mcp_call.failed", output_index: 1 },
        ];
        const stream = responseEvents(items).toSpliced(-1, 0, ...failures);
        expect(await read(sse(stream))).toMatchObject({
          tool_lists: [{ error: { message: "It failed, with no reason given." } }],
          mcp_calls: [{ status: "failed", error: { message: "ok" } }],
        });
        for (const [event, message] of [
          [{ type: "response.failed", response: { error } }, "The provider gave no reason."],
          [{ type: "response.error", error, message: "Too slow" }, "Too slow"],
          [{ type: "error", error, message: "Too slow" }, "Too slow"],
        ])
          expect(await read(sse([event]))).toMatchObject({ status: "failed", error: { message } });
      });
    },
  );

  test.each(["mcp_call_arguments.", "mcp_call.arguments.", "mcp_call.arguments_"])(
    "arguments arrive as %sdelta, and as its done event",
    async (name) => {
      const opening = responseEvents([mcpCall({ arguments: "" })]).slice(0, 2);
      const event = (stage, fields) => ({ type: `response.${name}${stage}`, output_index: 0, ...fields });
      const deltas = ['{"id"', ":", "7"].map((delta) => event("delta", { delta }));
      const argumentsAfter = async (...events) =>
        (await read(sse([...opening, ...events]))).mcp_calls[0].arguments;
      expect(await argumentsAfter(...deltas)).toBe('{"id":7');
      expect(await argumentsAfter(...deltas, event("done", { arguments: '{"id":7}' }))).toBe('{"id":7}');
    },
  );

  test("a call is closed without its arguments, its output or its failure", async () => {
    const item = mcpCall({ arguments: undefined, output: undefined });
    const at = { output_index: 0, item_id: item.id };
    const streamed = [
      { type: "response.mcp_call_arguments.delta", ...at, delta: "{}" },
      { type: "response.mcp_call_output.delta", ...at, delta: "No row" },
      { type: "response.mcp_call.failed", ...at },
    ];
    expect((await read(sse(responseEvents([item]).toSpliced(2, 0, ...streamed)))).mcp_calls).toMatchObject([
      { arguments: "{}", status: "failed", error: { message: "No row" } },
    ]);
  });

  test("Anthropic's compaction keeps its encrypted part", async () => {
    const delta = { type: "compaction_delta", content: "Summary", encrypted_content: "opaque" };
    const events = [{ type: "content_block_delta", index: 0, delta }, { type: "message_stop" }];
    expect((await read(sse(events))).output).toEqual([{ ...delta, type: "compaction" }]);
  });

  test("nothing after an error makes a success", async () => {
    expect((await read(sse([{ type: "error", message: "no" }, ...hello]))).status).toBe("failed");
    expect((await read(`${sse(hello.slice(0, -1))}data: [DONE]\n\n`)).status).toBe("truncated");
  });
});

test("Anthropic: results are joined to calls, and a dropped block is gone", async () => {
  const block = (index, content_block, deltas = [], stop = {}) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index, ...stop },
  ];
  const use = (id) => ({ type: "mcp_tool_use", id, server_name: "crm", name: "find", input: {} });
  const json = (...parts) => parts.map((partial_json) => ({ type: "input_json_delta", partial_json }));
  const wire = sse([
    {
      type: "message_start",
      message: { id: "m", content: [], usage: { input_tokens: 4, output_tokens: 1 } },
    },
    ...block(0, use("a"), json('{"q"', ":1}")),
    ...block(1, {
      type: "mcp_tool_result",
      tool_use_id: "a",
      is_error: true,
      content: [{ type: "text", text: "no row" }],
    }),
    ...block(2, use("b"), json('{"q'), { incomplete: true }),
    ...block(3, use("c"), json("")),
    ...block(4, { type: "text", text: "" }, [{ type: "text_delta", text: "Hi" }]),
    { type: "message_delta", delta: { stop_reason: "pause_turn" }, usage: { output_tokens: 9 } },
    { type: "message_stop" },
  ]);
  await expectResult(wire, {
    status: "incomplete",
    text: "Hi",
    tool_lists: [],
    mcp_calls: [
      ["crm", "find", { q: 1 }, true],
      ["crm", "find", {}, false],
    ],
    pending_approvals: [],
  });
  expect((await read(wire)).usage).toEqual({ input_tokens: 4, output_tokens: 9 });
});

test("Anthropic: a cut second message, an unfinished input and a deep one are no success", async () => {
  const [start, stop] = [{ type: "message_start", message: {} }, { type: "message_stop" }];
  const input = (partial_json) => [
    { type: "content_block_start", index: 0, content_block: { type: "mcp_tool_use" } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json } },
  ];
  expect((await read(sse([start, stop, start]))).status).toBe("truncated");
  expect((await read(sse([start, ...input('{"a":'), stop]))).status).toBe("incomplete");
  expect(
    (await read(sse([start, ...input("[".repeat(999)), { type: "content_block_stop", index: 0 }, stop])))
      .error.kind,
  ).toBe("limit");
});

test("snapshots follow a call's arguments, and a final text that differs is a warning", async () => {
  const deltas = [...'{"q":"a long question"}'.padEnd(200)].map((delta) => ({
    type: "response.mcp_call_arguments.delta",
    output_index: 0,
    delta,
  }));
  const revised = [
    { type: "response.output_text.delta", output_index: 1, delta: "Draft" },
    { type: "response.output_text.done", output_index: 1, text: "Final" },
  ];
  const wire = sse([
    ...responseEvents([mcpCall({ arguments: "" })]).slice(0, 2),
    ...deltas,
    ...revised,
    { type: "response.completed" },
  ]);
  const run = readStream(chunked(wire, 300));
  for await (const snapshot of run.snapshots()) expect(snapshot).toEqual(run.snapshot());
  expect(run.snapshot()).toMatchObject({
    text: "Final",
    warnings: expect.arrayContaining([expect.stringContaining("differs")]),
  });
});

describe("snapshots stay whole", () => {
  const block = (index, content_block) => ({ type: "content_block_start", index, content_block });
  const call = (index) => block(index, { type: "mcp_tool_use", id: "c" });
  const result = (index) => block(index, { type: "mcp_tool_result", tool_use_id: "c", content: "x" });
  const turn = (type, fields) => ({ type: `agent.session.turn.${type}`, session_id: "s", ...fields });
  const stop = { type: "message_stop" };

  test.each([
    ["a result before its call", [result(0), call(1), stop]],
    ["a call that is repeated", [call(0), call(1), result(2), call(3), stop]],
    [
      "a result that is withdrawn",
      [call(0), result(1), { type: "content_block_stop", index: 1, incomplete: true }, stop],
    ],
    ...[
      ["function_call", "mcp_call"],
      ["mcp_call", "function_call"],
    ].map(([type, other]) => [
      `the deltas of a ${other} for a ${type}`,
      [
        turn("created", { turn: { id: "t" } }),
        turn("item.added", { item: { type, id: "c" } }),
        ...[..."ab"].map((delta) => turn(`${other}_arguments.delta`, { item_id: "c", delta })),
        turn("completed", { turn: { id: "t" } }),
      ],
    ]),
  ])("with %s", async (_, events) => {
    const run = readStream(ReadableStream.from(events.map((event) => sse([event]))));
    for await (const snapshot of run.snapshots()) expect(snapshot).toEqual(run.snapshot());
    expect(run.snapshot().status).toBe("completed");
  });

  const failure = (index) =>
    block(index, { type: "mcp_tool_result", tool_use_id: "c", is_error: true, content: "no" });
  test.each([
    ["after a failure", [call(0), failure(1), call(2), result(3)], ["failed", "completed"]],
    ["before either result", [call(0), call(1), result(2), failure(3)], ["completed", "failed"]],
    ["with one result", [call(0), call(1), result(2)], ["completed", "in_progress"]],
  ])("and a result answers one call when an id is used again %s", async (_, events, statuses) => {
    const run = readStream(ReadableStream.from([...events, stop].map((event) => sse([event]))));
    for await (const snapshot of run.snapshots()) expect(snapshot).toEqual(run.snapshot());
    expect(run.snapshot().mcp_calls.map(({ status }) => status)).toEqual(statuses);
  });
});

test.each([
  ["items", manyItems(500)],
  ["citations", manyCitations(500)],
  [
    "two messages that take turns",
    [0, 1, 0, 1, 0]
      .map((output_index) => ({
        type: "response.output_text.delta",
        output_index,
        delta: `<${output_index}>`,
      }))
      .concat({ type: "response.completed" }),
  ],
])("with many %s, each snapshot is the whole one, and shares what has not changed", async (_, events) => {
  for (const size of [150, 5000]) {
    const run = readStream(chunked(sse(events), size));
    let last;
    for await (const snapshot of run.snapshots()) {
      expect(JSON.stringify(snapshot)).toBe(JSON.stringify(run.snapshot()));
      for (const list of ["output", "mcp_calls"]) {
        const copied = (old, index) =>
          old !== snapshot[list][index] && JSON.stringify(old) === JSON.stringify(snapshot[list][index]);
        expect(last?.[list].filter(copied) ?? []).toEqual([]);
      }
      last = snapshot;
    }
  }
});

test("deltas with escapes or ids read as plain ones do, and only a session's repeats are dropped", async () => {
  const deltas = ["é", "😀", "\ud83d", "\ude00", "\b\f", "\\ud83d", "end"];
  const events = (type, ids) =>
    deltas.map((delta, index) => ({ type, event_id: ids[index], item_id: "m", delta }));
  const ids = ["a", "b", "c", "d", "e", "b", "g"];
  const textOf = async (type) => (await read(asAscii(sse(events(type, ids))))).text;
  expect(await textOf("response.output_text.delta")).toBe(deltas.join(""));
  expect(await textOf("agent.session.turn.output_text.delta")).toBe(deltas.toSpliced(5, 1).join(""));
});

describe("HTTP replies", () => {
  const listing = (status) => ({
    type: "external_connector_error",
    message: `Error retrieving tool list from MCP server: 'crm'. Http status code: ${status} (x)`,
  });

  test.each([
    [403, "origin_not_allowed", "request"],
    [403, "no_credentials", "mcp_credential"],
    [500, "relay_misconfigured", "provider"],
  ])("the relay's %d %s gets no hint about keys or tools that ran", async (status, code, kind) => {
    const error = { code, message: "x" };
    const { snapshot } = await readStream(Response.json({ error }, { status }))
      .final()
      .catch((thrown) => thrown);
    expect(snapshot.error).toEqual({ kind, message: "x", raw: error });
  });

  test("an optional server's failed listing is explained as a 424 is", async () => {
    const item = { id: "l", type: "mcp_list_tools", server_label: "crm", error: listing(404).message };
    const { tool_lists } = await readStream(Response.json({ output: [item] })).final();
    expect(tool_lists[0].error).toMatchObject({ kind: "mcp_server", hint: expect.stringContaining("path") });
  });

  test("a Chat Completions stream is named as such", async () => {
    const wire = 'data: {"choices":[{"delta":{"content":"Hi"}}]}\n\ndata: [DONE]\n\n';
    await expect(readStream(new Response(wire)).final()).rejects.toThrow("Chat Completions");
  });

  test.each([
    [424, { error: listing(401) }, "mcp_credential", /'crm'.*401/],
    [424, { error: listing(424) }, "mcp_server", /'crm'.*public/],
    [401, { error: { type: "invalid_request_error", message: "Incorrect key" } }, "api_key", /API key/],
    [429, { error: { code: "insufficient_quota", message: "x" } }, "quota", /billing/],
    [424, { error: listing(500) }, "mcp_server", /'crm' answered 500/],
    [400, { error: { message: "Your credit balance is too low" } }, "quota", /billing/],
    [500, { error: { message: "The function get_billing_info broke" } }, "provider", /provider/],
    [
      400,
      { error: { message: "Authentication error while communicating with MCP server." } },
      "mcp_credential",
      /token/,
    ],
    [429, "slow down", "rate_limit", /Wait/],
    [
      400,
      {
        type: "error",
        error: {
          type: "invalid_request_error",
          message: "Connection error while communicating with MCP server.",
        },
      },
      "mcp_server",
      /probe/,
    ],
    [400, { error: { message: "These do not have an approval: a" } }, "request", /followUp/],
    [502, "<html>Bad gateway</html>", "provider", /provider/],
  ])("%d %j", async (status, body, kind, hint) => {
    const run = readStream(new Response(typeof body === "string" ? body : JSON.stringify(body), { status }));
    await expect(run.final()).rejects.toMatchObject({
      name: "StreamError",
      snapshot: { status: "failed", error: { kind, hint: expect.stringMatching(hint) } },
    });
  });

  test("a JSON reply reads as a finished one, unless it is cut or still running", async () => {
    const { response } = hello.at(-1);
    expect(await collect(readStream(Response.json(response)).text())).toEqual(["Hello there"]);
    expect(
      (await read(JSON.stringify({ type: "message", content: [{ type: "text", text: "Hi" }] }))).text,
    ).toBe("Hi");
    expect((await read(JSON.stringify(response).slice(0, -1))).status).toBe("truncated");
    expect((await read(JSON.stringify({ ...response, status: "queued" }))).status).toBe("truncated");
  });
});

describe("a run", () => {
  function held(events, then) {
    const source = { cancelled: false };
    const pending = events.map(frame);
    source.stream = new ReadableStream({
      pull: (controller) =>
        pending.length > 0 ? controller.enqueue(Buffer.from(pending.shift())) : then?.(controller),
      cancel() {
        source.cancelled = true;
      },
    });
    return source;
  }

  test("has one iterator, which can share the run with final()", async () => {
    const run = readStream(held(hello, (controller) => controller.close()).stream);
    const [snapshot, events] = await Promise.all([run.final(), collect(run)]);
    expect([snapshot.text, events]).toEqual(["Hello there", hello]);
    expect(() => run.text()).toThrow(/one iterator/);
  });

  test("left early, cancels its source and keeps its snapshot", async () => {
    const source = held(hello.slice(0, 4));
    const run = readStream(source.stream);
    for await (const _ of run.text()) break;
    expect([source.cancelled, run.snapshot()]).toMatchObject([true, { status: "cancelled", text: "Hello" }]);
    await expect(run.final()).rejects.toThrow(StreamError);
  });

  test("ends even if the server holds the stream open after its last event", async () => {
    const source = held(hello);
    expect([(await readStream(source.stream).final()).status, source.cancelled]).toEqual(["completed", true]);
  });

  test("broken by the network, gives what arrived and then throws", async () => {
    const cause = new Error("reset");
    const run = readStream(
      (async function* () {
        yield sse(hello.slice(0, 4));
        throw cause;
      })(),
    );
    expect(await collect(run.text())).toEqual(["Hello"]);
    await expect(run.final()).rejects.toMatchObject({
      cause,
      snapshot: { status: "truncated", error: { kind: "network" } },
    });
  });

  test("names a wrong source or limit", async () => {
    expect(() => readStream(Promise.resolve())).toThrow(/await/);
    await expect(readStream(ReadableStream.from(hello)).final()).rejects.toThrow(/asResponse/);
    expect(() => readStream(new Response(""), { max_bytes: 1 })).toThrow(/max_bytes/);
  });
});

describe("growth", () => {
  const delta = (fields) => frame({ type: "response.output_text.delta", delta: "a", ...fields });

  test("wasm memory stays flat over 10,000 runs, finished, left or never read", async () => {
    const wire = Buffer.from(sse(longStream(20)));
    const runMany = async (count) => {
      for (let index = 0; index < count; index++) {
        const run = readStream(chunked(wire, 1024));
        if (index % 3 === 0) await run.final();
        if (index % 3 === 1) for await (const _ of run) break;
      }
      return initSync().memory.buffer.byteLength;
    };
    expect(await runMany(100)).toBe(await runMany(10_000));
  });

  test.each(
    [
      ["max_items", delta({ output_index: 4e9 })],
      ["max_items", delta({ content_index: 1e30 })],
      ["max_depth", `data: {"a":${"[".repeat(1e6)}${"]".repeat(1e6)}}\n\n`],
      ["max_event_bytes", `data: ${"a".repeat(5000)}`, { max_event_bytes: 4096 }],
      ["max_total_bytes", delta().repeat(100), { max_total_bytes: 1000 }],
    ].map(([limit, wire, limits]) => ({ limit, wire, limits })),
  )("past $limit is a StreamError that names it", async ({ limit, wire, limits }) => {
    expect((await read(wire, limits)).error).toMatchObject({
      kind: "limit",
      message: expect.stringContaining(limit),
    });
  });

  test("a 20 MB event arrives whole in 1 KiB chunks", async () => {
    const snapshot = await readStream(
      chunked(frame(responseEvents([mcpCall({ output: "x".repeat(20e6) })]).at(-1)), 1024),
    ).final();
    expect(snapshot.mcp_calls[0].output).toHaveLength(20e6);
  });
});
