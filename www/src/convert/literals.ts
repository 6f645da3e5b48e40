// A body as source text in another language, with each secret read from the environment.

import { redact } from "mcpwire";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export class Reference {
  readonly env: string;
  readonly prefix: string | undefined;
  readonly suffix: string | undefined;

  constructor(env: string, prefix?: string, suffix?: string) {
    // The name is written into shell and source code.
    this.env = env.replace(/\W/g, "_").replace(/^(?=\d|$)/, "_");
    this.prefix = prefix || undefined;
    this.suffix = suffix || undefined;
  }
}

export type Tree = Json | Reference | Tree[] | { [key: string]: Tree };

const isObject = (value: unknown): value is Record<string, Json> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Whatever `redact` would mask becomes a reference, each with a name of its own. */
export function withReferences(body: object): Tree {
  const taken = new Set([...JSON.stringify(body).matchAll(/"env":"([^"]*)"/g)].map(([, name]) => name));
  const walk = (value: Json, masked: Json | undefined, label: string, key: string): Tree => {
    if (Array.isArray(value))
      return value.map((item, index) => walk(item, Array.isArray(masked) ? masked[index] : item, label, key));
    if (isObject(value)) {
      const { env, prefix = "", suffix = "", ...rest } = value;
      if (
        typeof env === "string" &&
        Object.keys(rest).length === 0 &&
        JSON.stringify(value) === JSON.stringify(masked)
      ) {
        return new Reference(env, String(prefix), String(suffix));
      }
      const own = value.server_label ?? (value.url === undefined ? undefined : value.name);
      const entries = Object.entries(value).map(([name, field]) => [
        name,
        walk(field, isObject(masked) ? masked[name] : field, String(own ?? label), name),
      ]);
      return Object.fromEntries(entries);
    }
    if (value === masked) return value;
    const base = new Reference(`${label}_${/^authorization/i.test(key) ? "token" : key}`.toUpperCase()).env;
    const name = taken.has(base) ? `${base}_${taken.size}` : base;
    taken.add(name);
    return new Reference(name, /^Bearer /i.exec(String(value))?.[0]);
  };
  return walk(body as Json, redact(body) as Json, "mcp", "");
}

export interface Language {
  indent: string;
  string(text: string): string;
  key?(key: string): string;
  constant?(value: boolean | null): string;
  reference(reference: Reference): string;
}

export function literal(tree: Tree, language: Language, depth = ""): string {
  if (tree instanceof Reference) return language.reference(tree);
  if (typeof tree === "string") return language.string(tree);
  if (typeof tree === "number") return String(tree);
  if (typeof tree === "boolean" || tree === null) return language.constant?.(tree) ?? String(tree);
  const inner = depth + language.indent;
  const [open, close] = Array.isArray(tree) ? "[]" : "{}";
  const lines = Object.entries(tree).map(([key, value]) => {
    const written = literal(value, language, inner);
    return Array.isArray(tree) ? written : `${(language.key ?? language.string)(key)}: ${written}`;
  });
  const isShort =
    Array.isArray(tree) && tree.every((item) => typeof item === "string") && lines.join().length < 50;
  return isShort || lines.length === 0
    ? `${open}${lines.join(", ")}${close}`
    : `${open}\n${inner}${lines.join(`,\n${inner}`)}\n${depth}${close}`;
}

const quote = (text: string) => JSON.stringify(text);
const concatenated = ({ prefix, suffix }: Reference, variable: string) =>
  [prefix && quote(prefix), variable, suffix && quote(suffix)].filter(Boolean).join(" + ");
const inShellQuotes = (text: string) => text.replaceAll("'", "'\\''");

/** Defines what `SHELL` calls to put a variable's value inside a JSON string. */
export const SHELL_ESCAPE = String.raw`escape() { printf %s "$1" | sed 's/[\\"]/\\&/g'; }`;

/** JSON inside a shell's single quotes, which are left only to expand a variable. */
export const SHELL: Language = {
  indent: "  ",
  string: (text) => inShellQuotes(quote(text)),
  reference: ({ env, prefix = "", suffix = "" }) =>
    `${inShellQuotes(quote(prefix).slice(0, -1))}'"$(escape "$${env}")"'${inShellQuotes(quote(suffix).slice(1))}`,
};

export const PYTHON: Language = {
  indent: "    ",
  string: quote,
  constant: (value) => (value === null ? "None" : value ? "True" : "False"),
  reference: (reference) => concatenated(reference, `os.environ["${reference.env}"]`),
};

export const TYPESCRIPT: Language = {
  indent: "  ",
  string: quote,
  // Written plainly, `__proto__` would set the object's prototype.
  key: (key) => (key === "__proto__" ? `[${quote(key)}]` : /^[a-z_]\w*$/i.test(key) ? key : quote(key)),
  reference: (reference) => concatenated(reference, `process.env.${reference.env}`),
};
