// The Durable Object: one shard of the store, and the host of that shard's background responses.

import { moduleRelays } from "./module-relays.js";
import { callObject, type Namespace, OBJECT_URL } from "./store/object-client.js";
import type { RunBatch } from "./store/opaque.js";
import { prepareTable, type Query, SqlTable } from "./store/sql.js";
import type { Operation } from "./store/table.js";
import { transact } from "./store/transaction.js";

interface Storage {
  sql: { exec(query: string, ...bindings: unknown[]): { toArray(): Record<string, unknown>[] } };
  transactionSync<T>(work: () => T): T;
  getAlarm(): Promise<number | null>;
  setAlarm(time: number): Promise<void>;
  deleteAll(): Promise<void>;
}

const SWEEP_MS = 60 * 60 * 1000;
/** A little longer than a lease. */
const WATCH_MS = 20_000;

/** Export this from the worker, and bind it as `RELAY_STORE` with SQLite storage. */
export class RelayStore {
  readonly #storage: Storage;
  readonly #env: { RELAY_STORE?: Namespace };
  readonly #query: Query = (sql, ...bindings) => this.#storage.sql.exec(sql, ...bindings).toArray();
  readonly #table = new SqlTable(this.#query, null);
  #hasTable = false;

  constructor(state: { storage: Storage }, env: object = {}) {
    this.#storage = state.storage;
    this.#env = env;
  }

  async fetch(request: Request): Promise<Response> {
    const { searchParams } = new URL(request.url);
    if (searchParams.has("relay")) return this.#host(request, searchParams);
    const { operations }: { operations: Operation[] } = await request.json();
    const isWaking = !this.#hasTable;
    const answers = this.#run(operations);
    if (isWaking) await this.#wakeWithin(SWEEP_MS);
    return Response.json(answers);
  }

  /** Ends the runs whose host has died, and frees the space of expired rows. It never starts a run. */
  async alarm(): Promise<void> {
    this.#prepare();
    const leases = this.#table.find({ kinds: ["lease"] });
    for (const { key } of leases.filter(({ expires_at }) => expires_at <= Date.now()))
      await this.#settle(key);
    if (leases.some(({ expires_at }) => expires_at > Date.now()))
      return this.#storage.setAlarm(Date.now() + WATCH_MS);
    this.#query("DELETE FROM entries WHERE expires_at <= ?", Date.now());
    if (this.#query("SELECT 1 FROM entries LIMIT 1").length > 0) return this.#wakeWithin(24 * SWEEP_MS);
    this.#hasTable = false;
    await this.#storage.deleteAll();
  }

  #prepare(): void {
    if (!this.#hasTable) this.#storage.transactionSync(() => prepareTable(this.#query));
    this.#hasTable = true;
  }

  #run(operations: Operation[]): unknown[] {
    this.#prepare();
    return this.#storage.transactionSync(() => transact(this.#table, operations));
  }

  async #wakeWithin(milliseconds: number): Promise<void> {
    const [due, latest] = [await this.#storage.getAlarm(), Date.now() + milliseconds];
    if (due === null || due > latest) await this.#storage.setAlarm(latest);
  }

  async #host(command: Request, address: URLSearchParams): Promise<Response> {
    const relay = moduleRelays.find(({ name }) => name === address.get("relay"));
    if (!relay)
      throw new Error("`RelayStore` does not have this relay: it is of another worker, or another deploy");
    await this.#wakeWithin(WATCH_MS);
    const store: RunBatch = (batch) =>
      batch.shard === address.get("shard") || !this.#env.RELAY_STORE
        ? this.#run(batch.operations)
        : callObject(this.#env.RELAY_STORE, batch);
    return relay.handleCommand(command, this.#env, store);
  }

  /** A background run's lease holds the command to settle it. Whoever reads the response would do so too. */
  async #settle(lease: string): Promise<void> {
    const { if_lapsed } = JSON.parse(this.#table.read(lease) || "{}");
    for (const relay of if_lapsed ? moduleRelays : []) {
      const command = new Request(OBJECT_URL, { method: "POST", body: JSON.stringify(if_lapsed) });
      const reply = await relay.handleCommand(command, this.#env, ({ operations }) => this.#run(operations));
      await reply.body?.cancel();
      if (reply.ok) break;
    }
  }
}
