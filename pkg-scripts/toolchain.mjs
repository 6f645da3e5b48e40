// Puts Rust with its wasm target, and Node, on the PATH.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addToPath, cache, output, root } from "./shell.mjs";
import { step } from "./steps.mjs";

const PINNED_RUST = "1.96.0";
const PINNED_NODE = "24";
const OLDEST_NODE = "22.19";

const manifest = readFileSync(join(root, "Cargo.toml"), "utf8");
const oldestRust = /^rust-version = "(.+)"/m.exec(manifest)?.[1] ?? PINNED_RUST;

export async function prepareToolchain() {
  const missing = missingTools();
  if (missing.length > 0) await addCondaEnvironment(missing);
  addToPath(join(root, "node_modules", ".bin"));
}

/**
 * @param {string | undefined} printed
 * @param {string} oldest
 */
function isAtLeast(printed, oldest) {
  const version = /\d+\.\d+/.exec(printed ?? "")?.[0];
  return version !== undefined && version.localeCompare(oldest, "en", { numeric: true }) >= 0;
}

function missingTools() {
  const wasmLibraries = output("rustc", ["--print", "target-libdir", "--target", "wasm32-unknown-unknown"]);
  const hasRust =
    wasmLibraries !== undefined &&
    existsSync(wasmLibraries) &&
    isAtLeast(output("rustc", ["--version"]), oldestRust) &&
    ["clippy", "fmt"].every((tool) => output("cargo", [tool, "--version"]));
  const rust = `Rust ${oldestRust} or later (https://rustup.rs), then: rustup target add wasm32-unknown-unknown`;
  const hasNode = isAtLeast(output("node", ["--version"]), OLDEST_NODE);
  return [
    ...(hasRust ? [] : [rust]),
    ...(hasNode ? [] : [`Node ${OLDEST_NODE} or later (https://nodejs.org)`]),
  ];
}

/** @param {string[]} missing */
async function addCondaEnvironment(missing) {
  const prefix = join(cache, `rust-${PINNED_RUST}-node-${PINNED_NODE}`);
  const ready = join(prefix, ".ready");
  if (!existsSync(ready)) {
    if (!output("micromamba", ["--version"])) {
      throw new Error(
        `Install these, or install micromamba and they will be set up for you:\n- ${missing.join("\n- ")}`,
      );
    }
    rmSync(prefix, { recursive: true, force: true });
    const packages = [
      `rust=${PINNED_RUST}`,
      `rust-std-wasm32-unknown-unknown=${PINNED_RUST}`,
      `nodejs=${PINNED_NODE}`,
    ];
    await step(
      `Installing Rust ${PINNED_RUST} and Node ${PINNED_NODE} from conda-forge into ${prefix}`,
      (run) =>
        run("micromamba", [
          "create",
          "-y",
          "-p",
          prefix,
          "--override-channels",
          "-c",
          "conda-forge",
          ...packages,
        ]),
    );
    writeFileSync(ready, "");
  }
  addToPath(join(prefix, "bin"));
}
