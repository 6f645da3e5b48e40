// The provider and the MCP server that a release was recorded against.
// Asked to "find A1" or "pay A1", the model calls that tool for that order.

import { chatChunks } from "#dist/playground/chat-chunks.js";
import { approvalRequest, mcpCall, message, responseStream } from "../../support/events.js";
import { fakeAgents } from "../../support/fake-agents.js";
import { startFakeProvider } from "../../support/fake-provider.js";
import { startOddMcp } from "../../support/odd-mcp.js";

const inputSchema = { type: "object", properties: { order: { type: "string" } }, required: ["order"] };

/** Every release's lock holds these, so they must not change. */
export const TOOLS = [
  {
    name: "find",
    title: "Find an order",
    description: "Gives an order’s total, in €.",
    inputSchema,
    outputSchema: { type: "object", properties: { total: { type: "number", minimum: 0.5 } } },
    annotations: { readOnlyHint: true },
  },
  { name: "pay", description: "Pays an order.", inputSchema },
];

const wishIn = (text) => /^(?<name>find|pay) (?<order>\w+)$/.exec(text)?.groups;
const newId = (prefix) => `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;

function chatModel({ messages }) {
  const wish = wishIn(messages.at(-1).content);
  const turn = wish ? { calls: [[`crm__${wish.name}`, { order: wish.order }]] } : { text: "Done." };
  return chatChunks(turn).join("");
}

/** A provider that runs the tools itself. Each approval that it is sent goes into `approved`. */
function hostedModel({ input, previous_response_id }, approved) {
  const wish = wishIn(input);
  const call = wish && { name: wish.name, arguments: JSON.stringify({ order: wish.order }) };
  const output = [];
  if (wish && !previous_response_id) {
    const tools = TOOLS.map(({ name, description }) => ({ name, description, input_schema: inputSchema }));
    output.push({ id: newId("mcpl"), type: "mcp_list_tools", server_label: "crm", tools });
  }
  if (wish?.name === "find") output.push(mcpCall({ id: newId("mcp"), ...call }));
  for (const { approve, approval_request_id } of Array.isArray(input) ? input : []) {
    if (!approve) continue;
    approved.push(approval_request_id);
    output.push(mcpCall({ id: newId("mcp"), name: "pay", approval_request_id }));
  }
  output.push(wish?.name === "pay" ? approvalRequest(newId("mcpr"), call) : message("Done.", newId("msg")));
  return responseStream(output, { id: newId("resp") });
}

export async function startPeers() {
  const [provider, mcp] = await Promise.all([startFakeProvider(), startOddMcp()]);
  const [agents, approved] = [fakeAgents(), []];
  provider.reset((request, response) => {
    if (request.url.endsWith("/chat/completions")) return chatModel(request.body);
    return request.url.endsWith("/responses")
      ? hostedModel(request.body, approved)
      : agents(request, response);
  });
  mcp.reset({
    initialize({ params }, response) {
      response.setHeader("mcp-session-id", newId("session"));
      const serverInfo = { name: "crm", version: "1" };
      return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
    },
    "tools/list": () => ({ tools: TOOLS }),
    "tools/call": ({ params }) => ({
      content: [{ type: "text", text: `${params.name} ran for ${params.arguments.order}` }],
      structuredContent: { total: 5 },
    }),
  });
  return { provider, mcp, approved, close: () => Promise.all([provider.close(), mcp.close()]) };
}
