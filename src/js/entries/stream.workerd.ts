import { initSync } from "../generated/stream.js";
import module from "../generated/stream_bg.wasm";

initSync({ module });

export * from "../stream/index.js";
