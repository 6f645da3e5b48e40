import OpenAI from "openai";
import { startWorkerd } from "../../pkg-scripts/workerd.ts";

/** Each starts with "canary", so that one search finds any leak. */
export const SECRETS = {
  API_KEY: "canary-api-key-1",
  WEB_TOKEN: "canary-web-token-2",
  OTHER_TOKEN: "canary-other-token-3",
  CRM_TOKEN: "canary/crm+token-4",
  CRM_HEADER: "canary-crm-header-5",
};

export const CLIENTS = [
  { name: "web", token: { env: "WEB_TOKEN" } },
  { name: "other", token: { env: "OTHER_TOKEN" } },
];

/** The relay in real workerd, with the real Durable Object. */
export async function startRelay(options) {
  const ratelimits = { RELAY_RATE_LIMIT: { namespace_id: "1", simple: { limit: 2, period: 60 } } };
  const { url, miniflare } = await startWorkerd("tests/support/relay-worker.js", { ratelimits, ...options });
  const send = (path, { token = SECRETS.WEB_TOKEN, body, headers, ...init } = {}) =>
    fetch(url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: {
        "content-type": "application/json",
        // Tests repeat themselves on purpose, and say so as the openai SDKs do.
        "x-stainless-retry-count": "0",
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
      body: typeof body === "object" ? JSON.stringify(body) : body,
      ...init,
    });
  return {
    url,
    send,
    miniflare,
    close: () => miniflare.dispose(),
    async setup(config, settings) {
      const reply = await send("/test/setup", { body: { config, env: SECRETS, ...settings } });
      if (!reply.ok) throw new Error(await reply.text());
    },
    state: async () => (await send("/test/state")).json(),
    /** The audit so far, as "event tool outcome". */
    async audit() {
      const { audit } = await this.state();
      return audit.map(({ event, tool, outcome }) => [event, tool, outcome].filter(Boolean).join(" "));
    },
    /** The status and the error of a request that is expected to fail. */
    async refusal(path, init) {
      const reply = await send(path, init);
      return { status: reply.status, ...(await reply.json()).error };
    },
    openai: (options) => new OpenAI({ baseURL: `${url}/v1`, apiKey: SECRETS.WEB_TOKEN, ...options }),
  };
}
