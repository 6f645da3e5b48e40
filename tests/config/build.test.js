import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { build, ConfigError, check, lock, permissions, redact } from "mcpwire";
import { describe, expect, test } from "vitest";

const server_url = "https://crm.example.com/mcp";
const crm = {
  server_label: "crm",
  server_url,
  authorization: { env: "CRM" },
  allowed_tools: ["find"],
  require_approval: "never",
};
const env = { CRM: "tok123\n" };
const flat = { type: "mcp", server_label: "crm", server_url, allowed_tools: ["find"] };
const nested = (transport) => ({
  type: "mcp",
  server_label: "crm",
  transport: { type: "http", server_url, ...transport },
  allowed_tools: ["find"],
});
const headers = { Authorization: "Bearer tok123" };

const BODIES = {
  "openai-responses": { tools: [{ ...flat, authorization: "tok123", require_approval: "never" }] },
  oci: { tools: [{ ...flat, authorization: "tok123", require_approval: "never" }] },
  azure: { tools: [{ ...flat, headers, require_approval: "never" }] },
  groq: { tools: [{ ...flat, headers, require_approval: "never" }] },
  xai: { tools: [{ ...flat, headers }] },
  "openai-agents": { agent: { tools: [nested({ authorization: "Bearer tok123" })] } },
  "openai-agents-saved": { tools: [nested()] },
  anthropic: {
    mcp_servers: [{ type: "url", name: "crm", url: server_url, authorization_token: "tok123" }],
    tools: [
      {
        type: "mcp_toolset",
        mcp_server_name: "crm",
        default_config: { enabled: false },
        configs: { find: { enabled: true } },
      },
    ],
  },
};

const schemaFor = (target) =>
  new Ajv({ strict: false, validateFormats: false }).compile(
    JSON.parse(readFileSync(`dist/schemas/${target}.json`)),
  );

test.each(Object.keys(BODIES))("builds for %s, and the shipped schema agrees", (target) => {
  const { body } = build([crm], { target, env });
  expect(body).toEqual(BODIES[target]);
  const isValid = schemaFor(target);
  expect(isValid(body)).toBe(true);
  expect(isValid(JSON.parse(JSON.stringify(body).replace('"crm"', "5")))).toBe(false);
});

test("the relay's schema takes a config and refuses a wrong one", () => {
  expect(schemaFor("relay")({ clients: [{ name: "web", routes: ["mcp"] }], servers: [crm] })).toBe(true);
  expect(schemaFor("relay")({ clients: [{ name: "web", routes: ["all"] }] })).toBe(false);
});

test("beta headers come with the body", () => {
  expect(build([crm], { target: "openai-agents", env }).headers).toEqual({ "OpenAI-Beta": "agents=v1" });
  expect(build([crm], { target: "anthropic", env }).headers).toEqual({
    "anthropic-beta": "mcp-client-2025-11-20",
  });
});

// Each kind of entry that the OpenAI Responses, OpenAI Agents and OCI guides show.
const stdio = {
  command: "/workspace/venv/bin/python",
  args: ["/workspace/lookup.py", "stdio"],
  cwd: "/workspace",
};
test.each([
  ["openai-responses", { server_url, require_approval: "never", allowed_tools: ["ask"] }],
  ["openai-responses", { server_url, headers: { Authorization: "Bearer YOUR_API_KEY" } }],
  ["oci", { server_url, server_description: "Dice.", require_approval: "never", allowed_tools: ["roll"] }],
  ["oci", { server_url, authorization: "$CALENDAR_TOKEN" }],
  ["openai-agents", { connection_origin: "service", required: true }, { type: "http", server_url }],
  [
    "openai-agents",
    { connection_origin: "environment", required: true },
    { type: "http", server_url: "http://localhost:8765/mcp" },
  ],
  ["openai-agents", { required: true }, { type: "stdio", ...stdio }],
  [
    "openai-agents",
    {},
    { type: "http", server_url, authorization: "Bearer YOUR_TOKEN", headers: { "X-Tenant-ID": "t1" } },
  ],
])("a guide's %s entry checks, and is reproduced: %j", (target, fields, transport) => {
  const entry = { type: "mcp", server_label: "crm", ...fields, ...(transport && { transport }) };
  expect(check(entry, { target }).ok).toBe(true);
  if (transport) expect(check(transport)).toMatchObject({ ok: true, target });
  const { type: _, ...address } = transport ?? {};
  const { body } = build(
    [{ server_label: "crm", ...fields, ...address, ...(transport && { require_approval: "never" }) }],
    { target },
  );
  expect((body.agent ?? body).tools).toEqual([transport ? entry : { require_approval: "always", ...entry }]);
});

function errorsOf(servers, options) {
  try {
    return build(servers, options) && [];
  } catch (error) {
    expect(error).toBeInstanceOf(ConfigError);
    return error.diagnostics
      .filter(({ severity }) => severity === "error")
      .map(({ code, path }) => `${code} ${path}`);
  }
}

test("it refuses what cannot work, and says where", () => {
  const target = "openai-agents";
  expect(errorsOf([crm], { target })).toEqual(["missing-secret /0/authorization"]);
  expect(errorsOf([{ server_label: "crm", server_url }], { target })).toEqual(["access-widened /0"]);
  expect(errorsOf([{ ...crm, allowed_tools: [] }], { target: "xai", env })).toEqual([
    "access-widened /0/allowed_tools",
  ]);
  expect(errorsOf([crm], { target, env: { CRM: "a\nb" } })).toEqual(["invalid-header /0/authorization"]);
  expect(errorsOf([{ server_label: "a", ...stdio }], { target: "oci" })).toEqual([
    "cannot-convert /0/command",
  ]);
  const [unresolved] = BODIES.oci.tools.map((tool) => ({ ...tool, authorization: { env: "CRM" } }));
  expect(errorsOf([], { target: "oci", env, request: { tools: [unresolved] } })).toEqual([
    "missing-secret /tools/0/authorization",
  ]);
  expect(errorsOf([crm], { target, env, request: { agent: "x" } })).toContain("invalid-value /agent");
  expect(errorsOf([crm], { target: "oci", env, request: { input: "cut \ud83d" } })).toEqual([]);
  expect(errorsOf(crm, { target, env })).toEqual(["invalid-value "]);
  const request = {
    agent: { model: "m" },
    environment: { type: "openai_hosted", network: { access: "disabled" } },
  };
  expect(errorsOf([{ server_label: "a", require_approval: "never", ...stdio }], { target, request })).toEqual(
    ["unsuitable-environment /environment/network/access"],
  );
});

test("it merges into a request, checks the whole and leaves the original alone", () => {
  const request = { model: "m", tools: [{ type: "web_search" }] };
  const [tool] = BODIES.oci.tools;
  expect(build([crm], { target: "oci", env, request }).body).toEqual({
    model: "m",
    tools: [{ type: "web_search" }, tool],
  });
  expect(request.tools).toHaveLength(1);
  expect(errorsOf([crm], { target: "oci", env, request: { tools: [tool] } })).toEqual([
    "duplicate-label /0/server_label",
  ]);
});

const tools = [
  { name: "find", input_schema: {}, annotations: { readOnlyHint: true } },
  { name: "pay", input_schema: {} },
];

test.each([
  [{}, "asks asks"],
  [{ allowed_tools: [], require_approval: "never" }, "hidden hidden"],
  [{ allowed_tools: { read_only: true }, require_approval: "never" }, "runs hidden"],
  [{ require_approval: { never: { read_only: true } } }, "runs asks"],
  [{ require_approval: { always: { tool_names: ["pay"] } } }, "asks asks"],
  [
    { require_approval: { always: { tool_names: ["pay"] }, never: { tool_names: ["find", "pay"] } } },
    "runs asks",
  ],
])("permissions of %j", (fields, expected) => {
  expect(
    permissions({ server_label: "crm", ...fields }, tools)
      .map(({ access }) => access)
      .join(" "),
  ).toBe(expected);
});

test("a lock has a fixed format, whatever the order of keys", () => {
  const locked = lock({
    crm: [{ name: "find", inputSchema: { type: "object", maximum: 1.0 }, description: "Finds." }],
  });
  expect(JSON.stringify(locked)).toBe(
    '{"version":1,"servers":{"crm":{"find":{"description":"Finds.","input_schema":{"maximum":1,"type":"object"}}}}}',
  );
});

describe("redact", () => {
  test("masks every place that holds a secret, and keeps references", () => {
    const input = {
      max_output_tokens: 5,
      tools: [
        {
          server_url: "https://me:s3cret@crm.example.com/v1/s3cret/mcp?k=s3cret",
          authorization: { env: "CRM" },
          headers: { Authorization: "Bearer s3cret", "X-Id": "s3cret" },
        },
        {
          transport: {
            env: { HOME: "s3cret" },
            args: ["--api-key", "s3cret", "--header", "X-Id: s3cret", "--token=s3cret", "--port", "80"],
          },
        },
        { type: "function", parameters: { properties: { headers: { type: "object" } } } },
      ],
      mcp_servers: [{ authorization_token: "s3cret" }],
    };
    expect(JSON.stringify(redact(input))).toBe(
      JSON.stringify(input).replace("me:", "").replaceAll("s3cret", "[redacted]"),
    );
  });

  test("masks a value of several words, and a login with odd characters", () => {
    expect(redact("{'Authorization': 'Token s3cret', 'required': True}")).not.toContain("s3cret");
    expect(
      redact({ args: ["--password", "a s3cret"], url: "https://u:s3cret!x@crm.example.com/mcp" }),
    ).toEqual({
      args: ["--password", "[redacted]"],
      url: "https://[redacted]@crm.example.com/mcp",
    });
  });

  test.each([
    '{"authorisaton": "s3cret", "heders": {"A": "s3cret", "B: s3cret": ""}, "server_ulr": "https://a.example.com/?k=s3cret"}',
    '{"authorization": ["s3cret"], "api_key": {"value": "s3cret"}, "setup_commands": ["s3cret"]}',
    '{"mcpServers": {"schema": {"env": {"A": "s3cret"}}, "auth": {"command": "run", "env": {"A": "s3cret"}}}}',
    '{\n  // "authorization": "s3cret",\n  "token": "s3cret", /* Bearer s3cret */\n}',
    "{'authorization': 's3cret', 'required': True}",
    '{"headers": {"Tenant": "s3cret", "Authorization": "Bearer s3cret"',
    "curl -H 'Authorization: Bearer s3cret' https://crm.example.com/mcp?key=s3cret",
  ])("keeps the layout of %j", (text) => {
    expect(redact(text)).toBe(text.replaceAll("s3cret", "[redacted]"));
  });
});

test("a Headers, a Map or a Set is read for what it holds", () => {
  for (const given of [new Headers({ "x-tenant": "a" }), new Map([["x-tenant", "a"]])]) {
    const server = { ...crm, headers: given, allowed_tools: new Set(["find"]) };
    expect(build([server], { target: "openai-responses", env }).body.tools).toMatchObject([
      { headers: { "x-tenant": "a" }, allowed_tools: ["find"] },
    ]);
  }
});

test("an unknown key that looks like a restriction is not just left out", () => {
  const server = { ...crm, disabled_tools: ["erase"] };
  expect(() => build([server], { target: "oci", env })).toThrow("looks like a restriction");
});

test("a saved agent gets no header that is a reference", () => {
  const server = { ...crm, headers: { "X-Api": { env: "CRM" }, "X-Tenant": "a" } };
  const { body } = build([server], { target: "openai-agents-saved", env });
  expect(body.tools[0].transport.headers).toEqual({ "X-Tenant": "a" });
});

test("approval lists are judged as they were written", () => {
  const require_approval = {
    always: { tool_names: ["find", "refnd"] },
    never: { tool_names: ["find", "refund"] },
  };
  const listings = { crm: [{ name: "find" }, { name: "refund" }] };
  const server = { ...crm, allowed_tools: undefined, require_approval };
  const { diagnostics } = build([server], { target: "openai-responses", env, listings });
  expect(diagnostics.map(({ code }) => code).sort()).toEqual(["approval-conflict", "unknown-tool"]);
});
