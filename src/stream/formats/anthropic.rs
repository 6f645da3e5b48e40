//! Anthropic's Messages format.

use std::borrow::Cow;

use super::interface::StreamFormat;
use crate::json::{Fields, Json, Raw, object};
use crate::stream::changes::{Channel, Destination};
use crate::stream::failure::{Failure, content_text};
use crate::stream::mcp_item::{McpItem, tool_list};
use crate::stream::next_turn::{NextTurn, as_items};
use crate::stream::output::Item;
use crate::stream::reply::{Phase, Reply, Status};

static TEXT: Channel = Channel { item: "text", part: None, field: "text" };
static THINKING: Channel = Channel { item: "thinking", part: None, field: "thinking" };
static SIGNATURE: Channel = Channel { item: "thinking", part: None, field: "signature" };
static COMPACTION: Channel = Channel { item: "compaction", part: None, field: "content" };

#[derive(Default)]
pub struct Anthropic {
    blocks: Vec<Option<Block>>,
    stop_reason: String,
}

struct Block {
    position: usize,
    /// A tool's input, which is not JSON until the block stops.
    input: String,
}

impl StreamFormat for Anthropic {
    fn read_event(&mut self, kind: &str, event: &Fields, reply: &mut Reply) -> Option<()> {
        // After its end, a reply can only go on by starting another message.
        if reply.phase != Phase::Open && kind != "message_start" {
            return None;
        }
        match kind {
            "content_block_delta" => self.delta(event, reply),
            "content_block_start" => {
                self.start(event, Item::new(event.get("content_block")), reply);
            }
            "content_block_stop" => self.stop(event, reply),
            "message_start" => {
                let message = event.get("message").fields();
                *self = Self::default();
                reply.restart();
                read_message(&message, reply);
            }
            "message_delta" => {
                if let Some(reason) = event.get("delta").get("stop_reason").str() {
                    self.stop_reason = reason.into_owned();
                }
                // These counts are cumulative, so they replace the opening ones.
                let mut usage = Json::trusted(reply.usage.take().unwrap_or("{}".into()));
                for (key, count) in event
                    .get("usage")
                    .fields()
                    .iter()
                    .filter(|(_, count)| !count.is_null())
                    .take(64)
                {
                    usage.set(key, count);
                }
                reply.set_usage(Raw::trusted(&usage.to_text()));
            }
            "message_stop" if self.blocks.iter().flatten().any(|block| !block.input.is_empty()) => {
                settle("a tool's input was cut", reply)
            }
            "message_stop" => settle(&self.stop_reason, reply),
            _ => return None,
        }
        Some(())
    }

    fn read_body(message: &Fields, reply: &mut Reply) -> bool {
        if !message.get("type").is("message") {
            return false;
        }
        read_message(message, reply);
        settle(&message.string("stop_reason"), reply);
        true
    }

    fn next_request<'a>(turn: &NextTurn<'a>) -> Option<Result<Json<'a>, String>> {
        turn.fields.has("messages").then(|| Ok(with_messages(turn)))
    }

    fn is_paused(turn: &NextTurn) -> bool {
        turn.fields.has("messages") && turn.snapshot.get("status").is("incomplete")
    }

    fn mcp_item<'a>(item: &Item, json: Raw<'a>, result: Option<Raw<'a>>) -> Option<McpItem<'a>> {
        match item.kind.as_str() {
            "mcp_tool_listing" => Some(McpItem::Listing(tool_list(&json.fields()))),
            "mcp_tool_use" => {
                Some(McpItem::Call(mcp_call(&json.fields(), result.map(Raw::fields).as_ref())))
            }
            _ => None,
        }
    }

    fn answered_call<'a>(item: &Item, json: Raw<'a>) -> Option<Cow<'a, str>> {
        (item.kind == "mcp_tool_result").then(|| json.get("tool_use_id").string())
    }
}

impl Anthropic {
    fn start(&mut self, event: &Fields, item: Item, reply: &mut Reply) -> Option<&mut Block> {
        let index = reply.index(event, "index").unwrap_or(0);
        let position = reply.add_item(item)?;
        self.blocks.resize_with(self.blocks.len().max(index + 1), || None);
        Some(self.blocks[index].insert(Block { position, input: String::new() }))
    }

    fn delta(&mut self, event: &Fields, reply: &mut Reply) {
        let delta = event.get("delta").fields();
        let kind = delta.string("type");
        let channel = match &*kind {
            "text_delta" => Some(&TEXT),
            "thinking_delta" => Some(&THINKING),
            "signature_delta" => Some(&SIGNATURE),
            "compaction_delta" => Some(&COMPACTION),
            _ => None,
        };
        let index = reply.index(event, "index").unwrap_or(0);
        let block = match self.blocks.get_mut(index) {
            Some(Some(block)) => Some(block),
            _ => channel
                .and_then(|channel| self.start(event, Item::implied(channel.item, ""), reply)),
        };
        let Some(block) = block else { return };
        // It must go back to the API unchanged.
        if delta.has("encrypted_content")
            && let Some(item) = reply.output.annotate(block.position)
        {
            item.set("encrypted_content", Json::from(delta.get("encrypted_content")).into_owned());
        }
        if let Some(channel) = channel {
            reply.append(
                Destination { position: block.position, channel, part: 0 },
                delta.get(channel.field),
            );
        } else if kind == "input_json_delta" {
            block.input.push_str(&reply.delta(delta.get("partial_json")));
        } else if kind == "citations_delta"
            && let Some(item) = reply.output.annotate(block.position)
        {
            item.field("citations")
                .items_mut()
                .push(Json::from(delta.get("citation")).into_owned());
        }
    }

    fn stop(&mut self, event: &Fields, reply: &mut Reply) {
        let index = reply.index(event, "index").unwrap_or(0);
        let Some(Block { position, input }) = self.blocks.get_mut(index).and_then(Option::take)
        else {
            return;
        };
        if event.get("incomplete").is_true() {
            reply.warn("The provider dropped a block that it could not finish.");
            if reply.output.items.get(position).is_some_and(|item| item.kind == "mcp_tool_result") {
                // Its call, which may be any earlier item, changes with it.
                reply.output.changes.mark(0);
            }
            return reply.output.remove(position);
        }
        reply.set_streamed_json(position, "input", &input);
    }
}

/// Reads a message's own fields, which are all of it in a JSON body and its opening in a stream.
fn read_message(message: &Fields, reply: &mut Reply) {
    reply.set_id(message.get("id"));
    reply.set_usage(message.get("usage"));
    let blocks: Vec<_> = message.get("content").items().collect();
    if reply.check_item_count(reply.output.items.len() + blocks.len()) {
        blocks.into_iter().for_each(|block| _ = reply.output.push(Item::new(block)));
    }
}

fn settle(stop_reason: &str, reply: &mut Reply) {
    if matches!(stop_reason, "" | "end_turn" | "stop_sequence" | "tool_use") {
        reply.settle(Status::Completed);
    } else {
        reply.settle_incomplete(stop_reason);
    }
}

fn mcp_call<'a>(block: &Fields<'a>, result: Option<&Fields<'a>>) -> Json<'a> {
    let content = result.map(|result| result.get("content"));
    let has_failed = result.is_some_and(|result| result.get("is_error").is_true());
    object! {
        "id": block.string("id"),
        "server_label": block.string("server_name"),
        "name": block.string("name"),
        "arguments": block.get("input").as_text().unwrap_or("{}".into()),
        "output": content.filter(|_| !has_failed).map(content_text),
        "error": content.filter(|_| has_failed).map(|content| Failure::from_mcp(content).to_json()),
        "status": if has_failed { "failed" } else if result.is_some() { "completed" } else { "in_progress" },
    }
}

fn with_messages<'a>(turn: &NextTurn<'a>) -> Json<'a> {
    let (mut request, snapshot, input) = (Json::from(turn.request), &turn.snapshot, turn.input);
    let messages = request.field("messages").items_mut();
    if snapshot.get("output").items().next().is_some() {
        messages.push(object! { "role": "assistant", "content": snapshot.get("output") });
    }
    if input.items().next().is_some_and(|first| !first.get("role").is_null()) {
        messages.extend(as_items(input));
    } else if !input.is_null() {
        messages.push(object! { "role": "user", "content": input });
    }
    request
}
