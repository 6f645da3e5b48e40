// Runs a released package, and saves what it wrote in tests/releases/<commit>:
//   node tests/releases/record/main.js path/to/mcpwire-<commit>.tgz

import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { scratch, succeed } from "../../support/processes.js";
import { deploy, WORKER } from "../support/deployment.js";
import { startPeers } from "../support/peers.js";
import { surfaceOf } from "../support/surface.js";
import { everyKeyConfig } from "./relay-config.js";
import { SESSIONS } from "./sessions.js";
import { recordSqlite } from "./sqlite-session.js";

const tarball = process.argv[2] ?? "";
const commit = /mcpwire-([0-9a-f]{7,})\.tgz$/.exec(tarball)?.[1];
if (!commit) throw new Error("Give the path of a release, named mcpwire-<commit>.tgz.");

const app = scratch();
const installed = join(app, "node_modules/mcpwire");
const cli = (...args) => succeed("node", [join(installed, "dist/cli/main.js"), ...args]);
const fixture = (name) => join("tests/releases", commit, name);
const save = (name, value) => writeFileSync(fixture(name), `${JSON.stringify(value, null, 2)}\n`);
const readJson = (path) => JSON.parse(readFileSync(path));

/** The playground and the manual are not in the package, so they come from its commit. */
async function install() {
  mkdirSync(installed, { recursive: true });
  await succeed("tar", ["-xzf", tarball, "-C", installed, "--strip-components=1"]);
  await succeed("git", ["archive", "--output", join(app, "source.tar"), commit, "www/src", "docs"]);
  await succeed("tar", ["-xf", "source.tar"], { cwd: app });
  writeFileSync(join(app, "package.json"), '{"type": "module"}');
  copyFileSync(WORKER, join(app, "worker.js"));
}

async function recordSessions() {
  for (const [name, { config, play }] of Object.entries(SESSIONS)) {
    const relay = await deploy({ config, worker: relative(".", join(app, "worker.js")) });
    try {
      const kept = await play(relay);
      save(`${name}.json`, { now: Date.now(), config, kept, objects: await relay.savedObjects() });
    } finally {
      await relay.close();
    }
  }
}

async function recordLockAndConfig() {
  const [peers, entry] = [await startPeers(), join(app, "crm.json")];
  writeFileSync(entry, JSON.stringify({ type: "mcp", server_label: "crm", server_url: peers.mcp.url }));
  await cli("lock", "--lock", fixture("mcpwire.lock.json"), entry).finally(peers.close);
  const schema = readJson(join(installed, "dist/schemas/relay.json"));
  save("relay.json", everyKeyConfig(schema, readJson(fixture("mcpwire.lock.json"))));
  await cli("check", "--fail-on", "error", fixture("relay.json"));
}

async function recordShareLink() {
  const { shareLink } = await import(pathToFileURL(join(app, "www/src/share/link.ts")));
  const text = [
    "// Café & crème: 100% + more #1 😀",
    '{"type": "mcp", "server_label": "crm", "require_approval": "never",',
    ' "server_url": "https://crm.example.com/mcp"}',
  ].join("\n");
  globalThis.location = new URL("https://playground.example.com/");
  save("share-link.json", { link: shareLink({ text, target: "azure" }), text, target: "azure" });
}

try {
  mkdirSync(fixture(""), { recursive: true });
  await install();
  await recordSessions();
  const entries = ["dist/entries/worker.node.js", "dist/node/index.js"];
  const modules = await Promise.all(entries.map((entry) => import(pathToFileURL(join(installed, entry)))));
  save("sqlite.json", await recordSqlite(Object.assign({}, ...modules)));
  await recordLockAndConfig();
  await recordShareLink();
  save("surface.json", await surfaceOf(installed, join(app, "docs")));
} finally {
  rmSync(app, { recursive: true });
}
