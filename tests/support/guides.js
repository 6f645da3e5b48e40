// The manual's code, run as it is written.

import { copyFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { Response } from "miniflare";
import { onTestFinished } from "vitest";
import { root } from "../../pkg-scripts/shell.mjs";
import { startWorkerd } from "../../pkg-scripts/workerd.ts";
import { listen } from "../servers/listen.ts";
import { CLI, execute, scratch, startProcess } from "./processes.js";

const OF_THE_HOP = ["host", "connection", "content-length", "transfer-encoding"];
const KEYS = [
  "OPENAI_API_KEY",
  "OPENAI_BASE_URL",
  "ANTHROPIC_API_KEY",
  "CRM_TOKEN",
  "RELAY_TOKEN",
  "APP_TOKEN",
];

export const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(([, code]) => code);

/** A guide's blocks in one language, with each of `origins` replaced by the loopback one that it maps to. */
export function examples(guide, language, origins = {}) {
  return blocks(readFileSync(`docs/guides/${guide}.md`, "utf8"), language).map((code) =>
    code.replace(/https?:\/\/[\w.]+(:\d+)?/g, (origin) => origins[origin] ?? origin),
  );
}

/** A reader's folder, with mcpwire and openai installed, in which a guide's commands run. */
export function follow(guide, origins = {}, env = {}) {
  const cwd = scratch();
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/mcpwire"));
  symlinkSync(join(root, "node_modules/openai"), join(cwd, "node_modules/openai"));
  const write = (name, text) => writeFileSync(join(cwd, name), text);
  write("package.json", '{"type": "module"}');
  write("login.js", transformSync(readFileSync("tests/support/login.ts", "utf8"), { loader: "ts" }).code);

  /** Node's arguments for the guide's first command that has these words. */
  function command(words) {
    const code = ["sh", "yaml"].flatMap((language) => examples(guide, language, origins)).join("");
    const line = code.split("\n").find((line) => line.includes(words));
    const typed = /^(?:- run: )?(npx mcpwire|node) (.+)/.exec(line ?? "");
    if (!typed) throw new Error(`The guide ${guide} has no command with "${words}".`);
    return [...(typed[1] === "node" ? [] : [CLI]), ...typed[2].split(" ")];
  }
  // Set variables win over `--vars`, so none of this machine's keys may reach the commands.
  const options = { cwd, env: { ...Object.fromEntries(KEYS.map((name) => [name, undefined])), ...env } };
  return {
    cwd,
    write,
    read: (name) => readFileSync(join(cwd, name), "utf8"),
    save: (name, language, index = 0) => write(name, examples(guide, language, origins)[index]),
    run: (words) => execute("node", command(words), options),
    async serve() {
      const args = [...command("mcpwire serve"), "--port", "0"];
      const served = await startProcess("node", args, /listening on (\S+)/, options);
      onTestFinished(served.close);
      return { ...served, url: served.match[1] };
    },
  };
}

/** Runs a guide's first example in workerd. `hosts` maps each other host that it dials to a loopback URL. */
export async function startGuide(guide, hosts, { origins, ...options }) {
  const folder = `target/guides/${guide}`;
  mkdirSync(folder, { recursive: true });
  copyFileSync("tests/support/login.ts", `${folder}/login.ts`);
  writeFileSync(`${folder}/worker.ts`, examples(guide, "ts", origins)[0]);
  async function outboundService(request) {
    const { hostname, origin, pathname } = new URL(request.url);
    const base = hostname === "127.0.0.1" ? origin : hosts[hostname];
    const { method } = request;
    const headers = [...request.headers].filter(([name]) => !OF_THE_HOP.includes(name));
    const body = method === "POST" ? await request.text() : undefined;
    const reply = await fetch(new URL(pathname, base), { method, headers, body });
    return new Response(reply.body, { status: reply.status, headers: [...reply.headers] });
  }
  return startWorkerd(`${folder}/worker.ts`, { outboundService, ...options });
}

/** Serves a browser example, as `code()` gives it, as the page at every path. */
export function serveExample(code) {
  const imports = { "mcpwire/stream": "/dist/entries/stream.browser.js" };
  return listen(({ url }, response) => {
    const send = (type, body) => response.writeHead(200, { "content-type": type }).end(body);
    if (/^\/dist\/[\w/-]+(\.\w+)+$/.test(url))
      return send(url.endsWith(".wasm") ? "application/wasm" : "text/javascript", readFileSync(`.${url}`));
    const script = `<script type="module">${transformSync(code(), { loader: "ts" }).code}</script>`;
    send(
      "text/html",
      `<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>${script}<body>`,
    );
  });
}
