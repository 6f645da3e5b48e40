// The store that `serve` keeps its state in.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describeError } from "../describe-error.js";
import { sqliteStore } from "../node/index.js";
import { memoryStore } from "../worker/store/in-memory.js";
import type { Store } from "../worker/store/opaque.js";
import { Misuse } from "./command.js";
import { printable } from "./io.js";

export function namedStore(name: string): Store {
  if (name === "memory") return memoryStore();
  // Not repeated in the message, since it may hold a password.
  if (name.includes("://")) throw new Misuse("--store takes an SQLite file or `memory`, and no URL.");
  return sqliteStore(name);
}

/** Beside the relay's own file, so that a restart finds it from any folder and no other relay shares it. */
export function defaultStore(relayFile: string): Store {
  const folder = join(dirname(relayFile), ".mcpwire");
  const [file, ignore] = [join(folder, `${basename(relayFile)}.db`), join(folder, ".gitignore")];
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // It holds users' conversations, which must not be committed.
    if (!existsSync(ignore)) writeFileSync(ignore, "*\n");
    const store = sqliteStore(file);
    console.error(`The relay keeps its state in ${printable(file)}.`);
    return store;
  } catch (error) {
    const wayOut = "Give `--store FILE`, or `--store memory` if a restart may lose all state.";
    throw new Misuse(`${describeError(error)}. ${wayOut}`);
  }
}
