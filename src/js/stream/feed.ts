// Every kind of source behind one interface.

import type { Source } from "./types.js";

export type Chunk = { done?: boolean; value?: unknown };

export const DONE = { done: true, value: undefined } as const;

const ignore = () => {};

export class Feed {
  readonly status: number;
  readonly #next: () => Promise<Chunk>;
  readonly #stop: () => unknown;
  #deadline: { timer: ReturnType<typeof setTimeout>; passed: Promise<Chunk> } | undefined;

  constructor(source: Source) {
    if (typeof source !== "object" || source === null) throw notASource();
    // By shape, since polyfills and other realms have their own `Response`.
    const isResponse = "status" in source && "body" in source;
    if (isResponse && source.bodyUsed) throw new TypeError("This Response's body has already been read.");
    const body = isResponse ? (source.body ?? new Blob().stream()) : source;
    this.status = isResponse ? source.status : 200;
    if ("getReader" in body) {
      const reader = body.getReader();
      [this.#next, this.#stop] = [() => reader.read(), () => reader.cancel()];
    } else if (Symbol.asyncIterator in body) {
      const iterator = body[Symbol.asyncIterator]();
      [this.#next, this.#stop] = [() => iterator.next(), () => iterator.return?.()];
    } else {
      throw notASource();
    }
  }

  read(): Promise<Chunk> {
    return this.#deadline ? Promise.race([this.#next(), this.#deadline.passed]) : this.#next();
  }

  /** Gives the body this long to end: for ever if negative. At 0 it is cancelled, and false is returned. */
  waitAtMost(milliseconds: number): boolean {
    if (milliseconds <= 0) this.#clearDeadline();
    if (milliseconds === 0) this.cancel();
    if (milliseconds > 0 && !this.#deadline) {
      let pass: (chunk: Chunk) => void;
      const passed = new Promise<Chunk>((resolve) => {
        pass = resolve;
      });
      this.#deadline = { timer: setTimeout(() => pass(DONE), milliseconds), passed };
    }
    return milliseconds !== 0;
  }

  cancel(): void {
    this.#clearDeadline();
    Promise.resolve(this.#stop()).catch(ignore);
  }

  #clearDeadline(): void {
    if (this.#deadline) clearTimeout(this.#deadline.timer);
    this.#deadline = undefined;
  }
}

function notASource(): TypeError {
  return new TypeError("Expected a Response, a ReadableStream or an async iterable. Is an `await` missing?");
}

const encoder = new TextEncoder();

/** Encodes text chunks, any of which may end in the middle of a surrogate pair. */
export class ChunkEncoder {
  #half = "";

  encode(chunk: unknown): Uint8Array {
    if (chunk instanceof Uint8Array) return chunk;
    if (ArrayBuffer.isView(chunk)) return new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    if (typeof chunk !== "string") {
      throw new TypeError("A source must give bytes or text. With an SDK, pass it `.asResponse()`.");
    }
    const text = this.#half + chunk;
    const isSplit = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800;
    this.#half = isSplit ? text.slice(-1) : "";
    return encoder.encode(isSplit ? text.slice(0, -1) : text);
  }
}
