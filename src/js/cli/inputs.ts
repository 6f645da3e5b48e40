// The files that `check` and `fix` are given, by name or in a folder.

import { createReadStream, existsSync, statSync } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { MOST_BYTES } from "../config-error.js";
import { showsConfig } from "../generated/cli.js";
import type { Language, SourceOptions } from "../source/index.js";
import { type Flags, Misuse, type Option } from "./command.js";
import { cannot, type Failed } from "./failures.js";
import { decode, type Input, printable, readInput } from "./io.js";
import { filesIn } from "./walk.js";

const LANGUAGES: Language[] = ["json", "yaml", "toml", "typescript", "python", "shell"];

export const language: Option = {
  value: "LANGUAGE",
  choices: LANGUAGES,
  help: `${LANGUAGES.join(", ")} (default: by the name, or the text)`,
};

export interface SourceInput extends Input {
  options: SourceOptions;
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

export function named(input: Input, flags: Flags): SourceInput {
  return { ...input, options: { filename: input.name, language: flags.one<Language>("language") } };
}

/** One at a time, since a repository may not fit in memory. */
export async function* readInputs(
  paths: string[],
  flags: Flags,
  failed: Failed,
): AsyncGenerator<SourceInput> {
  if (paths.length === 0) yield named(await readInput(undefined), flags);
  // A mistake in a name stops the command before it changes any file.
  for (const path of paths.filter((path) => path !== "-"))
    await stat(path).catch((error) => {
      if (error.code === "ENOENT") throw cannot("read", path, error);
    });
  for (const path of paths) {
    const isSearched = isFolder(path);
    for (const name of isSearched ? filesIn(path, failed) : [path]) {
      const input = await (isSearched
        ? found(name)
        : readInput(name).then((read) => named(read, flags))
      ).catch(failed);
      if (input) yield input;
    }
  }
}

/** A file that is too large or not UTF-8 is a failure only if it shows signs of a config. */
async function found(name: string): Promise<SourceInput | undefined> {
  const bytes = await buffer(createReadStream(name, { end: MOST_BYTES })).catch((error) => {
    throw cannot("read", name, error);
  });
  try {
    if (bytes.length > MOST_BYTES) throw new Misuse(`${name} is larger than ${MOST_BYTES >> 20} MiB.`);
    return {
      name,
      text: decode(bytes, name),
      isStdin: false,
      options: { filename: name, is_unchosen: true },
    };
  } catch (error) {
    if (showsConfig(bytes)) throw error;
    console.error(`Skipped: ${printable((error as Error).message)}`);
    return undefined;
  }
}
