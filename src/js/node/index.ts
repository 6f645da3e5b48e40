// `mcpwire/node`: a store in a file, for a relay that is not on Cloudflare.

import { describeError } from "../describe-error.js";
import { type Store, seal } from "../worker/store/opaque.js";
import { Database } from "./database.js";
import { SqliteStore } from "./sqlite-store.js";

export type { Store };

/** Opens the file, or makes it. Several processes on one machine may share it. */
export function sqliteStore(path: string): Store {
  // SQLite takes an empty name for a database that is gone at exit.
  if (typeof path !== "string" || path.trim() === "")
    throw new TypeError("`sqliteStore` needs a file's path.");
  try {
    const store = new SqliteStore(new Database(path));
    return seal((batch) => store.run(batch));
  } catch (cause) {
    throw new Error(`Cannot use ${path} as a store: ${describeError(cause)}`, { cause });
  }
}
