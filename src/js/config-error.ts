import type { Diagnostic } from "./types.js";

/** A config that cannot be used. Its message lists the errors, and holds no secret. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic[]) {
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    super(errors.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("\n"));
    this.diagnostics = diagnostics;
  }
}

/** The core throws a bare list of diagnostics. */
export function orConfigError<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    throw Array.isArray(thrown) ? new ConfigError(thrown) : thrown;
  }
}

function plain(value: unknown): unknown {
  // JSON would write these as `{}`, and silently lose a credential or a filter.
  if (value instanceof Headers || value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  // Text cut in the middle of an emoji gets U+FFFD, as it would on the wire.
  return typeof value === "string" ? value.toWellFormed() : value;
}

/** A config value as JSON text. One that has none is a `ConfigError`. */
export function configJson(value: unknown): string {
  try {
    return JSON.stringify(value, (_, field) => plain(field)) ?? "null";
  } catch (error) {
    const [code, message] =
      error instanceof RangeError
        ? ["input-too-large", "The input is too large, or is nested deeper than the limit."]
        : ["invalid-json", "The input cannot be written as JSON: it has a cycle or a BigInt."];
    throw new ConfigError([{ code, severity: "error", message, path: "" }]);
  }
}
