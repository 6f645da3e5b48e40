// Invented Responses streams, in the order and shape of real ones.

import { readFileSync } from "node:fs";
import { join } from "node:path";

export const frame = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
export const sse = (events) => events.map(frame).join("");

export const message = (text, id = "msg_1") => ({
  id,
  type: "message",
  role: "assistant",
  status: "completed",
  content: [{ type: "output_text", annotations: [], logprobs: [], text }],
});
export const mcpCall = (fields) => ({
  id: "mcp_1",
  type: "mcp_call",
  server_label: "crm",
  name: "find",
  arguments: "{}",
  output: "ok",
  ...fields,
});
export const approvalRequest = (id, fields) => ({
  id,
  type: "mcp_approval_request",
  server_label: "crm",
  name: "pay",
  arguments: '{"sum":5}',
  ...fields,
});
export const decision = (id, approve = true) => ({
  type: "mcp_approval_response",
  approval_request_id: id,
  approve,
});

function itemEvents(item, output_index) {
  const done = { type: "response.output_item.done", output_index, item };
  const added = (start) => ({
    type: "response.output_item.added",
    output_index,
    item: { ...item, ...start },
  });
  if (item.type !== "message") return [added(), done];
  const [part] = item.content;
  const at = { item_id: item.id, output_index, content_index: 0 };
  const deltas = part.text.match(/\s*\S+/g) ?? [];
  return [
    added({ status: "in_progress", content: [] }),
    { type: "response.content_part.added", ...at, part: { ...part, text: "" } },
    ...deltas.map((delta) => ({
      type: "response.output_text.delta",
      sequence_number: 0,
      ...at,
      delta,
      logprobs: [],
      obfuscation: "q7Lx0Zr2Kp",
    })),
    { type: "response.output_text.done", ...at, text: part.text },
    { type: "response.content_part.done", ...at, part },
    done,
  ];
}

export function responseEvents(output, fields) {
  const response = { id: "resp_1", object: "response", status: "in_progress", output: [], ...fields };
  const usage = { input_tokens: 3, output_tokens: 2, input_tokens_details: { cached_tokens: 1 } };
  const events = [
    { type: "response.created", response },
    ...output.flatMap(itemEvents),
    { type: "response.completed", response: { ...response, status: "completed", output, usage } },
  ];
  return events.map((event, sequence_number) => ({ ...event, sequence_number }));
}

export const responseStream = (output, fields) => sse(responseEvents(output, fields));

/** One message of `count` deltas, with ids as long as OpenAI's. */
export function longStream(count) {
  const words = [
    " the",
    " stream",
    " reader",
    " keeps",
    " naïve",
    " état",
    " of",
    " every",
    " token,\n",
    " done.",
  ];
  const text = Array.from({ length: count }, (_, index) => words[index % words.length]).join("");
  return responseEvents([message(text, `msg_${"68d5f291e3".repeat(5)}`)]);
}

export async function* chunked(wire, size) {
  const bytes = Buffer.from(wire);
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}

const folder = process.env.MCPWIRE_RECORDINGS;

/** Real provider streams, which live outside the repository. Undefined if their folder is not set. */
export const recordings = folder
  ? {
      folder,
      read: (name) => readFileSync(join(folder, name)),
      expected: JSON.parse(readFileSync(join(folder, "expected.json"))),
    }
  : undefined;

/** A snapshot in the form of the expected results. */
export function summary({ status, text, tool_lists, mcp_calls, pending_approvals }) {
  return {
    status,
    text,
    tool_lists: tool_lists.map((list) => [list.server_label, list.tools.length]),
    mcp_calls: mcp_calls.map((call) => [
      call.server_label,
      call.name,
      JSON.parse(call.arguments),
      call.error !== null,
    ]),
    pending_approvals: pending_approvals.map(({ id }) => id),
  };
}

/** `count` deltas in all, with a call and a new message after every 50. */
export function manyItems(count) {
  const pair = (index) => [mcpCall({ id: `mcp_${index}` }), message(" word".repeat(50), `msg_${index}`)];
  return responseEvents(Array.from({ length: count / 50 }, (_, index) => pair(index)).flat());
}

/** One message of `count` deltas, with a citation after every 50. */
export function manyCitations(count) {
  const annotation = { type: "url_citation", url: "https://example.com/a", start_index: 0, end_index: 1 };
  return longStream(count).flatMap((event, index) =>
    event.delta && index % 50 === 0
      ? [
          event,
          { type: "response.output_text.annotation.added", output_index: 0, content_index: 0, annotation },
        ]
      : [event],
  );
}

/** As Python's `json.dumps` writes it. */
export const asAscii = (wire) =>
  wire.replace(/[^\n -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
