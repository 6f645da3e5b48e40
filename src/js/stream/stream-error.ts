import type { Snapshot } from "./types.js";

/** A stream that failed or ended early. `snapshot` keeps all that arrived, and the explained error. */
export class StreamError extends Error {
  override readonly name = "StreamError";
  readonly snapshot: Snapshot;

  constructor(snapshot: Snapshot, options?: ErrorOptions) {
    const { message = "The run was stopped before it ended.", hint } = snapshot.error ?? {};
    super(hint ? `${message}\n${hint}` : message, options);
    this.snapshot = snapshot;
  }
}
