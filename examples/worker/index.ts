import { createRelay, RelayStore } from "mcpwire/worker";

export { RelayStore };

export default createRelay({
  upstream: {
    target: "openai-responses",
    base_url: { env: "OPENAI_BASE_URL" },
    api_key: { env: "OPENAI_API_KEY" },
    models: ["gpt-5.4"],
  },
  clients: [{ name: "web", token: { env: "WEB_TOKEN" } }],
  servers: [
    {
      server_label: "deepwiki",
      server_url: "https://mcp.deepwiki.com/mcp",
      require_approval: { never: { tool_names: ["ask_question", "read_wiki_structure"] } },
    },
  ],
});
