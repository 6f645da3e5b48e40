// Batches on the store's file. One that meets another process's lock waits on a timer, so that streams,
// reads and health checks go on.

import { setTimeout as sleep } from "node:timers/promises";
import { SqlTable } from "../worker/store/sql.js";
import type { Batch } from "../worker/store/table.js";
import { onlyReads, transact } from "../worker/store/transaction.js";
import { BUSY_MS, type Database, isBusy } from "./database.js";
import { sweep } from "./sweep.js";

const LONGEST_PAUSE_MS = 20;
const SWEEP_MS = 60 * 60 * 1000;

export class SqliteStore {
  readonly #database: Database;
  /** The last batch of each shard that has one waiting. A shard's batches run in the order that they came. */
  readonly #queues = new Map<string, Promise<unknown>>();
  #sweptAt = 0;
  #nextEmptying: NodeJS.Timeout | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  run(batch: Batch): Promise<unknown[]> {
    const { shard } = batch;
    const deadline = performance.now() + BUSY_MS;
    const start = () => this.#runWhenFree(batch, deadline);
    const answers = this.#queues.get(shard)?.then(start) ?? start();
    const leave = () => this.#queues.get(shard) === settled && this.#queues.delete(shard);
    const settled: Promise<unknown> = answers.then(leave, leave);
    this.#queues.set(shard, settled);
    return answers;
  }

  async #runWhenFree(batch: Batch, deadline: number): Promise<unknown[]> {
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return this.#runNow(batch);
      } catch (error) {
        if (!isBusy(error) || performance.now() > deadline) throw error;
      }
      await sleep(pause);
    }
  }

  #runNow({ shard, operations }: Batch): unknown[] {
    const database = this.#database;
    const writes = !operations.every(onlyReads);
    const answers = database.atomically(writes ? "IMMEDIATE" : "DEFERRED", () =>
      transact(new SqlTable(database.query, shard), operations),
    );
    if (operations.some(({ action }) => action === "erase" || action === "clear")) this.#emptyLog();
    if (writes && Date.now() - this.#sweptAt > SWEEP_MS) {
      this.#sweptAt = Date.now();
      void sweep(database);
    }
    return answers;
  }

  /** The log still has erased pages as they were. */
  #emptyLog(): void {
    clearTimeout(this.#nextEmptying);
    if (!this.#database.emptyLog()) this.#nextEmptying = setTimeout(() => this.#emptyLog(), 1000).unref();
  }
}
