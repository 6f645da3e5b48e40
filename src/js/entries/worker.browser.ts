import init from "../generated/worker.js";

await init({ module_or_path: new URL("../generated/worker_bg.wasm", import.meta.url) });

export * from "../worker/index.js";
