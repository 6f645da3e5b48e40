// Runs the store's batches for the native tests. A line in is the time, a shard's rows and a batch.
// A line out is the answers, and each row that changed.

import { createInterface } from "node:readline";
import { MemoryTable } from "../../src/js/worker/store/memory-table.ts";
import { transact } from "../../src/js/worker/store/transaction.ts";

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const { now, rows, batch } = JSON.parse(line);
  Date.now = () => now;
  const table = new MemoryTable({ size: 0, uses: 0 });
  for (const row of rows) table.write(row.key, row.value, row.expires_at, row);
  const before = new Map([...table.entries].map(([key, entry]) => [key, [entry, entry.expires_at]]));
  const answers = transact(table, batch.operations);
  const changes = Object.fromEntries(rows.filter(({ key }) => !table.row(key)).map(({ key }) => [key, null]));
  for (const [key, entry] of table.entries) {
    const [old, expiry] = before.get(key) ?? [];
    if (entry !== old || entry.expires_at !== expiry)
      changes[key] = { ...entry, used: undefined, shard: batch.shard };
  }
  console.log(JSON.stringify([answers, changes]));
}
