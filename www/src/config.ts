import type { Target } from "mcpwire";

export type AnyTarget = Target | "relay";

/** What is in the editor. */
export interface Config {
  text: string;
  target: AnyTarget;
}

export const TARGETS: Record<AnyTarget, string> = {
  "openai-responses": "OpenAI Responses",
  "openai-agents": "OpenAI Agents",
  "openai-agents-saved": "OpenAI Agents (saved)",
  oci: "OCI",
  azure: "Azure OpenAI",
  xai: "xAI",
  groq: "Groq",
  anthropic: "Anthropic",
  relay: "mcpwire relay",
};

export function isTarget(name: string | null): name is AnyTarget {
  return name !== null && Object.hasOwn(TARGETS, name);
}

export function pretty(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
