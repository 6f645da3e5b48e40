// One fake model behind three APIs. It follows the demo script, thinks before each call, and refuses
// what each API's reference says that the real one refuses.

import { chatChunks } from "#dist/playground/chat-chunks.js";
import { demoScript } from "#dist/playground/demo/script.js";
import { frame, message, responseEvents } from "./events.js";
import { sendJson } from "./fake-provider.js";

const THOUGHT = "A tool will know.";
const sealedBy = (model) => `sealed-by-${model}`;
const blocksOf = (messages) => messages.flatMap(({ content }) => content);
const offered = (tools = []) => tools.map(({ name = "" }) => ({ function: { name } }));
/** The first of the problems that applies. */
const firstOf = (problems) => problems.find(([applies]) => applies)?.[1];

const chat = {
  path: "/chat/completions",
  problem: ({ body }) =>
    firstOf([
      [JSON.stringify(body).includes("sealed-by-"), "Another API's state was sent."],
      [
        body.messages.some(({ tool_calls }, at) => tool_calls && body.messages[at + 1]?.role !== "tool"),
        "'tool_calls' must be followed by tool messages.",
      ],
    ]),
  read: (body) => body,
  frames: (turn) => chatChunks(turn),
};

const anthropic = {
  path: "/messages",
  problem({ headers, body: { model, messages, max_tokens, system = [], tools = [], ...rest } }) {
    const blocks = blocksOf(messages);
    const isAnswered = ({ id }, at) =>
      messages[at + 1]?.content.some(({ tool_use_id }) => tool_use_id === id);
    const calls = messages.flatMap(({ content }, at) =>
      content.filter(({ type }) => type === "tool_use").map((call) => [call, at]),
    );
    const isForced = ["any", "tool"].includes(rest.tool_choice?.type);
    return firstOf([
      [
        !headers["x-api-key"] || !headers["anthropic-version"],
        "x-api-key and anthropic-version are required.",
      ],
      [!max_tokens, "max_tokens: Field required"],
      [messages.some(({ role }, at) => role !== ["user", "assistant"][at % 2]), "Roles must alternate."],
      [blocks.some(({ text }) => text?.trim() === ""), "Text blocks must contain non-whitespace text."],
      [calls.some(([call, at]) => !isAnswered(call, at)), "tool_use ids were found without tool_result."],
      [new Set(calls.map(([{ id }]) => id)).size < calls.length, "tool_use ids must be unique."],
      [calls.length > 0 && tools.length === 0, "Requests with tool_use blocks must define tools."],
      [
        blocks.some(({ type, signature }) => type === "thinking" && signature !== sealedBy(model)),
        "This model did not sign that thinking.",
      ],
      [[...tools, ...system, ...blocks].filter((part) => part.cache_control).length > 4, "Too many marks."],
      [rest.thinking && isForced, "Thinking may not be enabled when tool_choice forces tool use."],
    ]);
  },
  read({ messages, tools }) {
    const last = blocksOf(messages).at(-1);
    const said = { role: last.type === "tool_result" ? "tool" : "user", content: last.content ?? last.text };
    return { messages: [said], tools: offered(tools) };
  },
  frames({ text, calls = [] }, model) {
    const thinking = [
      { type: "thinking", thinking: "", signature: "" },
      { type: "thinking_delta", thinking: THOUGHT },
      { type: "signature_delta", signature: sealedBy(model) },
    ];
    const words = text?.match(/\s*\S+/g).map((word) => ({ type: "text_delta", text: word }));
    const uses = calls.map(([name, input], index) => [
      { type: "tool_use", id: `toolu_${index}`, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(input) },
    ]);
    const blocks = words ? [[{ type: "text", text: "" }, ...words]] : [thinking, ...uses];
    const usage = { input_tokens: 4, cache_read_input_tokens: 6, output_tokens: 1 };
    return [
      { type: "message_start", message: { id: "msg_1", role: "assistant", model, content: [], usage } },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: text ? "end_turn" : "tool_use" },
        usage: { output_tokens: 5 },
      },
      { type: "message_stop" },
    ].map(frame);
  },
};

const responses = {
  path: "/responses",
  problem({ body: { model, input, store, tools = [] } }) {
    const ids = (kind) => input.filter(({ type }) => type === kind).map(({ call_id }) => call_id);
    const thoughts = input
      .map((item, at) => [item, input[at + 1]])
      .filter(([{ type }]) => type === "reasoning");
    return firstOf([
      [store !== false, "This account keeps no data."],
      [tools.some(({ type }) => type === "mcp"), "This provider cannot reach that server."],
      [String(ids("function_call")) !== String(ids("function_call_output")), "No tool output found."],
      [thoughts.some(([item]) => item.encrypted_content !== sealedBy(model)), "That is not this model's."],
      [thoughts.some(([, next]) => !next?.id), "A 'reasoning' came without what followed it."],
    ]);
  },
  read({ input, tools }) {
    const { output, content } = input.at(-1);
    return {
      messages: [{ role: output ? "tool" : "user", content: output ?? content }],
      tools: offered(tools),
    };
  },
  frames({ text, calls = [] }, model) {
    const summary = [{ type: "summary_text", text: THOUGHT }];
    const thought = { id: "rs_1", type: "reasoning", summary, encrypted_content: sealedBy(model) };
    const uses = calls.map(([name, input], index) => ({
      id: `fc_${index}`,
      type: "function_call",
      call_id: `call_${index}`,
      name,
      arguments: JSON.stringify(input),
    }));
    return responseEvents(text ? [message(text)] : [thought, ...uses]).map(frame);
  },
};

/** By the name of the model that each serves. */
export const APIS = { local: chat, claude: anthropic, gpt: responses };

/** The frames of the reply, or undefined once the request has been refused. */
export function modelFrames(request, response) {
  const api = APIS[request.body.model];
  const problem = request.url === `/v1${api.path}` ? api.problem(request) : `${request.url} is not its path.`;
  if (!problem) return api.frames(demoScript(api.read(request.body)), request.body.model);
  sendJson(response, 400, { type: "error", error: { type: "invalid_request_error", message: problem } });
}

export function upstreams(url) {
  const at = { base_url: `${url}/v1`, api_key: { env: "API_KEY" } };
  return [
    {
      name: "openai",
      target: "openai-responses",
      tool_loop: true,
      models: ["gpt"],
      allow: ["web_search"],
      ...at,
    },
    { name: "anthropic", target: "anthropic", models: ["claude"], ...at },
    { name: "ollama", target: "chat-completions", models: ["local"], ...at },
  ];
}
