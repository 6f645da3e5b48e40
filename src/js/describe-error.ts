/** An error's cause in a few words. Node hides it behind "fetch failed". */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { cause } = error;
  if (!(cause instanceof Error)) return error.message;
  return `${error.message}: ${"code" in cause ? cause.code : cause.message}`;
}

/** An error of mcpwire's own `fetch` hook. Unlike an app's, it is known to quote no secret. */
export class ShownError extends Error {
  static rethrow(error: unknown): never {
    throw new ShownError(describeError(error));
  }
}
