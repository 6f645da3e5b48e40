import { StreamLanguage } from "@codemirror/language";
import { jsonld, typescript } from "@codemirror/legacy-modes/mode/javascript";
import { python } from "@codemirror/legacy-modes/mode/python";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import type { Language } from "mcpwire/source";

export const HIGHLIGHTERS: Record<Language, StreamLanguage<unknown>> = {
  // This mode, unlike the JSON grammar, knows comments; and it tells keys from strings.
  json: StreamLanguage.define(jsonld),
  typescript: StreamLanguage.define(typescript),
  python: StreamLanguage.define(python),
  shell: StreamLanguage.define(shell),
  yaml: StreamLanguage.define(yaml),
  toml: StreamLanguage.define(toml),
};
