// The real Codex CLI, with its default tools, through the relay in workerd. Only the model is scripted.

import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { chatChunks } from "#dist/playground/chat-chunks.js";
import { exec, unlessFresh } from "../../pkg-scripts/shell.mjs";
import { execute, scratch } from "../support/processes.js";
import { SECRETS } from "../support/relay.js";
import { demo, lastChat, model, relay } from "../support/tool-loop.js";

const FOLDER = resolve("tests/clients/codex");

beforeAll(() =>
  unlessFresh(`${FOLDER}/node_modules/.stamp`, [`${FOLDER}/package-lock.json`], () =>
    exec("npm", ["ci", "--silent"], { cwd: FOLDER }),
  ),
);

/** The model makes these calls, one a turn, and then repeats the last result. */
async function codex(name, calls, ...flags) {
  const [home, cwd] = [scratch(), scratch()];
  const offline = ["analytics.enabled", "feedback.enabled", "check_for_update_on_startup"].concat(
    ["plugins", "apps", "daemon_auto_start", "daemon_updates"].map((feature) => `features.${feature}`),
  );
  const settings = [
    `model = "${name}"\nmodel_provider = "relay"\notel.metrics_exporter = "none"`,
    ...offline.map((key) => `${key} = false`),
    `[model_providers.relay]\nname = "relay"\nbase_url = "${relay.url}/v1"\nenv_key = "RELAY_TOKEN"`,
    `[mcp_servers.crm]\nurl = "${demo.url}"\nbearer_token_env_var = "CRM_TOKEN"`,
  ];
  writeFileSync(join(home, "config.toml"), settings.join("\n"));
  model.reset(({ body }) => {
    const call = calls[model.requests.length - 1];
    return chatChunks(
      call ? { reasoning: "Hmm", calls: [call] } : { text: `Got: ${body.messages.at(-1).content}` },
    ).join("");
  });
  const env = { HOME: home, CODEX_HOME: home, RELAY_TOKEN: SECRETS.WEB_TOKEN, CRM_TOKEN: SECRETS.CRM_TOKEN };
  const args = ["exec", "--skip-git-repo-check", ...flags, "Do it."];
  const { status, stdout, stderr } = await execute(`${FOLDER}/node_modules/.bin/codex`, args, { cwd, env });
  expect(status, stderr).toBe(0);
  return { stdout, cwd };
}

const lookUp = ["mcp__crm__get_customer", { customer_id: "123" }];

test("runs a shell command, and its reasoning goes back with the call", async () => {
  expect((await codex("small", [["exec_command", { cmd: "echo $((6 * 7))" }]])).stdout).toMatch(
    /Got:.*\b42\b/s,
  );
  expect(lastChat().messages.at(-2)).toMatchObject({ role: "assistant", reasoning_content: "Hmm" });
});

test("calls one of its own MCP servers, through a namespace", async () => {
  expect((await codex("small", [lookUp])).stdout).toContain("Example Customer");
  expect(demo.calls).toEqual(["get_customer"]);
});

test("searches for a tool, calls it, and patches a file with a custom tool", async () => {
  const patch = ["apply_patch", { input: "*** Begin Patch\n*** Add File: note.txt\n+Hello\n*** End Patch" }];
  const { cwd } = await codex(
    "gpt-5.5",
    [["tool_search", { query: "customer" }], lookUp, patch],
    "-s",
    "workspace-write",
  );
  expect([demo.calls, readFileSync(join(cwd, "note.txt"), "utf8")]).toEqual([["get_customer"], "Hello\n"]);
});
