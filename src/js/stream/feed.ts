// Every kind of source behind one interface.

import type { Source } from "./types.js";

export interface Feed {
  readonly status: number;
  read(): Promise<{ done?: boolean; value?: Uint8Array | string }>;
  cancel(): void;
}

const ignore = () => {};

export function open(source: Source): Feed {
  // By shape, since polyfills and other realms have their own `Response`.
  if (typeof source !== "object" || source === null) throw notASource();
  if (!("status" in source && "body" in source)) return openBody(source, 200);
  if (source.bodyUsed) throw new TypeError("This Response's body has already been read.");
  return openBody(source.body ?? new Blob().stream(), source.status);
}

function openBody(body: Exclude<Source, Response>, status: number): Feed {
  if ("getReader" in body) {
    const reader = body.getReader();
    return { status, read: () => reader.read(), cancel: () => void reader.cancel().catch(ignore) };
  }
  if (!(Symbol.asyncIterator in body)) throw notASource();
  const iterator = body[Symbol.asyncIterator]();
  return { status, read: () => iterator.next(), cancel: () => void Promise.resolve(iterator.return?.()).catch(ignore) };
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
