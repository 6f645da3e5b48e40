// The playground's scripted model, over HTTP.

import { json } from "node:stream/consumers";
import { type ChatRequest, chatChunks } from "#dist/playground/chat-chunks.js";
import { demoScript } from "#dist/playground/demo/script.js";
import { type Listening, listen } from "./listen.ts";

export async function startScriptedModel(): Promise<Listening> {
  const server = await listen(async (request, response) => {
    if (request.url !== "/v1/chat/completions") return void response.writeHead(404).end();
    const chunks = chatChunks(demoScript((await json(request)) as ChatRequest));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const chunk of chunks) response.write(chunk);
    response.end();
  });
  return { ...server, url: `${server.url}/v1` };
}
