// The back end for a page that has none. It is a download of its own, as it holds the whole relay.

import "mcpwire/worker";
import { fetchFromPage } from "#dist/page-fetch.js";
import { createBackend } from "#dist/playground/backend.js";

const nothing = { lender: { servers: [], env: {} }, upstreams: [], models: [], keys: {} };

export const handle = createBackend(
  async () => nothing,
  (request) => {
    // The browser has its own, and CORS would have to allow ours.
    request.headers.delete("user-agent");
    return fetchFromPage(request);
  },
);
