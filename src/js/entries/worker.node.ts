import { readFileSync } from "node:fs";
import { initSync } from "../generated/worker.js";

initSync({ module: readFileSync(new URL("../generated/worker_bg.wasm", import.meta.url)) });

export * from "../worker/index.js";
