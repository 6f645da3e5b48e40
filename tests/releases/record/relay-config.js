// A relay config with every key of the release's schema, but `upstream`, which cannot stand beside `upstreams`.

/** A relay reaches its servers over HTTP only. */
const STDIO_KEYS = ["command", "args", "cwd", "env_vars"];

export function everyKeyConfig(schema, lock) {
  const limits = Object.entries(schema.properties.limits.properties).map(([name, limit]) => [
    name,
    limit.default,
  ]);
  const pay = { server_label: "crm", tool: "pay" };
  const read = { input_schema: { properties: { size: {}, owner: {}, folder: {} } } };
  const config = {
    $schema: "./node_modules/mcpwire/dist/schemas/relay.json",
    upstreams: [
      {
        name: "main",
        tool_loop: true,
        target: "openai-responses",
        base_url: "https://model.example.com/v1",
        api_key: { env: "API_KEY" },
        api_key_header: "x-api-key",
        headers: { "OpenAI-Project": "shop" },
        models: ["m", "large"],
        allow: ["service_tier"],
      },
      { name: "spare", target: "anthropic", api_key: { env: "SPARE_KEY" }, models: ["spare"] },
      { name: "hosted", target: "openai-agents", api_key: { env: "API_KEY" }, models: ["agent"] },
    ],
    fallbacks: { m: ["spare"] },
    clients: [
      {
        name: "web",
        token: { env: "WEB_TOKEN" },
        servers: ["crm", "mail", "stock"],
        models: ["m", "spare"],
        budget: { tokens_per_day: 100_000 },
        routes: ["responses", "agents", "mcp"],
        request: { max_output_tokens: 2000 },
        handles_approval: true,
      },
    ],
    origins: ["https://app.example.com"],
    servers: [
      {
        server_label: "crm",
        server_description: "Orders and payments.",
        server_url: { prefix: "https://", env: "CRM_HOST", suffix: "/mcp" },
        authorization: { env: "CRM_TOKEN" },
        headers: { "X-Tenant": "shop" },
        allowed_tools: ["find", "pay"],
        require_approval: { always: { tool_names: ["pay"] }, never: { tool_names: ["find"] } },
        defer_loading: false,
        allowed_callers: ["direct"],
        required: true,
        connection_origin: "service",
        request_metadata: { team: "sales" },
      },
      {
        server_label: "mail",
        connector_id: "connector_gmail",
        authorization: { env: "MAIL_TOKEN" },
        allowed_tools: { read_only: true },
        require_approval: "always",
      },
      {
        server_label: "stock",
        tunnel_id: `tunnel_${"0123456789abcdef".repeat(2)}`,
        require_approval: "never",
      },
      {
        server_label: "wiki",
        server_url: "https://wiki.example.com/mcp",
        credential_id: "cred_1",
        require_approval: "never",
      },
      {
        server_label: "files",
        server_url: "https://files.example.com/mcp",
        oauth: {
          redirect_uri: "https://app.example.com/connected",
          scopes: ["read"],
          client_metadata_url: "https://app.example.com/client.json",
          shared: false,
        },
      },
      {
        server_label: "reports",
        server_url: "https://reports.example.com/mcp",
        oauth: {
          grant: "client_credentials",
          issuer: "https://login.example.com",
          client_id: "shop",
          client_secret: { env: "REPORTS_SECRET" },
        },
      },
    ],
    encryption_key: [{ env: "NEW_KEY" }, { env: "OLD_KEY" }],
    call_rules: [
      { ...pay, when: { order: { starts_with: "A", ends_with: "1" } }, access: "runs" },
      { ...pay, when: { order: { eq: "B2", in: ["B2"] } }, access: "refused", reason: "It is on hold." },
      {
        server_label: "files",
        tool: "read",
        when: { size: { gt: 0, gte: 1, lt: 9, lte: 8 } },
        access: "runs",
      },
    ],
    pinned_arguments: [
      { server_label: "files", argument: "owner", from: "user" },
      { server_label: "files", tool: "read", argument: "folder", value: "shared" },
    ],
    public_headers: ["X-Tenant"],
    lock: {
      ...lock,
      servers: { ...lock.servers, mail: {}, stock: {}, wiki: {}, reports: {}, files: { read } },
    },
    limits: Object.fromEntries(limits),
    audit_arguments: false,
    store_conversations: true,
  };
  const used = new Set([...STDIO_KEYS, "upstream"]);
  JSON.stringify(config, (key, value) => used.add(key) && value);
  const missing = keysOf(schema).filter((key) => !used.has(key));
  if (missing.length > 0) throw new Error(`Add these keys to the relay config: ${missing.join(", ")}.`);
  return config;
}

function keysOf(schema) {
  if (typeof schema !== "object" || schema === null) return [];
  return [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysOf)];
}
