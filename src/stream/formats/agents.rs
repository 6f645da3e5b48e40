//! The Agents format: a session's live events, of which one root turn is followed.

use super::interface::StreamFormat;
use crate::json::{Fields, Json, Raw, object};
use crate::stream::approvals::approval;
use crate::stream::failure::{Failure, Fault};
use crate::stream::field_event::FieldEvent;
use crate::stream::ids::Ids;
use crate::stream::next_turn::{Decision, NextTurn};
use crate::stream::output::Item;
use crate::stream::reply::{Phase, Reply, Status};

#[derive(Default)]
pub struct Agents {
    root_turn: Option<String>,
    subagent_turns: Ids,
    /// What `run` posted, which says whether its turn is still to be created. None for `readStream`.
    starts_turn: Option<bool>,
    /// Approvals that this run has answered. The session lists them until it has acted on them.
    answered: Ids,
    has_ended_turn: bool,
}

impl StreamFormat for Agents {
    fn read_event(&mut self, kind: &str, event: &Fields, reply: &mut Reply) -> Option<()> {
        self.apply(kind.strip_prefix("agent.session.")?, event, reply);
        Some(())
    }

    fn read_body(session: &Fields, reply: &mut Reply) -> bool {
        if !session.get("object").is("agent.session") {
            return false;
        }
        reply.session_id = session.get("id").str().map(Into::into);
        match &*session.string("status") {
            "queued" | "in_progress" => reply.fail_as_unfinished(session.get("id")),
            "idle" => reply.settle(Status::Completed),
            "requires_action" => {
                require_action(session.get("required_actions"), &Ids::default(), reply)
            }
            other => fail_session(other, session.get("error"), reply),
        }
        true
    }

    fn next_request<'a>(turn: &NextTurn<'a>) -> Option<Result<Json<'a>, String>> {
        turn.snapshot.has("session_id").then(|| Ok(input_events(&turn.decisions, turn.input)))
    }

    /// Anything but a new message belongs to a turn that is already running.
    fn expect_reply_to(&mut self, request: &Fields) {
        for event in request.get("events").items().map(Raw::fields) {
            *self.starts_turn.get_or_insert(true) &=
                event.get("type").is("agent.session.input.message");
            self.answered.add(&event.string("request_id"));
        }
    }

    fn awaits_idle(&self) -> bool {
        self.has_ended_turn
    }
}

impl Agents {
    fn apply(&mut self, kind: &str, event: &Fields, reply: &mut Reply) {
        if reply.session_id.is_none() {
            reply.session_id =
                event.get("session_id").or(event.get("session").get("id")).str().map(Into::into);
            reply.touch();
        }
        let is_running = reply.phase == Phase::Open;
        match kind {
            _ if let Some(kind) = kind.strip_prefix("turn.") => {
                if is_running {
                    self.turn_event(kind, event, reply);
                }
            }
            "idle" if !is_running => reply.phase = Phase::Closed,
            "requires_action" if is_running => {
                require_action(event.get("session").get("required_actions"), &self.answered, reply)
            }
            "failed" | "expired" | "budget_reached" => {
                // A budget lets the running turn go on to its own end.
                if is_running && kind == "budget_reached" && self.root_turn.is_some() {
                    return reply.warn("The session reached its budget during this turn.");
                }
                if is_running {
                    fail_session(kind, event.get("session").get("error"), reply);
                }
                reply.phase = Phase::Closed;
            }
            "environment.failed" => {
                reply.warn(
                    &[
                        "The environment failed: ",
                        &event.get("environment").get("error").get("message").string(),
                    ]
                    .concat(),
                );
            }
            _ => {}
        }
    }

    fn turn_event(&mut self, kind: &str, event: &Fields, reply: &mut Reply) {
        let turn = event.get("turn").fields();
        let turn_id =
            event.get("turn_id").or(turn.get("id")).or(event.get("item").get("turn_id")).str();
        if let Some(id) = turn_id.as_deref().filter(|_| event.has("turn")) {
            if turn.has("subagent_id") {
                self.subagent_turns.add(id);
                reply.check_item_count(self.subagent_turns.len());
            } else if self.root_turn.is_none()
                && (kind == "created"
                    || self.starts_turn.map_or(!reply.output.items.is_empty(), |starts| !starts))
            {
                self.root_turn = Some(id.to_owned());
            }
        }
        // Until the new turn is created, this is the tail of an earlier one.
        if self.root_turn.is_none() && self.starts_turn == Some(true) {
            return;
        }
        let is_root = turn_id.as_deref().is_none_or(|id| match &self.root_turn {
            Some(root) => root == id,
            None => !event.has("turn") && !self.subagent_turns.contains(id),
        });
        if let Some(field_event) = FieldEvent::named(kind) {
            let id = event.string("item_id");
            let position = reply.output.position_of(&id).or_else(|| {
                let item =
                    Item { is_answer: is_root, ..Item::implied(field_event.channel.item, &id) };
                reply
                    .check_item_count(reply.output.items.len() + 1)
                    .then(|| reply.output.push(item))
            });
            if let Some(position) =
                position.filter(|position| !reply.output.items[*position].is_done)
            {
                field_event.apply(event, position, reply);
            }
        } else if let Some(stage) = kind.strip_prefix("item.") {
            add_item(event.get("item"), stage == "done", is_root, reply);
        } else if is_root && event.has("turn") {
            reply.set_id(event.get("turn_id").or(turn.get("id")));
            reply.set_usage(event.get("usage").or(turn.get("usage")));
            match kind {
                "completed" => reply.settle(Status::Completed),
                "cancelled" => reply.settle(Status::Cancelled),
                "failed" => reply.fail(turn_failure(turn.get("error"))),
                _ => return,
            }
            self.has_ended_turn = true;
        }
    }
}

fn require_action(actions: Raw, answered: &Ids, reply: &mut Reply) {
    let actions: Vec<_> = actions.items().collect();
    let open: Vec<_> = actions
        .iter()
        .map(|action| action.fields())
        .filter(|action| !answered.contains(&action.string("request_id")))
        .collect();
    let approvals = open.iter().filter(|action| action.get("type").is("mcp_approval_request"));
    reply.approvals = approvals
        .map(|action| approval(action.get("request_id"), &action.get("request").fields()))
        .collect();
    if !reply.approvals.is_empty() {
        reply.close(Status::NeedsApproval);
    } else if !open.is_empty() || actions.is_empty() {
        reply.close(Status::NeedsAction);
    }
}

fn add_item(item: Raw, is_done: bool, is_root: bool, reply: &mut Reply) {
    let fields = item.fields();
    // The session also announces the user's own messages.
    if !item.is_object() || fields.get("role").is("user") {
        return;
    }
    let item = Item {
        is_done,
        is_answer: is_root && !fields.get("phase").is("commentary"),
        ..Item::new(item)
    };
    match reply.output.position_of(&item.id) {
        Some(position) if is_done || !reply.output.items[position].is_done => {
            reply.output.replace(position, item)
        }
        None if reply.check_item_count(reply.output.items.len() + 1) => {
            reply.output.push(item);
        }
        _ => {}
    }
}

fn turn_failure(error: Raw) -> Failure {
    const REQUIRED: &str = "A `required` MCP server that cannot start also fails the turn: check \
                            its URL and `connection_origin`, its credential, and for stdio its \
                            command and `cwd`.";
    let mut failure = Failure::from_provider(error, None);
    // No error code is specific to MCP.
    if matches!(failure.fault, Fault::Provider | Fault::McpServer) {
        failure.hint =
            Some(failure.hint.map_or(REQUIRED.into(), |hint| [&hint, " ", REQUIRED].concat()));
    }
    failure
}

fn fail_session(status: &str, error: Raw, reply: &mut Reply) {
    match status {
        "expired" => reply.fail(Failure::new(
            Fault::Request,
            "The session has expired.",
            "Create a new session.",
        )),
        "budget_reached" => reply.fail(Failure::new(
            Fault::Quota,
            "The session has reached its budget.",
            "Raise its `spend_control`, or create a new session.",
        )),
        _ => reply.fail_with(error),
    }
}

fn input_events<'a>(decisions: &[Decision<'a>], input: Raw<'a>) -> Json<'a> {
    let answers = decisions.iter().map(|decision| {
        let response = object! {
            "type": "mcp_tool_call",
            "decision": if decision.approve { "approve" } else { "deny" },
        };
        object! {
            "type": "agent.session.input.mcp_approval_request_result",
            "request_id": decision.id,
            "response": response,
        }
    });
    let mut events: Vec<_> = answers.collect();
    let (own_events, messages): (Vec<_>, Vec<_>) = input
        .items()
        .partition(|item| item.get("type").string().starts_with("agent.session.input."));
    events.extend(own_events.into_iter().map(Json::from));
    let mut messages: Vec<_> = messages.into_iter().map(Json::from).collect();
    if input.is_string() {
        messages.push(object! {
            "role": "user",
            "content": vec![object! { "type": "input_text", "text": input }],
        });
    }
    if !messages.is_empty() {
        events.push(object! { "type": "agent.session.input.message", "input": messages });
    }
    object! { "events": events }
}
