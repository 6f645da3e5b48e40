// Stands in the model's place for a call that a person makes, so that it meets the same decision and approval.

import { type ChatRequest, chatReply } from "./chat-chunks.js";

export const PUPPET_URL = "https://puppet.invalid/v1";
export const PUPPET_MODEL = "no-model";

/** The prompt is the arguments, and `tool_choice` has left only the one tool on offer. */
export async function puppetReply(request: Request): Promise<Response> {
  const { messages, tools = [] }: ChatRequest = await request.json();
  const [last, [only]] = [messages.at(-1), tools];
  const isDue = only && last?.role === "user";
  return chatReply(isDue ? { calls: [[only.function.name, last.content]] } : { text: "Done." });
}
