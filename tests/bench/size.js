import { ENTRY_POINTS, readWasm, scriptSize, wasmSize } from "../support/sizes.js";
import { median, ms, table } from "./measure.js";

/** A custom section with a new name each time, or V8 would reuse its last compilation. */
function timeToCompile(wasm) {
  return median(
    Array.from({ length: 9 }, (_, round) => {
      const start = performance.now();
      new WebAssembly.Module(Buffer.concat([wasm, Buffer.from([0, 2, 1, 97 + round])]));
      return performance.now() - start;
    }),
  );
}

const rows = [];
for (const [entry, name, most] of ENTRY_POINTS) {
  const [script, core] = [await scriptSize(`export * from "${entry}"`), wasmSize(name)];
  const sizes = [script, core, script + core].map((size) => size.toFixed(1));
  rows.push([`\`${entry}\``, ...sizes, most, ms(timeToCompile(readWasm(name)))]);
}
const peer = (await scriptSize('export { default } from "openai"')).toFixed(1);
table(
  "Size in a browser, in KB gzipped",
  ["Entry point", "JS", "wasm", "Total", "CI's limit", "Compiling the wasm"],
  [...rows, ["`openai`", peer, "", peer, "", ""]],
);
