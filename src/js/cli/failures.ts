// Paths that cannot be read or written.

import { getSystemErrorMap } from "node:util";
import { Misuse } from "./command.js";

/** Told of each such path, so that the command can go on with the rest. */
export type Failed = (error: unknown) => void;

export function cannot(verb: string, path: string, error: unknown): Misuse {
  const { code, errno = 0, message } = error as NodeJS.ErrnoException;
  const cause = code === "ENOENT" ? "there is no such file or folder" : getSystemErrorMap().get(errno)?.[1];
  return new Misuse(`Cannot ${verb} ${path}: ${cause ?? message.replace(/\.$/, "")}.`);
}
