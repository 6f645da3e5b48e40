import { initSync } from "../generated/config.js";
import module from "../generated/config_bg.wasm";

initSync({ module });

export * from "../index.js";
