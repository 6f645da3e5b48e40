// Measurements of the workerd process that this one started. CPU time needs Linux.

import { on, once } from "node:events";
import { readFileSync } from "node:fs";

const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
const workerd = () =>
  read(process.pid, `task/${process.pid}/children`)
    .trim()
    .split(" ")
    .findLast((pid) => read(pid, "comm").startsWith("workerd"));

/** The main thread, which runs every worker and Durable Object. */
export const workerdCpuMs = () => Number(read(workerd(), "schedstat").split(" ")[0]) / 1e6;

/** The JavaScript heap and array buffers of the relay's isolate, garbage included. */
export async function isolateBytes(miniflare) {
  const inspector = new URL("/json", String(await miniflare.getInspectorURL()).replace("ws:", "http:"));
  const targets = await (await fetch(inspector)).json();
  const socket = new WebSocket(targets.find(({ id }) => id.startsWith("core:user")).webSocketDebuggerUrl);
  await once(socket, "open");
  socket.send(JSON.stringify({ id: 1, method: "Runtime.getHeapUsage" }));
  for await (const [{ data }] of on(socket, "message")) {
    const { id, result } = JSON.parse(data);
    if (id !== 1) continue;
    socket.close();
    return result.usedSize + (result.backingStorageSize ?? 0);
  }
}
