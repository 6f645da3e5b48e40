import { type AnyTarget, type Config, pretty } from "./config.ts";
import { local } from "./local.ts";

export interface Example extends Config {
  name: string;
}

const example = (name: string, target: AnyTarget, value: object): Example => ({
  name,
  target,
  text: `${pretty(value)}\n`,
});

const [label, url, tools] = local?.usesOpenAi
  ? ["deepwiki", "https://mcp.deepwiki.com/mcp", '["ask_question", "read_wiki_structure"]']
  : ["crm", "https://crm.example.com/mcp", '["get_customer", "roll_dice", "change_plan"]'];

export const FIRST_EXAMPLE: Example = {
  name: "A config with mistakes",
  target: "openai-responses",
  text: `// Fix the two mistakes in this request.
// Then convert it, probe it and run it.
{
  "model": "gpt-5.4",
  "input": "Hello",
  "tools": [
    {
      "type": "mcp",
      "server_label": "${label}",
      "server_url": "${url}",
      "allowedTools": ${tools},
      "require_approval": "Always"
    }
  ]
}
`,
};

const crm = { type: "mcp", server_label: "crm", server_url: "https://crm.example.com/mcp" };
const unasked = { ...crm, require_approval: "never" };
const request = (model: string, tool: object, rest?: object) => ({
  model,
  input: "Look up customer 123",
  tools: [tool],
  ...rest,
});
const responses = (name: string, tool: object, rest?: object) =>
  example(name, "openai-responses", request("gpt-5.4", tool, rest));
const oci = (name: string, tool: object) =>
  example(name, "oci", request("openai.gpt-oss-120b", tool, { stream: true }));
const http = (transport?: object) => ({ type: "http", server_url: crm.server_url, ...transport });
const agents = (name: string, tool: object, rest?: object) =>
  example(name, "openai-agents", {
    agent: { model: "gpt-5.4", tools: [{ type: "mcp", server_label: "crm", ...tool, required: true }] },
    environment: { type: "none" },
    input: "Look up customer 123",
    ...rest,
  });

export const EXAMPLES: Record<string, Example[]> = {
  "Start here": [FIRST_EXAMPLE],
  "OpenAI Responses": [
    responses("A remote server", unasked),
    responses("Only some tools", { ...unasked, allowed_tools: ["get_customer"] }),
    responses("Asking for approval", {
      ...crm,
      require_approval: { never: { tool_names: ["get_customer"] } },
    }),
    responses(
      "Answering an approval",
      { ...crm, require_approval: "always" },
      {
        previous_response_id: "resp_123",
        input: [{ type: "mcp_approval_response", approval_request_id: "mcpr_123", approve: true }],
      },
    ),
    responses("A key in a header", {
      ...unasked,
      headers: { Authorization: { prefix: "Bearer ", env: "CRM_TOKEN" } },
    }),
  ],
  "OpenAI Agents": [
    agents("Connecting from OpenAI", { transport: http(), connection_origin: "service" }),
    agents(
      "Connecting from your environment",
      { transport: http({ server_url: "http://localhost:8765/mcp" }), connection_origin: "environment" },
      {
        environment: { type: "self_hosted", workspace_directory: "/workspace" },
      },
    ),
    agents(
      "A stdio server",
      {
        transport: {
          type: "stdio",
          command: "python3",
          args: ["lookup.py"],
          cwd: "/workspace",
          env_vars: ["CRM_TOKEN"],
        },
      },
      {
        environment: { type: "openai_hosted", network: { access: "enabled" } },
      },
    ),
    agents("A token for one session", {
      transport: http({
        authorization: { prefix: "Bearer ", env: "CRM_TOKEN" },
        headers: { "X-Tenant-ID": "acme" },
      }),
    }),
    agents(
      "A vault credential",
      { transport: http(), credential_id: "cred_123", allowed_tools: ["get_customer"] },
      { vault_ids: ["vault_123"] },
    ),
  ],
  OCI: [
    oci("A described server", { ...unasked, server_description: "Customers and their plans." }),
    oci("A subset of its tools", { ...unasked, allowed_tools: ["roll_dice"] }),
    oci("An access token", { ...unasked, authorization: { env: "CRM_TOKEN" } }),
  ],
  Others: [
    example("An Anthropic toolset", "anthropic", {
      mcp_servers: [{ type: "url", name: "crm", url: crm.server_url }],
      tools: [{ type: "mcp_toolset", mcp_server_name: "crm", configs: { change_plan: { enabled: false } } }],
    }),
    example("A desktop mcp.json", "openai-responses", {
      mcpServers: {
        crm: {
          command: "npx",
          args: ["-y", "mcp-remote", crm.server_url, "--header", "Authorization: Bearer ${CRM_TOKEN}"],
        },
      },
    }),
  ],
};
