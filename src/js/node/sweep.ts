// Frees the space of expired rows, which reads ignore. It works in small steps, since each blocks the
// process and holds the file's write lock.

import { setTimeout as sleep } from "node:timers/promises";
import { type Database, isBusy } from "./database.js";

const STEP_ROWS = 500;
const STEP_BYTES = 1 << 20;
/** Long enough for another process to take the lock. */
const PAUSE_MS = 25;

type Place = { rowid: number; expires_at: number; bytes: number };

export async function sweep(database: Database): Promise<void> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    await sleep(PAUSE_MS, undefined, { ref: false });
    try {
      after = step(database, after);
    } catch (error) {
      // The next sweep takes what is left.
      if (!isBusy(error)) return;
    }
  }
}

/** Returns the last row that it looked at, or nothing at the end of the table. */
function step(database: Database, after: number): number | undefined {
  const now = Date.now();
  const rows = database.query(
    "SELECT rowid, expires_at, length(bytes) AS bytes FROM entries WHERE rowid > ? ORDER BY rowid LIMIT ?",
    after,
    STEP_ROWS,
  ) as Place[];
  let bytes = 0;
  let last: number | undefined;
  for (const row of rows) {
    last = row.rowid;
    if (row.expires_at <= now) bytes += row.bytes;
    if (bytes >= STEP_BYTES) break;
  }
  if (bytes > 0)
    database.query(
      "DELETE FROM entries WHERE rowid > ? AND rowid <= ? AND expires_at <= ?",
      after,
      last,
      now,
    );
  return last;
}
