// A body as source text in another language, with each secret read from the environment.

import type { Variable } from "#dist/playground/core.js";
import { stepsOf } from "../common/config.ts";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export class Reference {
  readonly variable: Omit<Variable, "path">;

  constructor(variable: Omit<Variable, "path">) {
    this.variable = variable;
  }

  toJSON(): object {
    const { env, prefix, suffix } = this.variable;
    return { prefix, env, suffix };
  }
}

export type Tree = Json | Reference | Tree[] | { [key: string]: Tree };

export function withReferences(body: object, variables: Variable[]): Tree {
  const copy = JSON.parse(JSON.stringify(body));
  for (const variable of variables) {
    const steps = stepsOf(variable.path);
    const key = steps.pop() ?? "";
    steps.reduce((parent, step) => parent[step], copy)[key] = new Reference(variable);
  }
  return copy;
}

/** Each variable once. */
export function variablesIn(tree: Tree): Reference["variable"][] {
  if (tree instanceof Reference) return [tree.variable];
  const all = typeof tree === "object" && tree !== null ? Object.values(tree).flatMap(variablesIn) : [];
  return [...new Map(all.map((variable) => [variable.env, variable])).values()];
}

export interface Language {
  indent: string;
  string(text: string): string;
  key?(key: string): string;
  constant?(value: boolean | null): string;
  reference(variable: Reference["variable"]): string;
}

export function literal(tree: Tree, language: Language, depth = ""): string {
  if (tree instanceof Reference) return language.reference(tree.variable);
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
const inTemplate = (text: string) => quote(text).slice(1, -1).replace(/[`$]/g, "\\$&");
const inShellQuotes = (text: string) => text.replaceAll("'", "'\\''");

/** Defines a function that makes a variable's value fit inside a JSON string. */
export const SHELL_ESCAPE = String.raw`escape() { printf %s "$1" | sed 's/[\\"]/\\&/g'; }`;

/** JSON inside a shell's single quotes, which are left only to expand a variable. */
export const SHELL: Language = {
  indent: "  ",
  string: (text) => inShellQuotes(quote(text)),
  reference: ({ env, prefix = "", suffix = "" }) =>
    `${inShellQuotes(quote(prefix).slice(0, -1))}'"$${env}"'${inShellQuotes(quote(suffix).slice(1))}`,
};

export const PYTHON: Language = {
  indent: "    ",
  string: quote,
  constant: (value) => (value === null ? "None" : value ? "True" : "False"),
  reference: ({ env, prefix, suffix }) =>
    [prefix && quote(prefix), `os.environ["${env}"]`, suffix && quote(suffix)].filter(Boolean).join(" + "),
};

export const TYPESCRIPT: Language = {
  indent: "  ",
  string: quote,
  // Written plainly, `__proto__` would set the object's prototype.
  key: (key) => (key === "__proto__" ? `[${quote(key)}]` : /^[a-z_]\w*$/i.test(key) ? key : quote(key)),
  // A template is a `string` to the compiler, and is JavaScript too.
  reference: ({ env, prefix = "", suffix = "" }) =>
    `\`${inTemplate(prefix)}\${process.env.${env}}${inTemplate(suffix)}\``,
};
