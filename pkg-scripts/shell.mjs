// Running commands, and not running them twice.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** Tools are kept outside the checkout, so that clones and git installs share them. */
export const cache =
  process.env.MCPWIRE_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "mcpwire");

/**
 * Runs a command, and throws if it fails. Its output goes to stderr, as `npm pack` owns stdout.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function exec(command, args, options) {
  const { status, error } = spawnSync(command, args, { stdio: ["ignore", 2, 2], ...options });
  if (status !== 0)
    throw new Error(`${[command, ...args].join(" ")} failed${error ? `: ${error.message}` : ""}`);
}

/**
 * What a command prints, or nothing if it is missing or fails.
 * @param {string} command
 * @param {string[]} args
 */
export function output(command, args) {
  const { status, stdout } = spawnSync(command, args, { encoding: "utf8", timeout: 30_000 });
  return status === 0 ? stdout.trim() : undefined;
}

/** @param {string} directory */
export function addToPath(directory) {
  process.env.PATH = directory + delimiter + process.env.PATH;
}

/**
 * The files at these paths, and under them.
 * @param {string[]} paths
 * @returns {string[]}
 */
export function filesUnder(paths) {
  return paths.flatMap((path) =>
    statSync(path).isDirectory()
      ? filesUnder(
          readdirSync(path)
            .sort()
            .map((name) => join(path, name)),
        )
      : [path],
  );
}

/** @param {string[]} inputs */
function digestOf(inputs) {
  const hash = createHash("sha256");
  for (const file of filesUnder(inputs)) hash.update(readFileSync(file)).update("\0");
  return hash.digest("hex");
}

/**
 * Whether the stamp shows that its work was done with these same inputs.
 * @param {string} stamp
 * @param {string[]} inputs
 */
export function isFresh(stamp, inputs) {
  return existsSync(stamp) && readFileSync(stamp, "utf8") === digestOf(inputs);
}

/**
 * @param {string} stamp
 * @param {string[]} inputs
 * @param {() => unknown} work
 */
export async function unlessFresh(stamp, inputs, work) {
  if (isFresh(stamp, inputs)) return;
  const digest = digestOf(inputs);
  rmSync(stamp, { force: true });
  await work();
  mkdirSync(dirname(stamp), { recursive: true });
  writeFileSync(stamp, digest);
}
