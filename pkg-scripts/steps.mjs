// The steps of a build. Each prints one line and, if it fails, all that its commands printed.

import { spawn } from "node:child_process";
import { once } from "node:events";

/** @typedef {(command: string, args: string[]) => Promise<void>} Run */

/**
 * It prints to stderr, as `npm pack` owns stdout.
 * @param {string} title
 * @param {(run: Run) => Promise<unknown>} work
 */
export async function step(title, work) {
  /** @type {Buffer[]} */
  const log = [];
  /** @type {Run} */
  async function run(command, args) {
    const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"] });
    for (const output of [child.stdout, child.stderr]) output.on("data", (chunk) => log.push(chunk));
    const [status] = await once(child, "close");
    if (status !== 0) throw new Error(`${[command, ...args].join(" ")} failed`);
  }
  console.error(`${title}…`);
  await work(run).catch((error) => {
    process.stderr.write(Buffer.concat(log));
    throw error;
  });
}
