import { readFileSync } from "node:fs";
import { initSync } from "../generated/stream.js";

initSync({ module: readFileSync(new URL("../generated/stream_bg.wasm", import.meta.url)) });

export * from "../stream/index.js";
