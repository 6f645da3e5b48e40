import { type McpTool, type Permission, permissions } from "mcpwire";
import type { Plan } from "#dist/playground/core.js";
import type { ServerState } from "../servers/use-servers.ts";

export const ACCESS = {
  runs: { tone: "ok", words: "runs" },
  asks: { tone: "warning", words: "asks first" },
  rules: { tone: "info", words: "by rules" },
  hidden: { tone: "", words: "hidden" },
};

export interface Tool extends McpTool, Permission {
  /** The same as `access`, unless it depends on each call. */
  decided: keyof typeof ACCESS;
}

export function toolsOf({ server, probed }: ServerState, { rules, errors }: Plan): Tool[] {
  // With errors, the server may lack a filter that the config means it to have.
  const listed = errors.length === 0 ? (probed?.tools ?? []) : [];
  const ruled = rules.call_rules?.filter((rule) => rule.server_label === server.server_label) ?? [];
  return permissions(server, listed).map(({ name, access }, index) => {
    const hasRules = access !== "hidden" && ruled.some(({ tool }) => tool === name);
    return { input_schema: {}, ...listed[index], name, access, decided: hasRules ? "rules" : access };
  });
}
