// What this release added to `mcpwire`, and all of `mcpwire/source`.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  type AnthropicAgentsToolset,
  build,
  type GeminiTool,
  type LmStudioIntegration,
  type OAuth,
  type PerplexityTool,
  probe,
  type Server,
} from "mcpwire";
import { check, convert, fix, type Language, readServers, type SourceOptions } from "mcpwire/source";
import { allOf, assertHas, MCP_URL } from "../../62ce434/program/shared.ts";

const url = "https://crm.example.com/mcp";
const crm: Server = {
  server_label: "crm",
  server_url: url,
  allowed_tools: ["find"],
  require_approval: "never",
};

allOf<NonNullable<OAuth["grant"]>>()("authorization_code", "client_credentials");

test("the new targets", () => {
  const gemini: GeminiTool | undefined = build([crm], { target: "gemini" }).body.tools[0];
  assertHas(gemini, { type: "mcp_server", name: "crm", url, allowed_tools: [{ tools: ["find"] }] });
  const perplexity: PerplexityTool | undefined = build([crm], { target: "perplexity" }).body.tools[0];
  assertHas(perplexity, { type: "mcp", server_url: url, allowed_tools: ["find"] });
  const local: LmStudioIntegration | undefined = build([crm], { target: "lmstudio" }).body.integrations[0];
  assertHas(local, { type: "ephemeral_mcp", server_label: "crm" });
  const toolset: AnthropicAgentsToolset | undefined = build([crm], { target: "anthropic-agents" }).body
    .tools[0];
  assertHas(toolset, { type: "mcp_toolset", mcp_server_name: "crm" });
  assertHas(build([crm], { target: "openai-realtime" }).body.session.tools[0], { server_label: "crm" });
});

test("a probe says whether a server wants OAuth", async () => {
  const wantsOauth: true | undefined = (await probe({ ...crm, server_url: MCP_URL })).wants_oauth;
  assert.equal(wantsOauth, undefined);
});

test("configs in each language", () => {
  const entry = { type: "mcp", server_label: "crm", server_url: url, require_approval: "sometimes" };
  const json = JSON.stringify({ model: "m", input: "Hi", tools: [entry] });
  const pairs = (sign: string) => Object.entries(entry).map(([key, value]) => `${key}${sign}"${value}"`);
  const texts: Record<Language, string> = {
    json,
    yaml: `tools:\n  - ${pairs(": ").join("\n    ")}\n`,
    toml: `[[tools]]\n${pairs(" = ").join("\n")}\n`,
    typescript: `client.responses.create(${json});`,
    python: `client.responses.create(tools=[dict(${pairs("=").join(", ")})])`,
    shell: `curl https://api.openai.com/v1/responses -d '${json}'`,
  };
  for (const language of allOf<Language>()("json", "yaml", "toml", "typescript", "python", "shell")) {
    const { ok, diagnostics } = check(texts[language], { language });
    assert.deepEqual([ok, diagnostics[0]?.code], [false, "invalid-value"], language);
  }
});

test("fixing, converting and reading code", () => {
  const options: SourceOptions = { filename: "agent.py" };
  const entry = `{"type": "mcp", "serverLabel": "crm", "server_url": os.environ["CRM_URL"], "require_approval": "never"}`;
  const code = `from openai import OpenAI\nOpenAI().responses.create(model="m", input="Hi", tools=[${entry}])\n`;
  const { text } = fix(code, options);
  assert.equal(text, code.replace("serverLabel", "server_label"));
  assert.equal(convert(text, { ...options, to: "relay" }).body?.servers?.[0]?.server_label, "crm");
  assertHas(readServers(text, options).servers[0]?.server, { server_url: { env: "CRM_URL" } });
});
