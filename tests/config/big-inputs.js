// Inputs that cost the most for their size, each as large as the limits allow or just past them.
// Run as a script, it gives the named input to every function and prints what came of each call.

import { build, ConfigError, check, convert, fix, lock, permissions, readServers, redact } from "mcpwire";
import { createRelay } from "mcpwire/worker";

const MIB = 1 << 20;
const VALUES = 249_000;
const SETTINGS = 99_000;
const url = "https://crm.example.com/mcp";
const clients = [{ name: "web", routes: ["mcp"] }];

const times = (count, make) => Array.from({ length: Math.floor(count) }, (_, index) => make(index));
const keyed = (count, make, name = (index) => `k${index}`) =>
  Object.fromEntries(times(count, (index) => [name(index), make(index)]));
/** Fifty values, and the costliest that there are: objects of one key. */
const nest = (levels = 50) => times(levels - 1, () => 0).reduce((inner) => ({ a: inner }), 0);
const nests = (values) => times(values / 50, () => nest());
const filled = (piece, bytes = 8 * MIB - 1000) => piece.repeat(Math.floor(bytes / Buffer.byteLength(piece)));
const longKey = "/".repeat(1000);
const server = (fields, index = 0) => ({
  server_label: `s${index}`,
  server_url: url,
  require_approval: "never",
  ...fields,
});
const ordinaryTool = (index) => ({
  name: `tool_${index}`,
  description: "Finds the records that match, and returns a page of them. ".repeat(4),
  inputSchema: {
    type: "object",
    properties: keyed(12, () => ({ type: "string", description: "A field to match records by." })),
    required: ["k0", "k1"],
  },
});

/** What each function makes of some servers, as entries, as a relay's and as its own argument. */
function withServers(servers, { request, relay, ...options } = {}) {
  const tools = servers.map((fields) => ({ type: "mcp", ...fields }));
  const config = { clients, servers, ...relay };
  return {
    ...withText(JSON.stringify({ model: "m", ...request, tools }), options),
    build: () => build(servers, { target: "openai-responses", request, ...options }),
    buildAnthropic: () => build(servers, { target: "anthropic", request, ...options }),
    checkRelay: () => check(config, options),
    convertRelay: () => convert(config, { to: "relay", ...options }),
    convertAgents: () => convert(config, { to: "openai-agents", ...options }),
    createRelay: () => createRelay(config),
    permissions: () => permissions(servers[0], options.listings?.s0 ?? []),
  };
}

function withText(text, options = {}) {
  return {
    check: () => check(text, options),
    fix: () => fix(text),
    convert: () => convert(text, { to: "azure", ...options }),
    toAnthropic: () => convert(text, { to: "anthropic", ...options }),
    toRelay: () => convert(text, { to: "relay", ...options }),
    readServers: () => readServers(text, options),
    redact: () => redact(text),
  };
}

function withTools(tools, servers = [server({ allowed_tools: { read_only: false } })]) {
  const listings = { s0: tools };
  const definitions = tools.map(({ name, inputSchema = null, ...rest }) => [
    name,
    { ...rest, input_schema: inputSchema },
  ]);
  const relay = { lock: { version: 1, servers: { s0: Object.fromEntries(definitions) } } };
  return { ...withServers(servers, { listings, relay }), lock: () => lock(listings) };
}

const desktop = (mcpServers, options) => withText(JSON.stringify({ mcpServers }), options);
const command = (line) => desktop({ a: { command: "sh", args: ["-c", line] } });

/** Every call on these must succeed. */
export const ORDINARY = {
  "2,000 servers": () =>
    withServers(
      times(2000, (index) =>
        server({ authorization: "abc", allowed_tools: times(10, (tool) => `tool_${index}_${tool}`) }, index),
      ),
    ),
  "a 5 MB image": () =>
    withServers([server()], { request: { input: [{ type: "input_image", image_url: filled("A", 7e6) }] } }),
  "a lock of 5,000 tools": () => withTools(times(5000, ordinaryTool), [server()]),
};

export const COSTLY = {
  "8 MiB of empty objects": () => withText(`[${filled("{},")}{}]`),
  "8 MiB of numbers": () => withText(`{"env":[${filled("1,")}1]}`),
  "8 MiB of comments": () => withText(`[${filled("/**/")}]`),
  "8 MiB of accents": () => withText(`[{"server_label":"a","server_description":"${filled("é")}"}]`),
  "200 MB of spaces": () => withText(" ".repeat(200e6)),
  "the most empty entries": () => withServers(times(10_000, () => ({}))),
  "too many empty entries": () => withServers(times(SETTINGS, () => ({}))),
  "the most servers": () =>
    withServers(
      times(10_000, (index) =>
        server({ headers: { A: { env: "A" } }, server_description: "d".repeat(600) }, index),
      ),
      { env: { A: "a" } },
    ),
  "the most fixes": () =>
    withServers(
      times(10_000, (index) => ({
        serverLabel: `s${index}`,
        URL: url,
        Authorization: "Bearer a",
        Headers: {},
        deferLoading: "false",
        allowedTools: [],
      })),
    ),
  "nests in a request": () =>
    withServers([server()], { request: { input: nests(VALUES), text: filled("a", 6 * MIB) } }),
  "12 MiB of images": () => withServers([server()], { request: { input: filled("a", 12 * MIB - 2000) } }),
  "every option at once": () => {
    const tools = [{ name: "a", description: filled("a", 2.5 * MIB), inputSchema: nests(VALUES) }];
    const locked = {
      version: 1,
      servers: { s0: { a: { description: tools[0].description, input_schema: tools[0].inputSchema } } },
    };
    return withServers([server()], { listings: { s0: tools }, lock: locked, relay: { lock: locked } });
  },
  "a request and listings at once": () =>
    withServers([server()], {
      request: { input: nests(VALUES), text: filled("a", 6 * MIB) },
      listings: {
        s0: times(49_000, (index) => ({ name: `${index}`.padEnd(63, "t") })),
      },
    }),
  "too many empty clients": () =>
    withServers([server()], { relay: { clients: times(SETTINGS, () => ({})) } }),
  "images and nests in a request": () =>
    withServers([server()], { request: { input: nests(VALUES), text: filled("a", 3 * MIB) } }),
  "nests in a server": () =>
    withServers([server({ request_metadata: { a: nests(SETTINGS), b: filled("a", 7 * MIB) } })]),
  "nests in an Agents server": () => {
    const request_metadata = { a: nests(SETTINGS), b: filled("a", 6 * MIB) };
    const tool = {
      type: "mcp",
      server_label: "a",
      transport: { type: "http", server_url: url },
      request_metadata,
    };
    return withText(
      JSON.stringify({ agent: { model: "m", tools: [tool] }, input: nests(VALUES - SETTINGS) }),
    );
  },
  "nests in both": () =>
    withServers([server({ request_metadata: { a: nests(SETTINGS) } })], {
      request: { input: nests(VALUES - SETTINGS), text: filled("a", 6 * MIB) },
    }),
  "nests in a client": () =>
    withServers([server()], {
      relay: { clients: [{ ...clients[0], request: { a: nests(SETTINGS), b: filled("a", 7 * MIB) } }] },
    }),
  "nests in a toolset": () =>
    withText(
      JSON.stringify({
        mcp_servers: [{ type: "url", name: "a", url }],
        tools: [
          {
            type: "mcp_toolset",
            mcp_server_name: "a",
            tools: [{ name: "a", a: nests(SETTINGS), b: filled("a", 6 * MIB) }],
          },
        ],
        messages: nests(VALUES - SETTINGS),
      }),
    ),
  "many keys": () => withText(JSON.stringify(keyed(VALUES, () => 0))),
  "many unknown keys": () => withServers([server(keyed(SETTINGS, () => 0))]),
  "many duplicate keys": () =>
    withText(`${`{"${longKey}":`.repeat(60)}{${'"a":0,'.repeat(VALUES)}}${"}".repeat(60)}`),
  "a key of 4 MiB": () =>
    withServers([server({ headers: { [filled("k", 4 * MIB)]: keyed(SETTINGS, () => 0) } })]),
  "long keys with many children": () =>
    withText(
      JSON.stringify({
        projects: {
          [longKey]: {
            mcpServers: {
              [longKey]: {
                url,
                args: times(SETTINGS / 2, () => 0),
                disabledTools: times(SETTINGS / 2, (index) => `t${index}`),
              },
            },
            disabledMcpServers: times(140_000, String),
          },
        },
      }),
    ),
  "many headers": () =>
    withServers([server({ server_label: "s".repeat(1000), headers: keyed(SETTINGS, () => "v".repeat(60)) })]),
  "many names": () =>
    withServers([server({ allowed_tools: times(SETTINGS, (index) => `${index}`.padEnd(80, "t")) })]),
  "half as many names": () =>
    withServers([server({ allowed_tools: times(SETTINGS / 2, (index) => `${index}`.padEnd(160, "t")) })]),
  "a long label": () => withServers([server({ server_label: filled("a ") })]),
  "a long URL": () => withServers([server({ server_url: `${url}${filled("/A")}` })]),
  "a long query": () => withServers([server({ server_url: `${url}?${filled("a=b&")}` })]),
  "a long command": () => command(filled("a ")),
  "a command of flags": () => command(filled("-a b=c ")),
  "a command of quotes": () => command(filled("“a ‘")),
  "a variable used often": () =>
    withServers([server({ headers: keyed(SETTINGS / 2, () => ({ env: "A" })) })], {
      env: { A: filled("a", MIB) },
    }),
  "a wrapper's variable used often": () =>
    desktop({
      a: {
        command: "mcp-remote",
        args: [url, ...times(40_000, (index) => ["--header", `h${index}:\${A}`]).flat()],
        env: { A: filled("a", MIB) },
      },
    }),
  "many clients": () =>
    withServers(
      times(10_000, (index) => server({ server_url: "http://localhost/mcp" }, index)),
      {
        relay: {
          upstream: { target: "openai-responses" },
          clients: times(14_000, (index) => ({ name: `c${index}`, servers: ["s0"] })),
        },
      },
    ),
  "many tiny tools": () => withTools(times(VALUES / 2, (index) => ({ name: `t${index}` }))),
  "the most listed tools": () => withTools(times(49_000, (index) => ({ name: `${index}`.padEnd(63, "t") }))),
  "one huge tool": () =>
    withTools([{ name: "a", description: filled("a", 6 * MIB), inputSchema: nests(VALUES) }]),
  "one huge tool, listed and locked": () =>
    withTools([{ name: "a", description: filled("a", 4.5 * MIB), inputSchema: nests(VALUES) }]),
  "nests in a server and a lock": () =>
    withServers([server({ request_metadata: { a: nests(SETTINGS), b: filled("a", 6.5 * MIB) } })], {
      relay: { lock: { version: 1, servers: { s0: { a: { input_schema: nests(VALUES - SETTINGS) } } } } },
    }),
  "nests in many tools": () =>
    withTools(
      times(VALUES / 53, (index) => ({
        name: `t${index}`,
        description: "d".repeat(1000),
        inputSchema: nest(),
      })),
    ),
  "one listing for every server": () =>
    withTools(
      [{ name: "a", inputSchema: nests(VALUES - 60_000) }],
      times(10_000, () => server()),
    ),
  "many misspelt tools": () =>
    withTools(
      times(49_000, (index) => ({ name: `${index}`.padStart(63, "t") })),
      [server({ allowed_tools: times(20_000, (index) => `${index}x`.padStart(63, "t")) })],
    ),
  "many patterns": () =>
    desktop(
      { s0: { url, disabledTools: times(SETTINGS, (index) => `*x${index}*`) } },
      { listings: { s0: times(40_000, (index) => ({ name: `t${index}` })) } },
    ),
  "many choices": () =>
    withServers([server({ allowed_tools: times(SETTINGS, String) })], {
      request: {
        tool_choice: { tools: times(35_000, () => ({ type: "mcp", server_label: "s0", name: "a" })) },
      },
    }),
};

/** `ok`, or the codes of the errors. Anything else that is thrown, such as a trap, ends the process. */
export function outcome(call) {
  try {
    const result = call();
    if (result.ok === false) throw new ConfigError(result.diagnostics);
    return "ok";
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const errors = error.diagnostics.filter(({ severity }) => severity === "error");
    return [...new Set(errors.map(({ code }) => code))].join();
  }
}

if (process.argv[1] === import.meta.filename) {
  const calls = Object.entries({ ...ORDINARY, ...COSTLY }[process.argv[2]]());
  console.log(JSON.stringify(Object.fromEntries(calls.map(([name, call]) => [name, outcome(call)]))));
}
