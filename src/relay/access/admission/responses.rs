//! A Responses request.

use std::borrow::Cow;

use super::allow_list::Admission;
use crate::json::Object;
use crate::relay::wire::error::ApiError;
use crate::relay::wire::item::{Item, ItemKind};
use crate::relay::wire::request::{ToolEntry, body_object, model_of, name_at};

pub const RESPONSE_FIELDS: &[&str] = &[
    "model",
    "input",
    "instructions",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "max_tool_calls",
    "max_output_tokens",
    "temperature",
    "top_p",
    "presence_penalty",
    "frequency_penalty",
    "top_logprobs",
    "reasoning",
    "text",
    "truncation",
    "include",
    "store",
    "stream",
    "stream_options",
    "previous_response_id",
    "metadata",
    "client_metadata",
    "user",
    "safety_identifier",
    "prompt_cache_key",
];
const ITEM_TYPES: &[&str] = &[
    "message",
    "reasoning",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "compaction",
    "item_reference",
    "mcp_list_tools",
    "mcp_call",
    "mcp_approval_request",
    "mcp_approval_response",
];

pub struct ResponsesRequest<'a> {
    pub fields: Object<'a>,
    pub tools: Vec<ToolEntry<'a>>,
    /// Empty if `input` is text.
    pub items: Vec<Item<'a>>,
    pub previous_response_id: Option<Cow<'a, str>>,
}

impl<'a> ResponsesRequest<'a> {
    /// `body` has the client's pins set.
    pub fn admit(admission: &Admission, body: &'a str) -> Result<Self, ApiError> {
        let (fields, pins) = (body_object(body)?, &admission.context.caller.client.request);
        admission.fields(&fields, RESPONSE_FIELDS, pins)?;
        let untyped = |item: &Object| ItemKind::of(item);
        Ok(Self {
            tools: admission.settings(&fields, pins, "tools")?,
            items: admission.items(fields.get("input"), ITEM_TYPES, untyped, "input")?,
            previous_response_id: name_at(&fields, "previous_response_id", "")?,
            fields,
        })
    }

    /// Read before all else, since the model's upstream says what is admitted.
    pub fn model_in(body: &str) -> Result<Cow<'_, str>, ApiError> {
        model_of(&body_object(body)?)
    }
}
