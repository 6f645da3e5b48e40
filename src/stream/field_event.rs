//! The events that fill one text field of an item, in the Responses and Agents formats.

use super::changes::Channel;
use super::reply::Reply;
use crate::json::Fields;

pub static TEXT: Channel =
    Channel { item: "message", part: Some(("content", "output_text")), field: "text" };
pub static ANNOTATIONS: Channel = Channel { field: "annotations", ..TEXT };
pub static REFUSAL: Channel =
    Channel { item: "message", part: Some(("content", "refusal")), field: "refusal" };
static REASONING: Channel =
    Channel { item: "reasoning", part: Some(("content", "reasoning_text")), field: "text" };
static SUMMARY: Channel =
    Channel { item: "reasoning", part: Some(("summary", "summary_text")), field: "text" };
static FUNCTION: Channel = Channel { item: "function_call", part: None, field: "arguments" };
static MCP_ARGUMENTS: Channel = Channel { item: "mcp_call", part: None, field: "arguments" };
static MCP_OUTPUT: Channel = Channel { item: "mcp_call", part: None, field: "output" };
static CUSTOM_INPUT: Channel = Channel { item: "custom_tool_call", part: None, field: "input" };
static CODE: Channel = Channel { item: "code_interpreter_call", part: None, field: "code" };

/// A `.delta` or `.done` event for one field of an item. The Agents API names these the same way.
pub struct FieldEvent {
    pub channel: &'static Channel,
    is_delta: bool,
}

impl FieldEvent {
    pub fn named(kind: &str) -> Option<Self> {
        let (name, is_delta) = match kind.strip_suffix("delta") {
            Some(name) => (name, true),
            None => (kind.strip_suffix("done")?, false),
        };
        // Providers disagree on which of the separators are dots.
        let channel = match name.strip_suffix(".").or(name.strip_suffix("_"))? {
            "output_text" => &TEXT,
            "refusal" => &REFUSAL,
            "reasoning_text" | "reasoning" => &REASONING,
            "reasoning_summary_text" => &SUMMARY,
            "function_call_arguments" | "function_call.arguments" => &FUNCTION,
            "mcp_call_arguments" | "mcp_call.arguments" => &MCP_ARGUMENTS,
            "mcp_call_output" => &MCP_OUTPUT,
            "custom_tool_call_input" => &CUSTOM_INPUT,
            "code_interpreter_call_code" => &CODE,
            _ => return None,
        };
        Some(Self { channel, is_delta })
    }

    pub fn apply(&self, event: &Fields, position: usize, reply: &mut Reply) {
        let key =
            if std::ptr::eq(self.channel, &SUMMARY) { "summary_index" } else { "content_index" };
        let part = reply.index(event, key).unwrap_or(0);
        let to = reply.output.destination(position, self.channel, part);
        if self.is_delta {
            reply.append(to, event.get("delta"));
        } else if let Some(whole) = event.get(self.channel.field).as_text() {
            reply.output.finish_field(to, &whole);
        }
    }
}
