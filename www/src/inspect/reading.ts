// From a file or a paste to what a client would have made of it. Both take this one way.

import { readStream, type Snapshot, type StreamEvent } from "mcpwire/stream";
import { type Capture, readCapture } from "#dist/playground/core.js";

const MOST_BYTES = 64 << 20;

export interface Reading extends Omit<Capture, "body"> {
  snapshot: Snapshot;
  events: StreamEvent[];
}

/** Throws with the cause if it is no capture. */
export async function read(input: Blob): Promise<Reading> {
  if (input.size > MOST_BYTES) throw new Error(`It is larger than ${MOST_BYTES >> 20} MiB.`);
  const { body, ...capture } = readCapture(await input.text());
  // By shape, since a `Response` cannot have every status beside a body.
  const reply = { status: capture.status ?? 200, body: new Blob([body]).stream() } as Response;
  const [running, events] = [readStream(reply), [] as StreamEvent[]];
  try {
    for await (const event of running) events.push(event);
  } catch {
    // The snapshot says what went wrong.
  }
  return { ...capture, snapshot: running.snapshot(), events };
}
