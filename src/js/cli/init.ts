// `init`: a relay project in the current folder.

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { convert, lock, probe } from "../entries/config.node.js";
import { type Command, type Flags, Misuse, onlyOne, wholeNumber } from "./command.js";
import { cannot } from "./failures.js";
import { printable, printFrames } from "./io.js";
import { IGNORED, type Project, projectFiles, VARS } from "./project.js";
import { holdSignals, replaceFile } from "./replace-file.js";
import { isListed, printProbe } from "./servers.js";

/** The host's own name, as `linear` in `mcp.linear.app`. */
function labelFor({ hostname }: URL): string {
  const names = isIP(hostname.replace(/[[\]]/g, "")) ? [] : hostname.split(".").slice(0, -1);
  return names.find((name) => !["mcp", "api", "www"].includes(name)) ?? "local";
}

/** A server in which every tool asks. Nothing if it cannot be listed, and then the cause is printed. */
async function probed(address: string, flags: Flags): Promise<Project | undefined> {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new Misuse("Give the URL of an MCP server, such as `https://mcp.example.com/mcp`.");
  const [url, env] = [new URL(address), flags.one("token-env")];
  if (env !== undefined && (!/^[A-Za-z_]\w*$/.test(env) || /^(RELAY_TOKEN|OPENAI_)/.test(env)))
    throw new Misuse("--token-env takes the name of a variable that only this server uses.");
  const server = {
    server_label: flags.one("label") ?? labelFor(url),
    server_url: url.href,
    ...(env && { authorization: { env } }),
  };
  const timeout_ms = wholeNumber(flags, "timeout");
  const result = await probe(server, { target: "relay", env: process.env, timeout_ms });
  if (!isListed(result)) {
    printProbe({ ...result, server, ruled: [] });
    if (result.steps.at(-1)?.name === "credentials" && !result.wants_oauth && !env)
      console.log("Put its token in a variable, and name that with `--token-env`.");
    return undefined;
  }
  if (result.tools.length === 0) {
    console.log("The server lists no tools, so nothing was written.");
    return undefined;
  }
  const allowed_tools = result.tools.map(({ name }) => name);
  // This makes the label a valid one, and moves a URL that holds a key into a variable.
  const { body, diagnostics } = convert({ type: "mcp", ...server, allowed_tools }, { to: "relay" });
  const own = body?.servers?.[0];
  if (!own) {
    printFrames(process.stderr, { name: "", text: "" }, diagnostics);
    return undefined;
  }
  const secrets = env ? { [env]: "" } : {};
  if (typeof own.server_url === "object" && own.server_url?.env) secrets[own.server_url.env] = url.href;
  return { servers: [own], lock: lock({ [own.server_label]: result.tools }), secrets };
}

function refuseToOverwrite(names: string[]): void {
  const taken = names.filter(existsSync);
  if (taken.length > 0)
    throw new Misuse(`Nothing was written, since this folder has ${taken.join(", ")} already.`);
}

/** Returns whether a line had to be added. */
function extendGitignore(): boolean {
  // Latin-1 gives every byte back as it was.
  const old = existsSync(".gitignore") ? readFileSync(".gitignore", "latin1") : "";
  const missing = IGNORED.filter((line) => !old.split(/\r?\n/).includes(line));
  const ending = old.includes("\r\n") ? "\r\n" : "\n";
  const added = [...(/[^\n]$/.test(old) ? [""] : []), ...missing, ""].join(ending);
  if (missing.length > 0) replaceFile(".gitignore", Buffer.from(old + added, "latin1"));
  return missing.length > 0;
}

/** Returns the names of the files that it wrote or added to. */
function write(files: Record<string, string>): string[] {
  holdSignals();
  // First, so that the token is never in a file that git would take.
  const extended = extendGitignore() ? [".gitignore"] : [];
  const made: string[] = [];
  for (const [name, text] of Object.entries(files)) {
    try {
      writeFileSync(name, "", { flag: "wx", mode: name === VARS ? 0o600 : 0o666 });
      made.push(name);
      writeFileSync(name, text);
    } catch (error) {
      // Half a project would be in the way of the next try.
      for (const own of made) rmSync(own);
      throw cannot("write", name, error);
    }
  }
  return [...made, ...extended];
}

function isInstalled(): boolean {
  try {
    return !!createRequire(resolve("worker.mjs")).resolve("mcpwire/package.json");
  } catch {
    return false;
  }
}

function nextSteps({ servers: [server], secrets }: Project): string {
  const unset = Object.keys(secrets).filter((name) => !secrets[name] && !process.env[name]);
  // Where the package is not installed, `npx` would look for it elsewhere, and the worker cannot import it.
  const main = fileURLToPath(new URL("main.js", import.meta.url));
  const installed = isInstalled();
  const [mcpwire, relay] = installed
    ? ["npx mcpwire", "worker.mjs"]
    : [`node ${JSON.stringify(main)}`, "relay.json --lock mcpwire.lock.json"];
  const store = process.getBuiltinModule?.("node:sqlite") ? "" : " --store memory";
  return [
    server
      ? `Every tool of ${printable(server.server_label)} asks before it runs. relay.json lists them.`
      : `Add a server to relay.json. Its tools stay hidden until you run \`${mcpwire} lock relay.json\`.`,
    `Your app sends RELAY_TOKEN, from ${VARS}, as its API key.`,
    `To deploy, ${installed ? "" : "install mcpwire in this folder and "}run \`npx wrangler deploy\`. A Worker reaches only public servers.`,
    `Then run \`npx wrangler secret put NAME\` for each of ${Object.keys(secrets).join(", ")}.`,
    "",
    `Next, ${unset.length > 0 ? `set ${unset.join(" and ")} in ${VARS}, and ` : ""}run:`,
    "",
    `  ${mcpwire} serve ${relay} --vars ${VARS}${store}`,
  ].join("\n");
}

export const initCommand: Command = {
  summary: "Write a relay project that runs on Node and deploys to Cloudflare.",
  operands: "[URL]",
  options: {
    label: { value: "LABEL", help: "The server's label (default: from its host)" },
    "token-env": { value: "NAME", help: "The variable that holds the server's bearer token" },
    timeout: { value: "MS", help: "The time to connect, and again to list (default: 10000)" },
  },
  example: "mcpwire init https://mcp.deepwiki.com/mcp",
  async run(operands, flags) {
    const address = onlyOne(operands);
    const empty: Project = { servers: [], lock: lock({}), secrets: {} };
    refuseToOverwrite([...Object.keys(projectFiles(empty)), "wrangler.json", "wrangler.toml"]);
    const found = address === undefined ? empty : await probed(address, flags);
    if (!found) return false;
    const own = { OPENAI_API_KEY: "", RELAY_TOKEN: randomBytes(32).toString("base64url") };
    // Or a later shell would send the key to OpenAI, and not to the provider that it is for.
    const { OPENAI_BASE_URL: base = "" } = process.env;
    const provider = URL.canParse(base) ? { OPENAI_BASE_URL: new URL(base).href } : undefined;
    const project = { ...found, secrets: { ...provider, ...own, ...found.secrets } };
    console.log(`Wrote ${write(projectFiles(project)).join(", ")}.\n${nextSteps(project)}`);
    return true;
  },
};
