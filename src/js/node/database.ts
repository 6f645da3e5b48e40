// A connection to the store's file. Its calls block the process, so once it is open none waits for a lock.

import { closeSync, openSync } from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { prepareTable, type Query } from "../worker/store/sql.js";

/** How long to wait for another process's transaction. */
export const BUSY_MS = 5000;
const SQLITE_BUSY = 5;

export function isBusy(error: unknown): boolean {
  // The higher bits say which lock it was.
  return (Object(error).errcode & 0xff) === SQLITE_BUSY;
}

export class Database {
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string) {
    const sqlite = process.getBuiltinModule?.("node:sqlite");
    if (!sqlite) throw new Error("it needs `node:sqlite`, which came with Node 22.13");
    // It holds conversations, so only its owner may read it. SQLite gives its log the same mode.
    if (path !== ":memory:") closeSync(openSync(path, "a", 0o600));
    this.#connection = new sqlite.DatabaseSync(path);
    // An approval must stay spent after a power cut, and erased text must not linger in free pages.
    this.#connection.exec(
      `PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON`,
    );
    this.atomically("IMMEDIATE", () => prepareTable(this.query));
    this.#useLog();
    this.#connection.exec("PRAGMA busy_timeout = 0");
  }

  readonly query: Query = (sql, ...bindings) => {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    const values = bindings.map((value) => (value instanceof ArrayBuffer ? new Uint8Array(value) : value));
    return statement.all(...(values as SQLInputValue[]));
  };

  atomically<T>(lock: "IMMEDIATE" | "DEFERRED", work: () => T): T {
    this.#connection.exec(`BEGIN ${lock}`);
    try {
      const result = work();
      this.#connection.exec("COMMIT");
      return result;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back by itself.
      if (this.#connection.isTransaction !== false) this.#connection.exec("ROLLBACK");
      throw error;
    }
  }

  /** Returns false if it could not, as while a backup reads the file. */
  emptyLog(): boolean {
    try {
      return this.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.busy === 0;
    } catch {
      return false;
    }
  }

  /** SQLite does not wait for this lock, for which processes that start together compete. */
  #useLog(): void {
    for (const deadline = Date.now() + BUSY_MS; ; ) {
      try {
        this.#connection.exec("PRAGMA journal_mode = WAL");
        return;
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }
}
