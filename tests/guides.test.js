// The manual's guides for a terminal, followed as they are written. Those with a page are in tests/browser.

import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { startDemoMcp } from "./servers/demo-mcp.ts";
import { listen } from "./servers/listen.ts";
import { startScriptedModel } from "./servers/scripted-model.ts";
import { decision } from "./support/events.js";
import { startFakeProvider } from "./support/fake-provider.js";
import { examples, follow } from "./support/guides.js";
import { modelFrames } from "./support/model-apis.js";

async function started(starting) {
  const server = await starting;
  onTestFinished(server.close);
  return Object.assign(server, { origin: new URL(server.url).origin });
}

test("lint: the mistake is printed as shown, annotated and fixed, and the comment silences another", async () => {
  const project = follow("lint");
  project.write(".gitignore", "login.js\npackage.json\n");
  project.save("agent.py", "python");
  const [printed] = examples("lint", "text");
  expect(await project.run("check .")).toMatchObject({ status: 1, stdout: printed });
  expect((await project.run("--format github")).stdout).toMatch(/^::error file=agent.py,line=6,/);
  expect((await project.run("fix .")).status).toBe(0);
  expect(project.read("agent.py")).toContain('"server_label": "crm"');

  project.save("local.py", "python", 1);
  expect((await project.run("check .")).status).toBe(0);
  project.write("local.py", project.read("local.py").replace(/^#.*/, ""));
  expect((await project.run("check .")).stdout).toContain("unreachable-url");
});

test("a local model: the SDK gets an answer from a tool", async () => {
  const [crm, model] = await Promise.all([started(startDemoMcp()), started(startScriptedModel())]);
  const origins = { "http://127.0.0.1:8765": crm.origin, "http://127.0.0.1:11434": model.origin };
  const project = follow("local-model", origins);
  project.save("relay.json", "json");
  project.save(".dev.vars", "ini");
  const probed = await project.run("probe");
  expect([probed.status, probed.stdout]).toEqual([
    0,
    expect.stringMatching(/runs +\d+ +get_customer\s+hidden +\d+ +roll_dice\s+asks +\d+ +change_plan/),
  ]);

  const relay = await project.serve();
  origins["http://127.0.0.1:8787"] = relay.url;
  project.save("ask.mts", "ts");
  expect((await project.run("ask.mts")).stdout).toContain("Example Customer");
  await vi.waitFor(() => expect(relay.printed()).toContain('"tool":"get_customer"'));
});

/** The project of the guide to production, with its keys filled in and its own worker. */
async function production() {
  const CRM_TOKEN = "invented-crm-token";
  const log = { records: [], status: 204 };
  const [crm, model, collector] = await Promise.all([
    started(startDemoMcp({ token: CRM_TOKEN })),
    started(startFakeProvider()),
    started(
      listen(async (request, response) => {
        log.records.push(await json(request));
        response.writeHead(log.status).end();
      }),
    ),
  ]);
  model.reset((request, response) => modelFrames(request, response)?.join(""));
  const origins = { "https://crm.example.com": crm.origin, "https://logs.example.com": collector.origin };
  const project = follow("production", origins, { CRM_TOKEN, OPENAI_BASE_URL: `${model.url}/v1` });
  expect((await project.run("init")).status).toBe(0);
  project.save("worker.mjs", "js");
  const setKey = (name, value) =>
    project.write(
      ".dev.vars",
      project.read(".dev.vars").replace(new RegExp(`^${name}=.*`, "m"), `${name}=${value}`),
    );
  setKey("OPENAI_API_KEY", "invented-api-key");
  setKey("RELAY_TOKEN", "the-first-token");
  return { project, crm, log, setKey };
}

const ask = ({ url }, apiKey, fields) =>
  new OpenAI({ baseURL: `${url}/v1`, apiKey }).responses.create({
    model: "gpt",
    input: "Look up customer 123",
    tools: [{ type: "mcp", server_label: "local" }],
    ...fields,
  });
const approving = ({ id, output }) => ({ previous_response_id: id, input: [decision(output.at(-1).id)] });

test("production: an approval outlives its process and a change of token, and is audited", async () => {
  const { project, crm, log, setKey } = await production();
  const first = await project.serve();
  const approval = approving(await ask(first, "the-first-token"));
  await first.close();

  setKey("RELAY_TOKEN", "the-second-token");
  const [second, third] = [await project.serve(), await project.serve()];
  expect((await fetch(`${second.url}/healthz`)).status).toBe(200);
  await expect(ask(second, "the-first-token", approval)).rejects.toMatchObject({ status: 401 });
  expect((await ask(second, "the-second-token", approval)).output_text).toContain("Example Customer");
  await expect(ask(third, "the-second-token", approval)).rejects.toMatchObject({ code: "approval_spent" });
  expect(crm.calls).toEqual(["get_customer"]);
  await vi.waitFor(() =>
    expect(log.records).toContainEqual(expect.objectContaining({ event: "call", outcome: "completed" })),
  );
});

test("production: no call is sent while the audit is down", async () => {
  const { project, crm, log } = await production();
  const relay = await project.serve();
  const approval = approving(await ask(relay, "the-first-token"));
  log.status = 503;
  const { output } = await ask(relay, "the-first-token", approval);
  expect([output[0], crm.calls]).toMatchObject([{ type: "mcp_call", status: "failed" }, []]);
});

test("production: the checks before a deploy pass, until a tool differs from the lock", async () => {
  const { project } = await production();
  for (const command of ["mcpwire check", "lock --check"])
    expect(await project.run(command)).toMatchObject({ status: 0 });
  project.write("mcpwire.lock.json", project.read("mcpwire.lock.json").replace("Roll some", "Throw some"));
  expect(await project.run("lock --check")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Roll some dice."),
  });
});
