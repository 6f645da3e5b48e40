// A relay in this process on an SQLite file, before a server that wants each user's own login.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { scratch } from "../../support/processes.js";
import { OWNER } from "./deployment.js";
import { startPeers } from "./peers.js";

export const ISSUER = "https://login.example.com";
const SERVER = "https://crm.example.com/mcp";
const ENV = { API_KEY: "invented-api-key", KEY: Buffer.alloc(32, 1).toString("base64") };

const ISSUER_REPLIES = {
  "/.well-known/oauth-protected-resource/mcp": { resource: SERVER, authorization_servers: [ISSUER] },
  "/.well-known/oauth-authorization-server": {
    issuer: ISSUER,
    authorization_endpoint: `${ISSUER}/authorize`,
    token_endpoint: `${ISSUER}/token`,
    registration_endpoint: `${ISSUER}/register`,
    code_challenge_methods_supported: ["S256"],
  },
  "/register": { client_id: "invented-client" },
  "/token": { access_token: "invented-access-token", token_type: "Bearer" },
};

/** `release` has a package's `createRelay` and `sqliteStore`. `table` is what `savedTable` gave. */
export async function deployOnNode({ createRelay, sqliteStore }, { config, table }) {
  const [peers, folder] = [await startPeers(), scratch()];
  const file = join(folder, "relay.db");
  const store = table ? restore(file, table, sqliteStore) : sqliteStore(file);
  const relay = createRelay(config, {
    store,
    authenticate: ({ headers }) => ({ client: headers.get("x-client"), user: headers.get("x-user") }),
    audit() {},
    fetch(request) {
      const { hostname, pathname } = new URL(request.url);
      if (pathname in ISSUER_REPLIES) return Response.json(ISSUER_REPLIES[pathname]);
      if (hostname === "model.example.com") return fetch(new Request(peers.provider.url + pathname, request));
      if (request.headers.get("authorization") !== "Bearer invented-access-token")
        return new Response(null, { status: 401 });
      return fetch(new Request(peers.mcp.url, request));
    },
  });
  const send = (path, { client = "web", user = OWNER, body, method = body ? "POST" : "GET" } = {}) => {
    const headers = { "x-client": client, "x-user": user, "idempotency-key": crypto.randomUUID() };
    const init = { method, headers, body: JSON.stringify(body) };
    return relay.fetch(new Request(`http://localhost${path}`, init), ENV);
  };
  const tools = [{ type: "mcp", server_label: "crm" }];
  return {
    ...peers,
    send,
    post: (fields, who) => send("/v1/responses", { ...who, body: { model: "m", tools, ...fields } }),
    savedTable: () => save(file),
    close: () => peers.close().finally(() => rmSync(folder, { recursive: true })),
  };
}

/** Blobs are saved as text, so that a fixture can be read. */
function save(file) {
  const database = new DatabaseSync(file);
  const cell = (value) => (value instanceof Uint8Array ? { blob: Buffer.from(value).toString() } : value);
  const rows = database.prepare("SELECT * FROM entries").all();
  const schema = database.prepare("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL").all();
  database.close();
  return { schema: schema.map(({ sql }) => sql), rows: rows.map((row) => Object.values(row).map(cell)) };
}

function restore(file, { schema, rows }, sqliteStore) {
  const database = new DatabaseSync(file);
  const cell = (value) => (value?.blob === undefined ? value : Buffer.from(value.blob));
  for (const sql of schema) database.exec(sql);
  for (const row of rows)
    database.prepare(`INSERT INTO entries VALUES (${row.map(() => "?")})`).run(...row.map(cell));
  database.close();
  return sqliteStore(file);
}
