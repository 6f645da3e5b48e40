// Sets up the toolchain and the dependencies, then runs one task with them.
// It must work on the machine's own Node, however old, and before any package is installed.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { filesUnder, root, unlessFresh } from "./shell.mjs";
import { step } from "./steps.mjs";
import { prepareToolchain } from "./toolchain.mjs";
import { buildWasm } from "./wasm.mjs";

const [task, ...args] = process.argv.slice(2);
process.chdir(root);
process.env.CLOUDFLARE_CF_FETCH_ENABLED ??= "false";
process.env.WRANGLER_SEND_METRICS ??= "false";

async function installPackages() {
  // `prepare` runs at the end of npm's own install, which a second install would re-enter.
  if (task === "prepare" && existsSync("node_modules/binaryen")) return;
  await unlessFresh("node_modules/.stamp", ["package-lock.json"], () =>
    step("Installing the npm packages", (run) =>
      run("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"]),
    ),
  );
}

try {
  await prepareToolchain();
  const packages = installPackages();
  await Promise.all([packages, buildWasm(task === "start", packages)]);
  const sources = filesUnder(["src/js"]).filter((file) => !file.endsWith("inputs.ts"));
  const settings = ["tsconfig.json", "package-lock.json", "pkg-scripts/build.ts", "pkg-scripts/bundle.ts"];
  await unlessFresh("dist/.stamp", [...sources, "www/src", "www/index.html", ...settings], () =>
    step("Building the package and the playground", (run) => run("node", ["pkg-scripts/build.ts"])),
  );
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // The steps beside it end first, and a long log reaches its pipe.
  process.exitCode = 1;
}

if (!process.exitCode && task !== "prepare" && task !== "build") {
  const child = spawn("node", [join("pkg-scripts", `${task}.ts`), ...args], { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"]))
    process.on(signal, () => child.kill(signal));
  child.on("exit", (code) => process.exit(code ?? 1));
}
