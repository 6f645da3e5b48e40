// LiteLLM's proxy, which runs MCP tools for a model as the relay does: `pip install 'litellm[proxy]'`.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { output } from "../../pkg-scripts/shell.mjs";
import { freePort, scratch, startProcess } from "../support/processes.js";

export const LITELLM_TOOLS = [
  { type: "mcp", server_label: "litellm", server_url: "litellm_proxy", require_approval: "never" },
];

/** Nothing unless `litellm` is on the PATH. */
export async function startLiteLlm(modelUrl, serverUrl) {
  if (!output("which", ["litellm"])) return undefined;
  const [file, port, apiKey] = [
    join(scratch(), "config.yaml"),
    await freePort(),
    `sk-${crypto.randomUUID()}`,
  ];
  // A provider that LiteLLM knows only by Chat Completions.
  const litellm_params = { model: "llamafile/m", api_base: modelUrl, api_key: "none" };
  const config = {
    model_list: [{ model_name: "m", litellm_params }],
    mcp_servers: { crm: { url: serverUrl, transport: "http" } },
    general_settings: { master_key: apiKey },
  };
  writeFileSync(file, JSON.stringify(config));
  // It would otherwise fetch its tables, and name the tools in a way that the scripted model does not know.
  const env = {
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
    MCP_TOOL_PREFIX_SEPARATOR: "__",
  };
  const args = ["--config", file, "--host", "127.0.0.1", "--port", port, "--telemetry", "False"];
  const { close } = await startProcess("litellm", args, /Uvicorn running/, { env });
  return { close, client: new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey }) };
}
