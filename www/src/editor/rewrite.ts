// Changes to the config that keep its comments and layout. `convert` decides how each dialect spells them.

import {
  applyEdits,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  parse,
  parseTree,
} from "jsonc-parser";
import { convert, type Permission, type Server } from "mcpwire";
import { type AnyTarget, type Config, pretty } from "../config.ts";

type Entry = Record<string, unknown>;

const formattingOptions = { insertSpaces: true, tabSize: 2 };

const set = (text: string, path: JSONPath, value: unknown) =>
  applyEdits(text, modify(text, path, value, { formattingOptions }));

/** The lists that a target's body has for this server, each with its path and its one entry. */
function spell(server: Server, target: AnyTarget): { path: string[]; entry: Entry }[] {
  const { body, diagnostics } = convert({ type: "mcp", ...server }, { from: "openai-responses", to: target });
  if (!body)
    throw new Error(
      diagnostics.find(({ severity }) => severity === "error")?.message.replace(/; or accept it.*/, "."),
    );
  const { agent, tools, mcp_servers, servers } = body as { agent?: { tools: Entry[] } } & Record<
    "tools" | "mcp_servers" | "servers",
    Entry[] | undefined
  >;
  const lists = Object.entries({ mcp_servers, servers, tools, "agent.tools": agent?.tools });
  return lists.flatMap(([path, list]) => (list?.[0] ? [{ path: path.split("."), entry: list[0] }] : []));
}

export function addServer({ text, target }: Config, server: Server): string {
  const root = parseTree(text);
  const isEntry = root !== undefined && findNodeAtLocation(root, ["type"]) !== undefined;
  const start = !root
    ? pretty({})
    : isEntry
      ? `${text.slice(0, root.offset)}[${text.slice(root.offset).trimEnd()}\n]\n`
      : text;
  const isList = isEntry || root?.type === "array";
  return spell(server, target).reduce(
    (edited, { path, entry }) => set(edited, [...(isList ? [] : path), -1], entry),
    start,
  );
}

function toPath(root: Node, pointer: string): JSONPath {
  const steps = pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return steps.reduce<JSONPath>(
    (path, step) => path.concat(findNodeAtLocation(root, path)?.type === "array" ? Number(step) : step),
    [],
  );
}

/** Rewrites the filter and the approval of the entry at `pointer`, so that they give exactly these permissions. */
export function setPermissions(
  { text, target }: Config,
  pointer: string,
  label: string,
  permissions: Permission[],
): string {
  const named = (...levels: string[]) =>
    permissions.filter(({ access }) => levels.includes(access)).map(({ name }) => name);
  const [allowed_tools, tool_names] = [named("asks", "runs"), named("runs")];
  const require_approval =
    tool_names.length === 0 ? "always" : named("asks").length === 0 ? "never" : { never: { tool_names } };
  const stand: Server = {
    server_label: "server",
    server_url: "https://example.com/mcp",
    allowed_tools,
    require_approval,
  };
  const entry = spell(stand, target).at(-1)?.entry ?? {};

  const root = parseTree(text);
  if (!root) return text;
  let path = toPath(root, pointer);
  if (target === "anthropic") {
    const toolset = parse(text).tools?.findIndex((tool: Entry) => tool.mcp_server_name === label) ?? -1;
    if (toolset < 0) throw new Error("This server has no toolset to edit.");
    path = ["tools", toolset];
  }
  const keys = target === "anthropic" ? ["default_config", "configs"] : ["allowed_tools", "require_approval"];
  return keys.reduce((edited, key) => set(edited, [...path, key], entry[key]), text);
}
