// Serves the playground and a relay in workerd, on loopback.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { RelayConfig } from "mcpwire/worker";
import { build, preview } from "vite";
import { startDemoMcp } from "../tests/servers/demo-mcp.ts";
import { SCRIPTED_MODEL, startScriptedModel } from "../tests/servers/scripted-model.ts";
import type { Local } from "../www/src/local.ts";
import { startWorkerd } from "./workerd.ts";

const { OPENAI_API_KEY, OPENAI_BASE_URL, MCPWIRE_CHAT_URL, MCPWIRE_MODEL, PORT, RELAY_PORT } = process.env;

/** The usual port if it is free, else any. */
async function choosePort(usual: number): Promise<number> {
  const server = createServer().listen(usual, "127.0.0.1");
  if (!(await once(server, "listening").catch(() => false))) return choosePort(0);
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function firstModel(baseUrl: string): Promise<string> {
  const listing = await fetch(`${baseUrl.replace(/\/$/, "")}/models`)
    .then((reply) => reply.json())
    .catch(() => undefined);
  if (listing?.data?.[0]?.id) return listing.data[0].id;
  console.error(
    "MCPWIRE_CHAT_URL lists no models. Check that it is running and ends in /v1, or set MCPWIRE_MODEL.",
  );
  process.exit(1);
}

const port = await choosePort(Number(PORT ?? 5173));
const origins = [`http://127.0.0.1:${port}`, `http://localhost:${port}`] as const;
const demo = await startDemoMcp({ origins: [...origins] });
const crm = {
  server_label: "crm",
  server_url: demo.url,
  require_approval: { never: { tool_names: ["get_customer", "roll_dice"] } },
};

async function chooseModel(): Promise<{ model: string } & Pick<RelayConfig, "upstream" | "servers">> {
  if (MCPWIRE_CHAT_URL) {
    const model = MCPWIRE_MODEL ?? (await firstModel(MCPWIRE_CHAT_URL));
    return {
      model,
      upstream: { target: "chat-completions", base_url: MCPWIRE_CHAT_URL, models: [model] },
      servers: [crm],
    };
  }
  if (OPENAI_API_KEY) {
    const model = MCPWIRE_MODEL ?? "gpt-5.4";
    const upstream = {
      target: "openai-responses",
      base_url: OPENAI_BASE_URL,
      api_key: { env: "OPENAI_API_KEY" },
    } as const;
    // OpenAI dials the servers itself, and cannot reach the demo on this machine.
    const deepwiki = {
      server_label: "deepwiki",
      server_url: "https://mcp.deepwiki.com/mcp",
      require_approval: "never",
    } as const;
    return { model, upstream: { ...upstream, models: [model] }, servers: [deepwiki] };
  }
  const { url } = await startScriptedModel(30);
  return {
    model: SCRIPTED_MODEL,
    upstream: { target: "chat-completions", base_url: url, models: [SCRIPTED_MODEL] },
    servers: [crm],
  };
}

const { model, ...rest } = await chooseModel();
const isScripted = model === SCRIPTED_MODEL;
// A token that everyone knows must not guard a real model.
const token = isScripted ? "demo-token" : randomUUID();
const config: RelayConfig = {
  ...rest,
  origins: [...origins],
  clients: [{ name: "playground", token: { env: "TOKEN" }, routes: ["responses", "mcp"] }],
};
const relay = await startWorkerd("pkg-scripts/local-worker.ts", {
  port: await choosePort(Number(RELAY_PORT ?? 8787)),
  bindings: {
    CONFIG: JSON.parse(JSON.stringify(config)),
    TOKEN: token,
    OPENAI_API_KEY: OPENAI_API_KEY ?? "",
  },
});

// Built rather than served from source, so that it runs under its real Content-Security-Policy.
const local: Local = {
  relayUrl: relay.url,
  token,
  demoServerUrl: demo.url,
  isScripted,
  usesOpenAi: !MCPWIRE_CHAT_URL && !isScripted,
};
const outDir = mkdtempSync(join(tmpdir(), "mcpwire-www-"));
process.on("exit", () => rmSync(outDir, { recursive: true, force: true }));
const page = { root: "www", logLevel: "error", build: { outDir } } as const;
await build({ ...page, define: { LOCAL: JSON.stringify(local) } });
await preview({ ...page, preview: { host: "127.0.0.1", port, strictPort: true } });

console.log(`
  Playground  ${origins[0]}
  Relay       ${relay.url}/v1  (token: ${token})
  Model       ${model}${isScripted ? "  (a script, not a real model: set OPENAI_API_KEY or MCPWIRE_CHAT_URL for one)" : ""}
  Servers     ${rest.servers?.map(({ server_label }) => server_label).join(", ")}
`);
