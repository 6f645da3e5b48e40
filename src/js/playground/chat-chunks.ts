// The Chat Completions API, for the models that are only scripts.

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
  const envelope = { id: "chatcmpl-scripted", object: "chat.completion.chunk", model: "scripted-demo" };
  return [...chunks.map((chunk) => JSON.stringify({ ...envelope, ...chunk })), "[DONE]"].map(
    (data) => `data: ${data}\n\n`,
  );
}

/** `pause_ms` between chunks lets a person see the reply stream. */
export function chatReply(turn: Turn, pause_ms = 0): Response {
  const chunks = chatChunks(turn);
  const body = new ReadableStream<Uint8Array>({
    async pull(stream) {
      if (pause_ms > 0) await new Promise((resolve) => setTimeout(resolve, pause_ms));
      stream.enqueue(new TextEncoder().encode(chunks.shift()));
      if (chunks.length === 0) stream.close();
    },
  });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
