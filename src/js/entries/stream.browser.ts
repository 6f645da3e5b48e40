import init from "../generated/stream.js";

await init({ module_or_path: new URL("../generated/stream_bg.wasm", import.meta.url) });

export * from "../stream/index.js";
