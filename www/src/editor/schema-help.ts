// Completion and hover help, from the JSON Schemas that the package ships.

import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import type { Tooltip } from "@codemirror/view";
import { getLocation, type JSONPath, parse } from "jsonc-parser";
import anthropic from "mcpwire/schemas/anthropic.json";
import managed from "mcpwire/schemas/anthropic-agents.json";
import azure from "mcpwire/schemas/azure.json";
import gemini from "mcpwire/schemas/gemini.json";
import groq from "mcpwire/schemas/groq.json";
import lmstudio from "mcpwire/schemas/lmstudio.json";
import oci from "mcpwire/schemas/oci.json";
import agents from "mcpwire/schemas/openai-agents.json";
import saved from "mcpwire/schemas/openai-agents-saved.json";
import realtime from "mcpwire/schemas/openai-realtime.json";
import responses from "mcpwire/schemas/openai-responses.json";
import perplexity from "mcpwire/schemas/perplexity.json";
import relay from "mcpwire/schemas/relay.json";
import xai from "mcpwire/schemas/xai.json";
import type { AnyTarget } from "../common/config.ts";

interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: string;
  enum?: unknown[];
  description?: string;
  properties?: Record<string, Schema | false>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  then?: Schema;
  else?: Schema;
  definitions?: { entry: Schema };
}

const SCHEMAS = {
  "openai-responses": responses,
  "openai-agents": agents,
  "openai-agents-saved": saved,
  oci,
  azure,
  xai,
  groq,
  anthropic,
  "anthropic-agents": managed,
  "openai-realtime": realtime,
  gemini,
  perplexity,
  lmstudio,
  relay,
};

/** Every schema that could describe the value at `path`. */
function schemasAt(target: AnyTarget, text: string, path: JSONPath): Schema[] {
  const root = SCHEMAS[target] as Schema;
  const expand = (schema: Schema | boolean | undefined, value: { type?: unknown } | undefined): Schema[] => {
    if (typeof schema !== "object") return [];
    const kind = schema.properties?.type;
    const tag = kind === false ? undefined : kind?.const;
    if (tag && value?.type && value.type !== tag) return [];
    const others = [
      schema.$ref ? root.definitions?.entry : undefined,
      schema.then,
      value?.type ? undefined : schema.else,
      ...(schema.anyOf ?? schema.oneOf ?? []),
    ];
    return [schema, ...others.flatMap((other) => expand(other, value))];
  };
  let value = parse(text);
  return path.reduce(
    (schemas, step) => {
      value = value?.[step];
      return schemas.flatMap(({ items, properties, additionalProperties }) =>
        expand(typeof step === "number" ? items : (properties?.[step] ?? additionalProperties), value),
      );
    },
    expand(root, value),
  );
}

function keysOf(schemas: Schema[], needsColon: boolean): Completion[] {
  return schemas.flatMap(({ properties = {} }) =>
    Object.entries(properties).flatMap(([key, schema]) =>
      schema
        ? [
            {
              label: `"${key}"`,
              apply: `"${key}"${needsColon ? ": " : ""}`,
              info: schema.description?.replaceAll("`", ""),
            },
          ]
        : [],
    ),
  );
}

function valuesOf(schemas: Schema[]): Completion[] {
  const values = schemas.flatMap((schema) => [
    schema.const,
    ...(schema.enum ?? []),
    ...(schema.type?.includes("boolean") ? [true, false] : []),
  ]);
  return values.filter((value) => value != null).map((value) => ({ label: JSON.stringify(value) }));
}

export function complete(target: AnyTarget, context: CompletionContext): CompletionResult | null {
  const typed = context.matchBefore(/"?[\w$-]*/);
  if (!typed || (typed.from === typed.to && !context.explicit)) return null;
  const text = context.state.doc.toString();
  const { path, isAtPropertyKey, previousNode } = getLocation(text, context.pos);
  // A closing quote starts nothing.
  if (previousNode && previousNode.offset < typed.from) return null;
  const end = context.pos + (/^[\w$-]*"/.exec(text.slice(context.pos, context.pos + 64))?.[0].length ?? 0);
  const options = isAtPropertyKey
    ? keysOf(schemasAt(target, text, path.slice(0, -1)), text[end] !== ":")
    : valuesOf(schemasAt(target, text, path));
  const replacing = options.map(
    ({ apply, ...option }): Completion => ({
      ...option,
      apply: (view) => {
        const insert = typeof apply === "string" ? apply : option.label;
        view.dispatch({
          changes: { from: typed.from, to: end, insert },
          selection: { anchor: typed.from + insert.length },
        });
      },
    }),
  );
  return { from: typed.from, options: replacing };
}

export function hover(target: AnyTarget, text: string, position: number): Tooltip | null {
  const { path, previousNode } = getLocation(text, position);
  const description =
    previousNode && schemasAt(target, text, path).find((schema) => schema.description)?.description;
  if (!description) return null;
  const dom = Object.assign(document.createElement("div"), {
    className: "help",
    textContent: description.replaceAll("`", ""),
  });
  return {
    pos: previousNode.offset,
    end: previousNode.offset + previousNode.length,
    create: () => ({ dom }),
  };
}
