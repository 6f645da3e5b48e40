import { globSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../servers/listen.ts";
import { startConformanceServer } from "../support/conformance-server.js";
import { execute, scratch } from "../support/processes.js";
import { CLIENTS, SECRETS, startRelay } from "../support/relay.js";

/** Every check, as "scenario check status". */
async function conformance(url, revision) {
  const output = scratch();
  await execute("node_modules/.bin/conformance", [
    "server",
    "--url",
    url,
    "--requirements",
    revision,
    "-o",
    output,
  ]);
  const checks = globSync("*/checks.json", { cwd: output }).flatMap((file) =>
    JSON.parse(readFileSync(`${output}/${file}`)).map(
      ({ id, status }) => `${file.replace(/-\d{4}-\d\d-\d\dT.*/, "")} ${id} ${status}`,
    ),
  );
  return checks.sort();
}

test.each([
  ["2025-11-25", 60],
  ["2026-07-28", 120],
])(
  "revision %s scores the same through the proxy as direct",
  async (revision, leastPassed) => {
    const [relay, server] = await Promise.all([startRelay(), startConformanceServer(revision)]);
    // The suite cannot send a token, so this adds one and changes nothing else.
    const shim = await listen((incoming, outgoing) => {
      const headers = { ...incoming.headers, authorization: `Bearer ${SECRETS.WEB_TOKEN}` };
      const onward = request(`${relay.url}/mcp/all`, { method: incoming.method, headers }, (reply) => {
        outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
        reply.pipe(outgoing);
      });
      incoming.pipe(onward).on("error", () => outgoing.destroy());
      outgoing.on("close", () => outgoing.writableFinished || onward.destroy());
    });
    onTestFinished(() => Promise.all([relay, server, shim].map((each) => each.close())));
    await relay.setup({
      clients: [{ ...CLIENTS[0], routes: ["mcp"] }],
      origins: [shim.url],
      servers: [{ server_label: "all", server_url: `${server.url}/mcp`, require_approval: "never" }],
    });

    const direct = await conformance(`${server.url}/mcp`, revision);
    const passed = direct.filter((check) => check.endsWith("SUCCESS")).length;
    console.log(
      `${revision}: ${passed} checks pass and ${direct.filter((check) => check.endsWith("FAILURE")).length} fail, direct`,
    );
    expect(await conformance(`${shim.url}/mcp`, revision)).toEqual(direct);
    expect(passed).toBeGreaterThan(leastPassed);
  },
  240_000,
);
