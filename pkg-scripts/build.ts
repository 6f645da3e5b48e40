// Builds the package into dist/: a wasm for each entry point, what is derived from the Rust types,
// and the TypeScript around them.

import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { compile } from "json-schema-to-typescript";
import { bundlePlayground } from "./bundle.ts";
import { readDerived } from "./derived.ts";
import { exec, filesUnder, run, unlessFresh } from "./shell.mjs";

const TARGET = "wasm32-unknown-unknown";
const GENERATED = "src/js/generated";
const WASM_FEATURES = [
  "simd",
  "bulk-memory",
  "sign-ext",
  "nontrapping-float-to-int",
  "reference-types",
  "multivalue",
];

/** Panic locations would otherwise put this machine's paths into the wasm. */
function pathRemapping(): string {
  exec("cargo", ["fetch", "--locked", "--target", TARGET]);
  const sources = join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "registry", "src");
  const flags = (existsSync(sources) ? readdirSync(sources) : []).map(
    (registry) => `--remap-path-prefix=${join(sources, registry)}=`,
  );
  return `target.${TARGET}.rustflags=${JSON.stringify(flags)}`;
}

/** Cargo builds one crate of a profile at a time, and on one core, so the profiles run side by side. */
const ENTRIES_BY_PROFILE = { release: ["config", "worker", "cli"], small: ["stream", "source"] };

async function buildWasm(entry: string, profile: string, cargoConfig: string): Promise<void> {
  // Only the stream reader has a size budget, and only it repays the slow passes.
  const passes =
    entry === "stream"
      ? ["--low-memory-unused", "--gufa", "-Oz", "--flatten", "--rereloop", "-Oz", "-Oz", "--converge"]
      : ["-O1"];
  // As a cdylib alone, since LTO is skipped for a crate that is an rlib as well.
  const cargo = [
    "rustc",
    "--locked",
    "--lib",
    "--crate-type",
    "cdylib",
    "--target-dir",
    "target",
    "--config",
    cargoConfig,
  ];
  await run("cargo", [
    ...cargo,
    "--profile",
    profile,
    "--target",
    TARGET,
    "--no-default-features",
    "--features",
    entry,
  ]);
  const bindgen = [
    "--target",
    "web",
    "--omit-default-module-path",
    "--out-dir",
    GENERATED,
    "--out-name",
    entry,
    // These replace an instance that has trapped.
    ...(entry === "worker" || entry === "source" ? ["--experimental-reset-state-function"] : []),
  ];
  await run("wasm-bindgen", [`target/${TARGET}/${profile}/mcpwire.wasm`, ...bindgen]);
  const wasm = `${GENERATED}/${entry}_bg.wasm`;
  const features = WASM_FEATURES.map((feature) => `--enable-${feature}`);
  await run("wasm-opt", [
    wasm,
    "--zero-filled-memory",
    ...passes,
    "--strip-debug",
    "--strip-producers",
    "--strip-target-features",
    ...features,
    "-o",
    wasm,
  ]);
}

async function writeDerived(): Promise<void> {
  const { schemas, types } = await readDerived();
  mkdirSync("dist/schemas");
  for (const [target, schema] of Object.entries(schemas)) {
    writeFileSync(`dist/schemas/${target}.json`, `${JSON.stringify(schema, null, 2)}\n`);
  }
  const bannerComment = "// Generated from the Rust types.";
  writeFileSync(
    `${GENERATED}/inputs.ts`,
    await compile(types, "RelayConfig", {
      additionalProperties: false,
      bannerComment,
      ignoreMinAndMaxItems: true,
    }),
  );
}

const rust = filesUnder(["src"]).filter((file) => file.endsWith(".rs"));
await unlessFresh(
  `${GENERATED}/.stamp`,
  [...rust, "Cargo.toml", "Cargo.lock", ".cargo", "pkg-scripts/build.ts"],
  async () => {
    const cargoConfig = pathRemapping();
    const lanes = Object.entries(ENTRIES_BY_PROFILE).map(async ([profile, entries]) => {
      for (const entry of entries) await buildWasm(entry, profile, cargoConfig);
    });
    await Promise.all(lanes);
  },
);

const sources = filesUnder(["src/js"]).filter((file) => !file.endsWith("inputs.ts"));
await unlessFresh("dist/.stamp", [...sources, "www/src", "www/index.html", "tsconfig.json"], async () => {
  rmSync("dist", { recursive: true, force: true });
  cpSync(GENERATED, "dist/generated", { recursive: true, filter: (file) => !/\.(ts|stamp)$/.test(file) });
  await writeDerived();
  exec("tsc", ["--project", "src/js"]);
  chmodSync("dist/cli/main.js", 0o755);
  await bundlePlayground();
});
