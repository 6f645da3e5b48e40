// A release's lock, relay config and share link still open.

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { check } from "mcpwire";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { launchChromium, openPage, serveFolder } from "../support/browser.js";
import { CLI, execute, scratch, succeed } from "../support/processes.js";
import { deploy } from "./support/deployment.js";
import { startPeers, TOOLS } from "./support/peers.js";
import { releases } from "./support/releases.js";

const [find, pay] = TOOLS;
const drifted = () => ({
  tools: [find, { ...pay, description: "Pays an order, twice." }, { ...pay, name: "refund" }],
});

function temporaryFolder() {
  const folder = scratch();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

describe.each(releases)("written by $name", ({ path, read }) => {
  test("the lock lets through the tools that it holds, and no other", async () => {
    const clients = [{ name: "web", routes: ["mcp"], handles_approval: true }];
    const relay = await deploy({
      config: { ...read("mcp.json").config, clients, lock: read("mcpwire.lock.json") },
    });
    onTestFinished(relay.close);
    const listed = async () => (await (await relay.rpc("tools/list")).json()).result.tools;
    expect(await listed()).toEqual(TOOLS);

    relay.mcp.methods["tools/list"] = drifted;
    expect(await listed()).toEqual([find]);
    for (const name of ["find", "pay", "refund"])
      await (await relay.rpc("tools/call", { name, arguments: { order: "A1" } })).text();
    expect(relay.mcp.calls().map(({ params }) => params.name)).toEqual(["find"]);
  });

  test("`mcpwire lock --check` reads the lock", async () => {
    const { mcp, close } = await startPeers();
    onTestFinished(close);
    const entry = join(temporaryFolder(), "crm.json");
    writeFileSync(entry, JSON.stringify({ type: "mcp", server_label: "crm", server_url: mcp.url }));
    const compare = () =>
      execute("node", [CLI, "lock", "--check", "--lock", path("mcpwire.lock.json"), entry]);
    expect(await compare()).toMatchObject({ status: 0 });
    mcp.methods["tools/list"] = drifted;
    expect(await compare()).toMatchObject({ status: 1, stdout: expect.stringContaining("crm/pay: changed") });
  });

  test("the relay config with every key has no errors, and serves", async () => {
    const config = read("relay.json");
    // A lock beside a provider that dials is the one thing that needs a step from the changelog.
    const skipsLock = config.upstream !== undefined;
    const { target, diagnostics } = check(readFileSync(path("relay.json"), "utf8"));
    expect([target, ...diagnostics.map(({ severity, code }) => `${severity} ${code}`)]).toEqual([
      "relay",
      ...Array(skipsLock ? 3 : 0).fill("warning unenforceable-call-rule"),
    ]);
    const schema = JSON.parse(readFileSync("dist/schemas/relay.json"));
    const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema);
    expect(validate(config), JSON.stringify(validate.errors)).toBe(true);

    const env = {
      WEB_TOKEN: "invented-web-token",
      CRM_HOST: "crm.example.com",
      CRM_TOKEN: "invented-crm-token",
    };
    async function serve(changes) {
      const relay = await deploy({ config: { ...config, ...changes }, env });
      onTestFinished(relay.close);
      return relay;
    }
    const request = { input: "Hi", service_tier: "flex" };
    if (skipsLock)
      expect(await (await (await serve()).post(request)).text()).toMatch(/lock.*tool_loop: true/);
    const relay = await serve(skipsLock && { lock: null });
    expect((await relay.respond(request)).text).toBe("Done.");
    const tools = skipsLock
      ? [{ server_url: "https://crm.example.com/mcp", authorization: env.CRM_TOKEN }]
      : [{ name: "crm__find" }, { name: "crm__pay" }];
    expect(relay.provider.requests).toMatchObject([
      {
        headers: { "x-api-key": "invented-api-key", "openai-project": "shop" },
        body: { max_output_tokens: 2000, service_tier: "flex", tools },
      },
    ]);
  });

  test("the share link opens in the playground", { timeout: 180_000 }, async () => {
    const { link, text, target } = read("share-link.json");
    const folder = temporaryFolder();
    await succeed("node_modules/.bin/vite", ["build", "www", "--outDir", folder]);
    const [site, browser] = await Promise.all([serveFolder(folder), launchChromium()]);
    onTestFinished(() => Promise.all([site.close(), browser.close()]));
    const page = await openPage(browser, site.url + new URL(link).hash);
    const lines = page.getByRole("textbox", { name: "Config" }).locator(".cm-line");
    await vi.waitFor(async () => expect(await lines.allTextContents()).toEqual(text.split("\n")), 20_000);
    expect(await page.getByLabel("Provider").inputValue()).toBe(target);
    expect(page.errors).toEqual([]);
  });
});
