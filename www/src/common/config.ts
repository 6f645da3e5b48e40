import type { Diagnostic, Language, Listings, Target } from "mcpwire/source";

export type AnyTarget = Target | "relay";

/** What is in the editor. */
export interface Config {
  text: string;
  target: AnyTarget;
}

/** With the tools of each of its servers that has been probed. */
export interface ProbedConfig extends Config {
  listings: Listings;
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
  "anthropic-agents": "Anthropic Managed Agents",
  "openai-realtime": "OpenAI Realtime",
  gemini: "Gemini",
  perplexity: "Perplexity",
  lmstudio: "LM Studio",
  relay: "mcpwire relay",
};

export const LANGUAGES: Record<Language, string> = {
  json: "JSON",
  python: "Python",
  typescript: "TypeScript",
  shell: "curl",
  yaml: "YAML",
  toml: "TOML",
};

export function isTarget(name: string | null): name is AnyTarget {
  return name !== null && Object.hasOwn(TARGETS, name);
}

export function isUnreadable(diagnostics: Diagnostic[]): boolean {
  return diagnostics.some(({ code }) => ["invalid-json", "invalid-syntax", "input-too-large"].includes(code));
}

export function isDesktopFile(diagnostics: Diagnostic[]): boolean {
  return diagnostics.some(({ code }) => code === "desktop-config");
}

/** The page has a checkbox where the library has an option. */
export function forThePage(message: string): string {
  return message
    .replace("; or accept it with `allow_widening`", "")
    .replace("pass the server's listing", "probe the server")
    .replace(/ To see its tools, run `mcpwire probe --login`.*/, "");
}

export function pretty(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The steps of a JSON Pointer. */
export function stepsOf(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}
