// What Linux knows of the workerd process that this one started.

import { readFileSync } from "node:fs";

const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
const workerd = () =>
  read(process.pid, `task/${process.pid}/children`)
    .trim()
    .split(" ")
    .findLast((pid) => read(pid, "comm").startsWith("workerd"));

/** The main thread, which runs every worker and Durable Object. */
export const workerdCpuMs = () => Number(read(workerd(), "schedstat").split(" ")[0]) / 1e6;

export const workerdResidentBytes = () => Number(/VmRSS:\s+(\d+)/.exec(read(workerd(), "status"))[1]) * 1024;
