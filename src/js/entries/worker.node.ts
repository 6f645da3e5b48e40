import { readFileSync } from "node:fs";
import { initSync } from "../generated/worker.js";
import { Io } from "../io.js";
import { lookUp } from "../node/look-up.js";

Io.lookUp = lookUp;
initSync({ module: readFileSync(new URL("../generated/worker_bg.wasm", import.meta.url)) });

export * from "../worker/index.js";
