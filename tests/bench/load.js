// The relay under load, in a fresh workerd for each row. Every loop is bounded.

import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { readStream } from "mcpwire/stream";
import { frame, longStream, message, responseEvents, responseStream, sse } from "../support/events.js";
import { openStream, startFakeProvider } from "../support/fake-provider.js";
import { CLIENTS, startRelay } from "../support/relay.js";
import { megabytes, table } from "./measure.js";
import { isolateBytes } from "./workerd-stats.js";

const provider = await startFakeProvider();
const rows = [];
const many = (count, each) => Promise.all(Array.from({ length: count }, (_, index) => each(index)));

async function scenario(name, limits, work) {
  const relay = await startRelay({ inspectorPort: 0 });
  await relay.setup(
    { upstream: { target: "openai-responses", base_url: provider.url }, clients: CLIENTS, limits },
    { quiet: true },
  );
  const post = (input, fields) =>
    relay.send("/v1/responses", { body: { model: "m", stream: true, input, ...fields } });
  const wasm = async () => (await relay.state()).memory;
  provider.reset(() => responseStream([message("Warm")], { id: crypto.randomUUID() }));
  await many(64, async () => (await post("Hi")).text());
  const samples = [];
  const sample = async () => samples.push(await isolateBytes(relay.miniflare));
  const result = await work(post, wasm, sample);
  await sample();
  rows.push([name, result, megabytes(await wasm()), megabytes(Math.max(...samples))]);
  await relay.close();
}

await scenario("500 concurrent streams of 200 deltas", {}, async (post, _, sample) => {
  const wireOf = (tag) =>
    responseEvents([message(` ${tag}`.repeat(200), `msg_${tag}`)], { id: `resp_${tag}` });
  const allOpen = Promise.withResolvers();
  provider.reset(async ({ body }, response) => {
    const events = wireOf(body.input);
    openStream(response).write(sse(events.slice(0, 100)));
    if (provider.requests.length === 500) sleep(2000).then(sample).then(allOpen.resolve);
    await allOpen.promise;
    response.end(sse(events.slice(100)));
  });
  await many(500, async (index) =>
    assert.equal(await (await post(`s${index}`)).text(), sse(wireOf(`s${index}`))),
  );
  return "All open at once; every byte as sent";
});

await scenario("2,000 hang-ups", { keep_alive_ms: 50 }, async (post, wasm) => {
  let open = 0;
  const start = sse(longStream(100).slice(0, 50));
  provider.reset((_, response) => {
    open++;
    openStream(response)
      .on("close", () => open--)
      .write(start);
  });
  const hangUp = async (batches) => {
    for (let batch = 0; batch < batches; batch++) {
      await many(50, async () => {
        for await (const _ of readStream(await post("Hi"))) break;
      });
      for (let wait = 0; open > 0 && wait < 500; wait++) await sleep(10);
      assert.equal(open, 0, "every upstream connection closes");
    }
    return megabytes(await wasm());
  };
  return `wasm is ${await hangUp(4)} after 200 and ${await hangUp(36)} after 2,000`;
});

await scenario("1 MB bodies of tiny objects", {}, async (post) => {
  const tiny = Array(350_000).fill({});
  const replies = [
    await post(tiny),
    await post("Hi", { tools: [{ type: "function", name: "f", parameters: { anyOf: tiny } }] }),
  ];
  await Promise.all(replies.map((reply) => reply.text()));
  return `${replies[0].status} as input items, ${replies[1].status} as a schema`;
});

await scenario("Ten concurrent 4 MB images", {}, async (post, _, sample) => {
  provider.reset(() =>
    sleep(500)
      .then(sample)
      .then(() => responseStream([message("Seen")])),
  );
  const input = [
    {
      role: "user",
      content: [{ type: "input_image", image_url: `data:image/png;base64,${"A".repeat(4e6)}` }],
    },
  ];
  const statuses = await many(10, async () => {
    const reply = await post(input);
    await reply.text();
    return reply.status;
  });
  return Object.entries(Object.groupBy(statuses, String))
    .map(([status, all]) => `${all.length} × ${status}`)
    .join(", ");
});

await scenario("A reader that stops for 3 s, with 200 MB on offer", {}, async (post) => {
  const piece = Buffer.from(sse(longStream(300).slice(3, -4)));
  let sent = 0;
  provider.reset(async (_, response) => {
    for (openStream(response); sent < 200e6 && !response.destroyed; sent += piece.length)
      if (!response.write(piece)) await once(response, "drain");
  });
  const reply = await post("Hi");
  await sleep(3000);
  assert.ok(sent < 100e6);
  const result = `The upstream is held back at ${megabytes(sent)}, socket buffers included`;
  await reply.body.cancel();
  return result;
});

await scenario("An upstream that waits for each event to arrive", {}, async (post) => {
  const events = responseEvents([message("One at a time")]);
  let sendNext;
  provider.reset((_, response) => {
    sendNext = () => (events.length > 0 ? response.write(frame(events.shift())) : response.end());
    openStream(response);
    sendNext();
  });
  for await (const _ of readStream(await post("Hi"))) sendNext();
  return "Each arrives before the next is sent";
});

table("The relay under load", ["Load", "Result", "wasm memory", "JavaScript memory"], rows);
await provider.close();
