// Serves the playground, and a relay in workerd with the demo's server, on loopback.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { RelayConfig } from "mcpwire/worker";
import { playgroundCommand } from "#dist/cli/playground/command.js";
import { modelsOfEnvironment } from "#dist/cli/playground/machine.js";
import { variablesIn } from "#dist/cli/relay-config.js";
import { DEMO_MODEL, DEMO_MODEL_URL, DEMO_SERVER_URL } from "#dist/playground/demo/addresses.js";
import { startWorkerd } from "./workerd.ts";

/** The usual port if it is free, else any. */
async function choosePort(usual: number): Promise<number> {
  const server = createServer().listen(usual, "127.0.0.1");
  if (!(await once(server, "listening").catch(() => false))) return choosePort(0);
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const { upstreams, models } = await modelsOfEnvironment().catch(({ message }) => {
  console.error(message);
  process.exit(1);
});
const [real] = upstreams;
// A token that everyone knows must not guard a real model.
const token = real ? randomUUID() : "demo-token";
const port = await choosePort(Number(process.env.PORT ?? 5173));
const config: RelayConfig = {
  upstream: real
    ? { ...real, models }
    : { target: "chat-completions", base_url: DEMO_MODEL_URL, models: [DEMO_MODEL] },
  origins: [`http://127.0.0.1:${port}`, `http://localhost:${port}`],
  clients: [{ name: "playground", token: { env: "TOKEN" }, routes: ["responses", "mcp"] }],
  servers: [
    {
      server_label: "crm",
      server_url: DEMO_SERVER_URL,
      require_approval: { never: { tool_names: ["get_customer", "roll_dice"] } },
    },
  ],
};
const keys = Object.fromEntries(variablesIn(real).map((name) => [name, process.env[name] ?? ""]));
const relay = await startWorkerd("pkg-scripts/local-worker.ts", {
  port: await choosePort(Number(process.env.RELAY_PORT ?? 8787)),
  bindings: { ...keys, CONFIG: JSON.parse(JSON.stringify(config)), TOKEN: token },
});

console.log(`\n  Relay       ${relay.url}/v1  (token: ${token}, server: crm)`);
await playgroundCommand.run(process.argv.slice(2), {
  one: <T>(flag: string) => (flag === "port" ? String(port) : undefined) as T,
  all: () => [],
});
