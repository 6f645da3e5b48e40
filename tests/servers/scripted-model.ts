// A fake model behind a Chat Completions API. It follows a script and understands nothing.

import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Listening, listen } from "./listen.ts";

export const SCRIPTED_MODEL = "scripted-demo";

export interface ChatRequest {
  messages: { role: string; content: unknown }[];
  tools?: { function: { name: string } }[];
}

export interface Turn {
  reasoning?: string;
  text?: string;
  /** Each is a function's name, and its arguments as a value or as raw text. */
  calls?: [string, unknown][];
  finish?: string;
}

/** Picks a demo tool by keyword, then repeats what the tool said. */
export function demoScript({ messages, tools = [] }: ChatRequest): Turn {
  const { role, content } = messages.at(-1) ?? {};
  const said = String(content);
  if (role === "tool") return { text: `The tool's answer: ${said}` };
  const customer_id = /\b\d{2,}\b/.exec(said)?.[0] ?? "123";
  const plan = /\b(free|pro|enterprise)\b/i.exec(said)?.[0].toLowerCase();
  const [, dice = 2, sides = 6] = /(\d+)d(\d+)/.exec(said) ?? [];
  const wishes: [boolean, string, object][] = [
    [plan !== undefined && /move|change|upgrade|switch/i.test(said), "change_plan", { customer_id, plan }],
    [/roll|dice/i.test(said), "roll_dice", { dice: Number(dice), sides: Number(sides) }],
    [/customer/i.test(said), "get_customer", { customer_id }],
  ];
  const [, tool, input] = wishes.find(([isWanted]) => isWanted) ?? [];
  const offered = tools.find(({ function: { name } }) => name.endsWith(`__${tool}`));
  if (offered) return { calls: [[offered.function.name, input]] };
  if (tool) return { text: `I would call ${tool}, but it is not among my tools.` };
  return {
    text: 'I am a script, not a model. Try "Look up customer 123", "Roll 2d6" or "Move customer 123 to enterprise".',
  };
}

export function chatChunks({ reasoning, text, calls = [], finish }: Turn): string[] {
  const fragments = calls.flatMap(([name, input], index) => {
    const whole = typeof input === "string" ? input : JSON.stringify(input);
    return [
      { index, id: `call_${index}`, type: "function", function: { name, arguments: whole.slice(0, 5) } },
      { index, function: { arguments: whole.slice(5) } },
    ];
  });
  const deltas = [
    ...(reasoning ? [{ reasoning_content: reasoning }] : []),
    ...(text?.match(/\s*\S+/g) ?? []).map((content) => ({ content })),
    ...fragments.map((fragment) => ({ tool_calls: [fragment] })),
  ];
  const chunks = [
    ...[{ role: "assistant" }, ...deltas].map((delta) => ({
      choices: [{ index: 0, delta, finish_reason: null }],
    })),
    {
      choices: [{ index: 0, delta: {}, finish_reason: finish ?? (calls.length > 0 ? "tool_calls" : "stop") }],
    },
    { choices: [], usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 } },
  ];
  const envelope = { id: "chatcmpl-scripted", object: "chat.completion.chunk", model: SCRIPTED_MODEL };
  return [...chunks.map((chunk) => JSON.stringify({ ...envelope, ...chunk })), "[DONE]"].map(
    (data) => `data: ${data}\n\n`,
  );
}

/** `pause_ms` between chunks lets a person see the reply stream. */
export async function startScriptedModel(pause_ms = 0): Promise<Listening> {
  const server = await listen(async (request, response) => {
    const chunks = chatChunks(demoScript((await json(request)) as ChatRequest));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const chunk of chunks) {
      response.write(chunk);
      if (pause_ms > 0) await sleep(pause_ms);
    }
    response.end();
  });
  return { ...server, url: `${server.url}/v1` };
}
