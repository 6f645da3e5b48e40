// Real MCP servers from other projects.

import { freePort, python, startProcess } from "./processes.js";

export async function startEverything(transport) {
  const PORT = await freePort();
  const args = [
    "--require",
    "./tests/support/loopback-only.cjs",
    "node_modules/@modelcontextprotocol/server-everything/dist/index.js",
    transport,
  ];
  const server = await startProcess("node", args, /port \d+/, { env: { PORT } });
  return { ...server, url: `http://127.0.0.1:${PORT}/${transport === "sse" ? "sse" : "mcp"}` };
}

export async function startPythonCrm(token) {
  const server = await startProcess(await python(), ["tests/servers/customer_lookup.py"], /^(\d+)$/m, {
    env: { CRM_TOKEN: token },
  });
  return { ...server, url: `http://127.0.0.1:${server.match[1]}/mcp` };
}
