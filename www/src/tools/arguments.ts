// A tool's input schema as the fields of a form, and those fields as arguments.

import { stepsOf } from "../common/config.ts";

interface Schema {
  $ref?: string;
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

export interface Field {
  name: string;
  /** What is typed is a string's own text, and for any other kind, JSON. */
  kind: "string" | "number" | "choice" | "json";
  /** As JSON. */
  choices: string[];
  isRequired: boolean;
  help?: string;
  placeholder?: string;
}

/** Sees through a local `$ref`, and through the wrappers that make a value optional. A server may send anything. */
function plain(given: unknown, root: unknown, depth = 0): Schema {
  const { $ref, anyOf, oneOf, allOf, ...own }: Schema = Object(given);
  const options = [anyOf ?? oneOf ?? allOf ?? []].flat().filter((option) => option?.type !== "null");
  const inner =
    typeof $ref === "string"
      ? stepsOf($ref).reduce((parent, step) => Object(parent)[step], root)
      : options.length === 1 && options[0];
  return inner && depth < 8 ? { ...plain(inner, root, depth + 1), ...own } : own;
}

export function fieldsOf(inputSchema: unknown): Field[] {
  const { properties, required } = plain(inputSchema, inputSchema);
  return Object.entries(Object(properties)).map(([name, property]) => {
    const schema = plain(property, inputSchema);
    const [type, ...others] = [schema.type].flat().filter((each) => each !== "null");
    const only = others.length === 0 ? type : undefined;
    const listed = "const" in schema ? [schema.const] : only === "boolean" ? [true, false] : schema.enum;
    const choices = Array.isArray(listed) ? listed.map((choice) => JSON.stringify(choice)) : [];
    const simple = only === "string" ? only : only === "number" || only === "integer" ? "number" : "json";
    return {
      name,
      kind: choices.length > 0 ? "choice" : simple,
      choices,
      isRequired: [required].flat().includes(name),
      help: typeof schema.description === "string" ? schema.description : undefined,
      placeholder: schema.default == null ? undefined : `Default: ${JSON.stringify(schema.default)}`,
    };
  });
}

export function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export function problemWith({ kind, isRequired }: Field, typed: string): string | undefined {
  if (typed === "") return isRequired ? "This is required." : undefined;
  if (kind === "number" && typeof parsed(typed) !== "number") return "Give a number, such as `12` or `0.5`.";
  return kind === "json" && parsed(typed) === undefined
    ? 'Give JSON, such as `["a"]` or `{"a": 1}`.'
    : undefined;
}

/** Joined as text, so that a long number keeps its digits. An empty field is left out. */
export function argumentsOf(fields: Field[], typed: Map<string, string>): string {
  const members = fields.flatMap(({ name, kind }) => {
    const value = typed.get(name);
    return value
      ? `${JSON.stringify(name)}: ${kind === "string" ? JSON.stringify(value) : value.trim()}`
      : [];
  });
  return `{${members.join(", ")}}`;
}
