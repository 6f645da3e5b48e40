import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createParser } from "eventsource-parser";
import { readStream } from "mcpwire/stream";
import OpenAI from "openai";
import {
  asAscii,
  frame,
  longStream,
  manyCitations,
  manyItems,
  mcpCall,
  recordings,
  responseEvents,
  sse,
} from "../support/events.js";
import { ms, race, table, times, verdict } from "./measure.js";

const inPieces = (bytes, size) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
const byEvent = (bytes) =>
  String(bytes)
    .split(/(?<=\n\n)/)
    .map((event) => Buffer.from(event));

function body(chunks) {
  let next = 0;
  return new ReadableStream({
    pull: (controller) => (next < chunks.length ? controller.enqueue(chunks[next++]) : controller.close()),
  });
}

async function count(iterable) {
  let items = 0;
  for await (const _ of iterable) items++;
  return items;
}

let reply;
const openai = new OpenAI({
  apiKey: "none",
  fetch: async () => new Response(reply, { headers: { "content-type": "text/event-stream" } }),
});

const readers = {
  async bare(chunks) {
    const [reader, decoder] = [body(chunks).getReader(), new TextDecoder()];
    const parser = createParser({ onEvent: ({ data }) => data === "[DONE]" || JSON.parse(data) });
    for (let read = await reader.read(); !read.done; read = await reader.read())
      parser.feed(decoder.decode(read.value, { stream: true }));
  },
  openai(chunks) {
    reply = body(chunks);
    return openai.responses.stream({ model: "m", input: "Hi" }).finalResponse();
  },
  "final()": (chunks) => readStream(body(chunks)).final(),
  "text()": (chunks) => count(readStream(body(chunks)).text()),
  "every event": (chunks) => count(readStream(body(chunks))),
  "snapshots()": (chunks) => count(readStream(body(chunks)).snapshots()),
};

/** A target is the most time against the bare parser, and the least speed-up over openai. */
async function compare(title, streams, targets = {}) {
  const contenders = Object.entries(readers).map(([name, read]) => [
    name,
    async () => {
      for (const chunks of streams) await read(chunks);
    },
  ]);
  const took = await race(Object.fromEntries(contenders));
  const labels = { bare: "eventsource-parser + `JSON.parse`", openai: "openai `responses.stream()`" };
  const rows = Object.entries(took).map(([name, time]) => {
    const { most = Infinity, least = 0 } = targets[name] ?? {};
    const wanted = [most < Infinity && `≤ ${most}× bare`, least > 0 && `≥ ${least}× openai`]
      .filter(Boolean)
      .join(", ");
    const isMet = time / took.bare <= most && took.openai / time >= least;
    return [
      labels[name] ?? `mcpwire, ${name}`,
      ms(time),
      times(time / took.bare),
      times(took.openai / time),
      wanted && verdict(wanted, isMet),
    ];
  });
  table(title, ["Reader", "Time", "Time against bare", "Speed against openai", "Target"], rows);
}

const long = Buffer.from(sse(longStream(5000)));
assert.equal((await readers["final()"]([long])).text, (await readers.openai([long])).output_text);
const size = `${(long.length / 1e6).toFixed(2)} MB`;
await compare(`5,000 deltas (${size}) in 16 KiB chunks`, [inPieces(long, 16 << 10)], {
  "final()": { most: 0.35 },
  "text()": { most: 0.5 },
  "every event": { most: 1.5, least: 10 },
});
const withIds = longStream(5000).map((event) => ({ ...event, event_id: `evt_${randomUUID()}` }));
for (const [kind, wire] of [
  ["`\\u` escapes", asAscii(String(long))],
  ["a changing `event_id`", sse(withIds)],
]) {
  await compare(`The same with ${kind}`, [inPieces(Buffer.from(wire), 16 << 10)], {
    "final()": { most: 0.35 },
  });
}
await compare("5,000 deltas, one event a chunk", [byEvent(long)], {
  "final()": { least: 6 },
  "text()": { least: 6 },
  "every event": { least: 6 },
});

if (recordings) {
  const readable = [];
  for (const name of Object.keys(recordings.expected).filter((name) => !name.startsWith("anthropic"))) {
    await readers.openai([recordings.read(name)]).then(
      () => readable.push(recordings.read(name)),
      () => {},
    );
  }
  const title = `The ${readable.length} Responses recordings that openai reads without throwing`;
  await compare(
    `${title}, in 16 KiB chunks`,
    readable.map((bytes) => inPieces(bytes, 16 << 10)),
    { "final()": { most: 0.8 }, "text()": { most: 0.8 }, "every event": { most: 1.4 } },
  );
  await compare(`${title}, one event a chunk`, readable.map(byEvent));
} else {
  console.log("\nRecordings skipped: MCPWIRE_RECORDINGS is not set.");
}

const oneEvent = (length) =>
  inPieces(Buffer.from(frame(responseEvents([mcpCall({ output: "x".repeat(length) })]).at(-1))), 1024);
const tenfold = (events) =>
  [5000, 50_000].map((count) => inPieces(Buffer.from(sse(events(count))), 16 << 10));
const growth = [];
for (const [name, read, small, large] of [
  ["`final()`, 5,000 and 50,000 deltas", readers["final()"], ...tenfold(longStream)],
  ["`snapshots()`, 5,000 and 50,000 deltas", readers["snapshots()"], ...tenfold(longStream)],
  ["The same, with a call and a message every 50", readers["snapshots()"], ...tenfold(manyItems)],
  ["The same, with a citation every 50", readers["snapshots()"], ...tenfold(manyCitations)],
  ["One event of 2 MB and of 20 MB, in 1 KiB chunks", readers["final()"], oneEvent(2e6), oneEvent(20e6)],
]) {
  const took = await race({ small: () => read(small), large: () => read(large) }, { rounds: 11, warmUps: 3 });
  growth.push([name, ms(took.small), ms(took.large), times(took.large / took.small)]);
}
table("Growth at ten times the length", ["Stream", "Short", "Long", "Ratio"], growth);
