// Invented Agents events, since no recording exists. They are type-checked against the official SDK.

import type { AgentOutputItem, AgentSession, AgentSessionEvent } from "openai/resources/beta/agents/agents";
import type { Turn } from "openai/resources/beta/agents/sessions/turns/turns";

let count = 0;
const stamp = () => ({ event_id: `evt_${++count}` });
const within = (turn_id: string) => ({ ...stamp(), session_id: "sess_1", turn_id });

export function session(status: AgentSession["status"], fields: Partial<AgentSession> = {}): AgentSession {
  // Only the fields that a reader looks at.
  return {
    id: "sess_1",
    object: "agent.session",
    status,
    error: null,
    required_actions: [],
    ...fields,
  } satisfies Partial<AgentSession> as AgentSession;
}

export function sessionEvent(
  kind: "created" | "idle" | "failed",
  fields: Partial<AgentSession> = {},
): AgentSessionEvent {
  return {
    ...stamp(),
    type: `agent.session.${kind}`,
    session: session(kind === "failed" ? "failed" : "idle", fields),
  };
}

export function turnEvent(
  kind: "created" | "completed" | "failed" | "cancelled",
  id: string,
  fields: Partial<Turn> = {},
): AgentSessionEvent {
  const turn: Turn = {
    id,
    object: "agent.session.turn",
    agent_id: "agent_1",
    session_id: "sess_1",
    status: kind === "created" ? "in_progress" : kind,
    subagent_id: null,
    created_at: 0,
    started_at: 0,
    completed_at: null,
    error: null,
    usage: null,
    ...fields,
  };
  return kind === "created"
    ? { ...within(id), type: "agent.session.turn.created", turn }
    : { ...within(id), type: `agent.session.turn.${kind}`, turn, usage: null };
}

function done(turn: string, item: AgentOutputItem): AgentSessionEvent {
  return { ...within(turn), type: "agent.session.turn.item.done", output_index: 0, item };
}

export function say(
  turn_id: string,
  deltas: string[],
  phase: "commentary" | "final_answer" = "final_answer",
): AgentSessionEvent[] {
  const [id, text] = [`msg_${++count}`, deltas.join("")];
  const item = { id, turn_id, type: "message", role: "assistant", phase } as const;
  const at = { item_id: id, output_index: 0, content_index: 0 };
  return [
    {
      ...within(turn_id),
      type: "agent.session.turn.item.added",
      output_index: 0,
      item: { ...item, status: "in_progress", content: [] },
    },
    ...deltas.map(
      (delta): AgentSessionEvent => ({
        ...within(turn_id),
        type: "agent.session.turn.output_text.delta",
        ...at,
        delta,
      }),
    ),
    { ...within(turn_id), type: "agent.session.turn.output_text.done", ...at, text },
    done(turn_id, {
      ...item,
      status: "completed",
      content: [{ type: "output_text", text }],
    }),
  ];
}

export function called(turn_id: string, output: unknown): AgentSessionEvent {
  const call = { server_label: "crm", name: "find", arguments: { id: 7 }, output, error: null };
  return done(turn_id, { id: `mcp_${++count}`, turn_id, type: "mcp_call", status: "completed", ...call });
}

export function asks(turn_id: string, request_id: string): AgentSessionEvent {
  const request = {
    type: "mcp_tool_call",
    server_label: "crm",
    name: "find",
    arguments: { id: 7 },
    message: "May I?",
  } as const;
  const required_actions: AgentSession["required_actions"] = [
    { type: "mcp_approval_request", request_id, turn_id, request },
  ];
  return {
    ...stamp(),
    type: "agent.session.requires_action",
    session: session("requires_action", { required_actions }),
  };
}

export function finish(turn_id: string, text: string): AgentSessionEvent[] {
  return [...say(turn_id, [text]), turnEvent("completed", turn_id), sessionEvent("idle")];
}
