import { initSync } from "../generated/worker.js";
import module from "../generated/worker_bg.wasm";

initSync({ module });

export * from "../worker/index.js";
