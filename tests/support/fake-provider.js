// A fake model provider on loopback, which answers as each test tells it to.

import { text } from "node:stream/consumers";
import { listen } from "../servers/listen.ts";

export async function startFakeProvider() {
  const provider = { requests: [], answer: undefined };
  const server = await listen(async (incoming, response) => {
    const raw = await text(incoming);
    const { method, url, headers } = incoming;
    const request = { method, url, headers, raw, body: raw ? JSON.parse(raw) : undefined };
    provider.requests.push(request);
    const reply = await provider.answer(request, response);
    if (typeof reply === "string" || reply instanceof Uint8Array) openStream(response).end(reply);
    else if (reply?.constructor === Object) sendJson(response, 200, reply);
  });
  return Object.assign(provider, server, {
    /** `answer` returns event-stream text or a JSON object, or writes the response itself. */
    reset(answer) {
      Object.assign(provider, { requests: [], answer });
    },
  });
}

export function openStream(response) {
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  return response;
}

export function sendJson(response, status, body, headers) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
