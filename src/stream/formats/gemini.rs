//! Gemini's Interactions format. A step may start with only its type, and get the rest in deltas.

use std::borrow::Cow;

use super::interface::StreamFormat;
use crate::json::{Fields, Json, Raw, object};
use crate::stream::changes::{Channel, Destination};
use crate::stream::failure::{Failure, content_text};
use crate::stream::mcp_item::McpItem;
use crate::stream::next_turn::NextTurn;
use crate::stream::output::Item;
use crate::stream::reply::{Phase, Reply, Status};

static TEXT: Channel =
    Channel { item: "model_output", part: Some(("content", "text")), field: "text" };
const MCP_CALL: &str = "mcp_server_tool_call";

#[derive(Default)]
pub struct Gemini {
    steps: Vec<Option<Step>>,
}

struct Step {
    position: usize,
    /// The part of its content that text is being added to.
    text_part: Option<usize>,
    /// A function's arguments, which are not JSON until the step stops.
    arguments: String,
}

impl StreamFormat for Gemini {
    fn read_event(&mut self, kind: &str, event: &Fields, reply: &mut Reply) -> Option<()> {
        if reply.phase != Phase::Open {
            return None;
        }
        match kind {
            "step.delta" => self.delta(event, reply),
            "step.start" => _ = self.start(event, Item::new(event.get("step")), reply),
            "step.stop" => {
                let step =
                    reply.index(event, "index").and_then(|at| self.steps.get_mut(at)?.take());
                if let Some(step) = step {
                    step.stop(reply);
                }
            }
            "interaction.created" => reply.set_id(event.get("interaction").get("id")),
            "interaction.completed" => {
                self.steps.drain(..).flatten().for_each(|step| step.stop(reply));
                finish(&event.get("interaction").fields(), reply);
            }
            _ => return None,
        }
        Some(())
    }

    fn read_body(interaction: &Fields, reply: &mut Reply) -> bool {
        let is_own = interaction.get("object").is("interaction") || interaction.has("steps");
        if is_own {
            finish(interaction, reply);
        }
        is_own
    }

    fn next_request<'a>(turn: &NextTurn<'a>) -> Option<Result<Json<'a>, String>> {
        // The request can look like a Responses one, so the reply's steps tell them apart.
        turn.snapshot.get("output").items().find(|step| match &*step.get("type").string() {
            "function_call" => step.get("call_id").is_null() && step.get("arguments").is_object(),
            kind => ["model_output", "thought", MCP_CALL].contains(&kind),
        })?;
        if turn.fields.get("store").is_false() {
            return Some(Err("An interaction that was not stored cannot be continued.".into()));
        }
        let request = Json::from(turn.request).with("input", turn.input);
        Some(Ok(request.with("previous_interaction_id", turn.snapshot.get("id"))))
    }

    fn mcp_item<'a>(item: &Item, json: Raw<'a>, result: Option<Raw<'a>>) -> Option<McpItem<'a>> {
        let step = (item.kind == MCP_CALL).then(|| json.fields())?;
        // A result has no flag for a failure.
        Some(McpItem::Call(object! {
            "id": step.string("id"),
            "server_label": step.string("server_name"),
            "name": step.string("name"),
            "arguments": step.get("arguments").as_text().unwrap_or("{}".into()),
            "output": result.map(|result| content_text(result.get("result"))),
            "error": Json::NULL,
            "status": if result.is_some() { "completed" } else { "in_progress" },
        }))
    }

    fn answered_call<'a>(item: &Item, json: Raw<'a>) -> Option<Cow<'a, str>> {
        (item.kind == "mcp_server_tool_result").then(|| json.get("call_id").string())
    }
}

impl Gemini {
    fn start(&mut self, event: &Fields, item: Item, reply: &mut Reply) -> Option<&mut Step> {
        let index = reply.index(event, "index").unwrap_or(0);
        let position = reply.add_item(item)?;
        self.steps.resize_with(self.steps.len().max(index + 1), || None);
        Some(self.steps[index].insert(Step { position, text_part: None, arguments: String::new() }))
    }

    fn delta(&mut self, event: &Fields, reply: &mut Reply) {
        let delta = event.get("delta").fields();
        let kind = delta.string("type");
        let step = match self.steps.get_mut(reply.index(event, "index").unwrap_or(0)) {
            Some(Some(step)) => Some(step),
            _ if kind == "text" => self.start(event, Item::implied(TEXT.item, ""), reply),
            _ => None,
        };
        let Some(step) = step else { return };
        if kind == "arguments_delta" {
            return step.arguments.push_str(&reply.delta(delta.get("arguments")));
        }
        if let Some(part) = step.text_part.filter(|_| kind == "text") {
            let to = Destination { position: step.position, channel: &TEXT, part };
            return reply.append(to, delta.get("text"));
        }
        let Some(item) = reply.output.annotate(step.position) else { return };
        let owned = |value: Raw| Json::from(value).into_owned();
        match &*kind {
            "text" => {
                let parts = item.field("content").items_mut();
                step.text_part = Some(parts.len());
                parts.push(object! { "type": "text", "text": "" });
                self.delta(event, reply);
            }
            "thought_summary" => {
                item.field("summary").items_mut().push(owned(delta.get("content")))
            }
            "image" | "audio" | "video" | "document" => {
                step.text_part = None;
                item.field("content").items_mut().push(owned(event.get("delta")));
            }
            _ if delta.has("annotations") => {
                if let Some(part) = item.field("content").items_mut().last_mut() {
                    let added = delta.get("annotations").items().map(owned);
                    part.field("annotations").items_mut().extend(added);
                }
            }
            _ => {
                let keys = ["name", "server_name", "arguments", "result", "is_error", "signature"];
                for key in keys.into_iter().filter(|key| delta.has(key)) {
                    item.set(key, owned(delta.get(key)));
                }
            }
        }
    }
}

impl Step {
    fn stop(self, reply: &mut Reply) {
        reply.set_streamed_json(self.position, "arguments", &self.arguments);
    }
}

fn finish(interaction: &Fields, reply: &mut Reply) {
    reply.set_id(interaction.get("id"));
    reply.set_usage(interaction.get("usage"));
    let is_streamed = !reply.output.items.is_empty();
    for step in interaction.get("steps").items().filter(|_| !is_streamed) {
        reply.add_item(Item::new(step));
    }
    match &*interaction.string("status") {
        "completed" => reply.settle(Status::Completed),
        "requires_action" => reply.settle(Status::NeedsAction),
        "cancelled" => reply.settle(Status::Cancelled),
        "failed" => reply.fail(Failure::from_provider(interaction.get("error"), None)),
        "queued" | "in_progress" => reply.fail_as_unfinished(interaction.get("id")),
        other => reply.settle_incomplete(other),
    }
}
