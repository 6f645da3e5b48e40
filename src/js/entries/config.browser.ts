import init from "../generated/config.js";

await init({ module_or_path: new URL("../generated/config_bg.wasm", import.meta.url) });

export * from "../index.js";
