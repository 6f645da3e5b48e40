// Builds the package into dist/: a wasm for each entry point, what is derived from the Rust types,
// and the TypeScript around them.

import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { compile, type JSONSchema } from "json-schema-to-typescript";
import { exec, filesUnder, unlessFresh } from "./shell.mjs";

const GENERATED = "src/js/generated";
const WASM_FEATURES = ["simd", "bulk-memory", "sign-ext", "nontrapping-float-to-int", "reference-types", "multivalue"];

interface Derived {
  schemas: Record<string, JSONSchema>;
  types: JSONSchema;
  rules: string;
  limits: string;
}

function buildWasm(entry: string): void {
  const target = "wasm32-unknown-unknown";
  // As a cdylib alone, since LTO is skipped for a crate that is an rlib as well.
  const cargo = ["rustc", "--locked", "--release", "--lib", "--crate-type", "cdylib", "--target-dir", "target"];
  exec("cargo", [...cargo, "--target", target, "--features", entry]);
  const bindgen = ["--target", "web", "--omit-default-module-path", "--out-dir", GENERATED, "--out-name", entry];
  exec("wasm-bindgen", [`target/${target}/release/mcpwire.wasm`, ...bindgen]);
  const wasm = `${GENERATED}/${entry}_bg.wasm`;
  const features = WASM_FEATURES.map((feature) => `--enable-${feature}`);
  // Only the stream reader is hot enough, and small enough, to repay the slow passes.
  exec("wasm-opt", [wasm, entry === "stream" ? "-O3" : "-O1", "--strip-debug", ...features, "-o", wasm]);
  
}

async function writeDerived(): Promise<void> {
  const cli = await import(new URL("../dist/generated/cli.js", import.meta.url).href);
  cli.initSync({ module: readFileSync("dist/generated/cli_bg.wasm") });
  const { schemas, types, rules, limits }: Derived = JSON.parse(cli.generated());
  mkdirSync("dist/schemas");
  for (const [target, schema] of Object.entries(schemas)) {
    writeFileSync(`dist/schemas/${target}.json`, `${JSON.stringify(schema, null, 2)}\n`);
  }
  const bannerComment = "// Generated from the Rust types.";
  writeFileSync(`${GENERATED}/inputs.ts`, await compile(types, "RelayConfig", { additionalProperties: false, bannerComment, ignoreMinAndMaxItems: true }));
  writeFileSync("docs/rules.md", rules);
  const manual = readFileSync("docs/relay.md", "utf8");
  writeFileSync("docs/relay.md", manual.replace(/^\| Limit \| Default \|.*\n(\|.*\n)*/m, () => limits));
}

const rust = filesUnder(["src"]).filter((file) => file.endsWith(".rs"));
await unlessFresh(`${GENERATED}/.stamp`, [...rust, "Cargo.toml", "Cargo.lock", ".cargo", "pkg-scripts/build.ts"], () => {
  for (const entry of ["config", "stream", "worker", "cli"]) buildWasm(entry);
});

const sources = filesUnder(["src/js"]).filter((file) => !file.endsWith("inputs.ts"));
await unlessFresh("dist/.stamp", [...sources, "tsconfig.json"], async () => {
  rmSync("dist", { recursive: true, force: true });
  cpSync(GENERATED, "dist/generated", { recursive: true, filter: (file) => !/\.(ts|stamp)$/.test(file) });
  await writeDerived();
  exec("tsc", ["--project", "src/js"]);
  chmodSync("dist/cli/main.js", 0o755);
});
