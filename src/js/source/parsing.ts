import { ConfigError } from "../config-error.js";
import * as core from "../generated/source.js";

/** The parsers of code recurse, so a deep enough nest overflows the stack and spoils the instance. */
export function parsing<Result>(call: () => string): Result {
  try {
    return JSON.parse(call());
  } catch (error) {
    if (error instanceof TypeError || error instanceof ConfigError) throw error;
    core.__wbg_reset_state();
    const message = "The code is nested too deeply, or is too large, to be parsed.";
    const range = { start: 0, end: 0 };
    throw new ConfigError([{ code: "input-too-large", severity: "error", message, path: "", range }]);
  }
}
