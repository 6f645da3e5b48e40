// The playground's two bundles, which keep the package free of runtime dependencies.

import { globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build as esbuild } from "esbuild";
import { build as vite } from "vite";

const DEMO = "dist/playground/demo/crm.js";
const PAGE = "dist/playground/page";

/** The licence of each package that one of these files is from. */
function licences(files: string[]): string {
  const folders = files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const texts = [...new Set(folders)].sort().map((folder) => {
    const own = globSync(`${folder}/LICEN[CS]E*`).map((file) => readFileSync(file, "utf8"));
    return `## ${folder.replace(/^.*node_modules\//, "")}\n\n${own.join("\n")}`;
  });
  return texts.join("\n");
}

export async function bundlePlayground(): Promise<void> {
  const { metafile } = await esbuild({
    entryPoints: [DEMO],
    outfile: DEMO,
    allowOverwrite: true,
    bundle: true,
    minify: true,
    format: "esm",
    metafile: true,
  });
  writeFileSync("dist/playground/demo/LICENSES.md", licences(Object.keys(metafile.inputs)));
  // `mcpwire playground` serves the package's own copy of each wasm, which it finds by the plain name.
  const rolldownOptions = { output: { assetFileNames: "assets/[name][extname]" } };
  await vite({ root: "www", logLevel: "error", build: { outDir: `../${PAGE}`, rolldownOptions } });
  for (const copy of globSync(`${PAGE}/assets/*.wasm`)) rmSync(copy);
}
