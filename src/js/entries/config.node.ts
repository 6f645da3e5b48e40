import { readFileSync } from "node:fs";
import { initSync } from "../generated/config.js";

initSync({ module: readFileSync(new URL("../generated/config_bg.wasm", import.meta.url)) });

export * from "../index.js";
