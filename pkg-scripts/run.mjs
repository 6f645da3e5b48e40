// Sets up the toolchain and the dependencies, then runs one task with them.
// It must work on the machine's own Node, however old, and before any package is installed.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { exec, root, unlessFresh } from "./shell.mjs";
import { prepareToolchain } from "./toolchain.mjs";

const [task, ...args] = process.argv.slice(2);
process.chdir(root);
process.env.CLOUDFLARE_CF_FETCH_ENABLED ??= "false";
process.env.WRANGLER_SEND_METRICS ??= "false";

try {
  prepareToolchain();
  // `prepare` runs at the end of npm's own install, which a second install would re-enter.
  if (task !== "prepare" || !existsSync("node_modules/binaryen")) {
    await unlessFresh("node_modules/.stamp", ["package-lock.json"], () =>
      exec("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"]),
    );
  }
  exec("node", ["pkg-scripts/build.ts"]);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}

if (task !== "prepare" && task !== "build") {
  const child = spawn("node", [join("pkg-scripts", `${task}.ts`), ...args], { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"]))
    process.on(signal, () => child.kill(signal));
  child.on("exit", (code) => process.exit(code ?? 1));
}
