// A fake Agents API for one session. Like the real one, it replays nothing and never ends a stream.

import { asks, called, finish, session, sessionEvent, turnEvent } from "./agents.ts";
import { sse } from "./events.js";
import { openStream } from "./fake-provider.js";

export function fakeAgents() {
  const subscribers = new Set();
  let agent;
  let turns = 0;
  const subscribe = (response) =>
    subscribers.add(openStream(response).on("close", () => subscribers.delete(response)));
  const publish = (events) => {
    for (const response of subscribers) response.write(sse(events));
  };
  const startTurn = (input) => {
    const [turn, said] = [`turn_${++turns}`, typeof input === "string" ? input : input[0].content[0].text];
    const rest = { ask: [asks(turn, `req_${crypto.randomUUID()}`)], hang: [] }[said];
    publish([
      turnEvent("created", turn),
      ...(rest ?? [called(turn, agent?.tools ?? null), ...finish(turn, `You said ${said}`)]),
    ]);
  };
  return ({ method, url, body }, response) => {
    if (url.endsWith("/sessions")) {
      agent = body.agent;
      if (!body.stream) return session("idle", { agent });
      subscribe(response);
      publish([sessionEvent("created", { agent })]);
      return startTurn(body.input);
    }
    if (url.includes("/items"))
      return { object: "list", data: [called("turn_1", agent?.tools).item], has_more: false };
    if (!url.includes("/events")) return session("idle", { agent });
    if (method === "GET") return void subscribe(response);
    response.writeHead(202).end();
    for (const event of body.events) {
      if (event.input) startTurn(event.input);
      if (event.response) publish(finish(`turn_${turns}`, `Decision: ${event.response.decision}`));
    }
  };
}
