// vLLM's gateway, which runs MCP tools for a Responses model as the relay does: `pip install agentic-api`.

import OpenAI from "openai";
import { output } from "../../pkg-scripts/shell.mjs";
import { message, responseStream } from "../support/events.js";
import { freePort, scratch, startProcess } from "../support/processes.js";

/** The fake model's turn: it looks up a customer, and then repeats the result. */
export function lookUpCustomer({ body: { input, tools } }) {
  // The gateway stores items under their ids.
  const [result, id] = [input.at?.(-1).output, crypto.randomUUID()];
  if (result) return responseStream([message(String(result), `msg_${id}`)]);
  const { name } = tools.find(({ name }) => name.includes("get_customer"));
  const call = { type: "function_call", id: `fc_${id}`, call_id: id, status: "completed", name };
  return responseStream([{ ...call, arguments: '{"customer_id":"123"}' }]);
}

/** Nothing unless `agentic-server` is on the PATH. */
export async function startAgenticApi(modelUrl) {
  if (!output("which", ["agentic-server"])) return undefined;
  const port = await freePort();
  const env = {
    AGENTIC_API_HOME: scratch(),
    AGENTIC_MCP_ALLOWED_HOSTS: "127.0.0.1",
    GATEWAY_HOST: "127.0.0.1",
    GATEWAY_PORT: port,
    LLM_API_BASE: modelUrl,
    SKIP_LLM_READY_CHECK: "true",
  };
  const { close } = await startProcess("agentic-server", [], /listening/i, { env });
  return { close, client: new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: "none" }) };
}
