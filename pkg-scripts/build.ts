// Builds the package into dist/, from the wasm: what is derived from the Rust types, and the TypeScript.

import { chmodSync, cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";
import { bundlePlayground } from "./bundle.ts";
import { readDerived } from "./derived.ts";
import { exec } from "./shell.mjs";

const GENERATED = "src/js/generated";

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

rmSync("dist", { recursive: true, force: true });
cpSync(GENERATED, "dist/generated", { recursive: true, filter: (file) => !/\.(ts|stamp)$/.test(file) });
await writeDerived();
exec("tsc", ["--project", "src/js"]);
chmodSync("dist/cli/main.js", 0o755);
await bundlePlayground();
