// Who may use the back end, where the machine's variables go, and what a link can do.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { beforeEach, expect, test } from "vitest";
import { startOddMcp } from "../support/odd-mcp.js";
import {
  button,
  click,
  closedAfterAll,
  entry,
  link,
  open,
  page,
  say,
  sees,
  startCli,
  write,
  written,
} from "./page.js";

const [own, other] = await Promise.all([startOddMcp(), startOddMcp()].map(closedAfterAll));
const authorization = { env: "CRM_TOKEN" };
const file = [entry({ server_url: own.url, authorization })];
const env = { CRM_TOKEN: "canary-token", OTHER_KEY: "canary-other" };
const cli = await startCli({ file, env });
const { host, port } = new URL(cli.origin);

beforeEach(() => {
  own.reset();
  other.reset();
});

async function send(path, headers, body) {
  const given = { host, authorization: `Bearer ${cli.token}`, ...headers };
  const sent = request({ host: "127.0.0.1", port, path, method: body ? "POST" : "GET", headers: given });
  const [reply] = await once(sent.end(JSON.stringify(body)), "response");
  return { status: reply.statusCode, body: await text(reply) };
}

test.each([
  ["its own page", "/api/setup", { origin: cli.origin }, 200],
  ["its other name", "/api/setup", { host: `localhost:${port}` }, 200],
  ["no token", "/api/setup", { authorization: "" }, 401],
  ["a wrong token", "/api/relays/1/v1/responses", { authorization: "Bearer wrong" }, 401],
  ["another site", "/api/setup", { origin: "https://example.com" }, 403],
  ["another port's page", "/api/setup", { origin: "http://127.0.0.1:1" }, 403],
  ["a sandboxed frame", "/api/setup", { origin: "null" }, 403],
  ["a name that points at loopback", "/api/setup", { host: `example.com:${port}` }, 403],
  ["the same, for the page", "/", { host: `example.com:${port}` }, 403],
  ["a path out of the page", "/assets/..%2f..%2fbackend.js", {}, 404],
])("a request with %s", async (_, path, headers, status) => {
  const reply = await send(path, headers);
  expect(reply.status).toBe(status);
  expect(reply.body).not.toContain("canary");
});

test("the page holds no token, and says so when it is opened without one", async () => {
  expect((await send("/", {})).body).not.toContain(cli.token);
  await open(cli.origin);
  await sees("Open the address that mcpwire playground printed");
  expect(own.requests).toEqual([]);
});

test("the back end lends no variable beyond the file, whatever the page asks", async () => {
  const server = (fields) => ({ server: { server_label: "crm", server_url: own.url, ...fields }, typed: {} });
  const trial = (fields) => ({ servers: [], rules: {}, client: {}, user: "u", claims: {}, ...fields });
  for (const dialled of [
    server({ server_url: other.url, authorization }),
    server({ authorization: { env: "OTHER_KEY" } }),
  ]) {
    expect((await send("/api/probe", {}, dialled)).body).toContain("needs the value of");
    expect((await send("/api/relays", {}, trial({ servers: [dialled] }))).body).toContain(
      "needs the value of",
    );
  }
  const upstreams = [{ target: "chat-completions", base_url: other.url, api_key: authorization }];
  const { path } = JSON.parse((await send("/api/relays", {}, trial({ rules: { upstreams } }))).body);
  expect((await send(`/api/${path}/v1/responses`, {}, { model: "any", input: "Go" })).status).toBeGreaterThan(
    399,
  );
  expect([own.requests, other.requests]).toEqual([[], []]);
});

test("the file's server gets its variable, and loses it at another URL until the file says so", async () => {
  await open(cli.url);
  await sees("2 tools");
  await say("find {}");
  await sees("The tool's answer: find ran");
  expect(own.calls()[0].headers.authorization).toBe("Bearer canary-token");
  await write([entry({ server_url: other.url, authorization })]);
  await say("find {}");
  await sees("needs the value of CRM_TOKEN");
  expect(other.requests).toEqual([]);

  const saved = await startCli({ file, env });
  writeFileSync(saved.path, JSON.stringify([entry({ server_url: other.url, authorization })]));
  await page.goto(saved.url);
  await sees("2 tools");
  expect(other.requests[0].headers.authorization).toBe("Bearer canary-token");
});

test("a link's hosts get nothing until they are allowed, through edits and a reload", async () => {
  await open(cli.url);
  await sees("2 tools");
  own.reset();
  await page.goto(
    `${cli.origin}/${link([...file, entry({ server_label: "theirs", server_url: other.url })])}`,
  );
  await sees("So does your CRM_TOKEN, without the rules of your file");
  await write(`// Edited\n${await written()}`);
  await page.reload();
  await say("find {}");
  await sees(`Allow ${new URL(own.url).origin} first`);
  await button("Allow").first().click();
  await say("find {}");
  await sees(`Allow ${new URL(other.url).origin} first`);
  expect([own.calls(), other.requests]).toEqual([[], []]);
  await click("Allow");
  await say("find {}");
  await sees("The tool's answer: find ran");
  expect(JSON.stringify(other.requests)).not.toContain("canary");
});
