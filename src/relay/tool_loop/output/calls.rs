//! The items of listings, calls and approval requests.

use std::borrow::Cow;

use super::response::Output;
use crate::json::{Json, Raw, object};
use crate::mcp::Tool;
use crate::relay::state::records::{ItemDetail, StoredListing};
use crate::relay::tool_loop::tools::ClientTool;
use crate::relay::wire::event::Event;
use crate::relay::wire::item::{Call, ItemKind};

impl Output {
    /// `shown` gives each tool as JSON text.
    pub fn listing(
        &mut self,
        label: &str,
        shown: impl Iterator<Item = String>,
        listed: Result<StoredListing, String>,
    ) {
        let (kind, secrets) = (ItemKind::McpListTools, self.context.secrets.clone());
        let index = self.add(
            kind,
            self.new_id(kind),
            object! { "server_label": label, "tools": Vec::new() },
        );
        self.emit_for(index, Event::ListingInProgress, object! {});
        let tools = Json::list(shown.map(Json::trusted)).to_text();
        self.set(index, "tools", Json::trusted(secrets.scrub_result(&tools)));
        let event = if listed.is_ok() { Event::ListingCompleted } else { Event::ListingFailed };
        // A definition that quotes a secret cannot be stored, so that server is listed each time.
        let is_clean =
            |tool: &Tool| matches!(secrets.scrub_result(&tool.to_text()), Cow::Borrowed(_));
        match listed {
            Ok(listing) if listing.tools.iter().all(is_clean) => {
                self.items[index].detail = ItemDetail::Listing(listing)
            }
            Ok(_) => {}
            Err(message) => self.set(index, "error", message),
        }
        self.emit_for(index, event, object! {});
        self.close(index);
    }

    pub fn approval_request(&mut self, id: String, call: &Call) {
        let index = self.add(ItemKind::McpApprovalRequest, id, call.to_json());
        self.close(index);
    }

    /// `call_id` is what the client's output will name.
    pub fn client_call(&mut self, tool: &ClientTool, call_id: &str, arguments: &str) {
        let kind = tool.call_kind;
        let mut fields = object! { "status": "in_progress", "call_id": call_id, "namespace": tool.namespace.as_ref() };
        fields.remove_nulls();
        let (id, named) =
            (self.new_id(kind), |key| fields.clone().with("name", &tool.name).with(key, ""));
        let index = match kind {
            ItemKind::ToolSearchCall => {
                let arguments = Raw::parse(arguments).ok().filter(|value| value.is_object());
                let arguments = arguments.unwrap_or(Raw::trusted("{}"));
                self.add(kind, id, fields.with("execution", "client").with("arguments", arguments))
            }
            ItemKind::CustomToolCall => {
                let index = self.add(kind, id, named("input"));
                let input = ClientTool::custom_input(arguments);
                self.fill(
                    index,
                    "input",
                    &input,
                    [Event::CustomInputDelta, Event::CustomInputDone],
                    object! {},
                );
                index
            }
            _ => {
                let index = self.add(kind, id, named("arguments"));
                let events = [Event::FunctionArgumentsDelta, Event::FunctionArgumentsDone];
                self.fill(index, "arguments", arguments, events, object! { "name": &tool.name });
                index
            }
        };
        self.set(index, "status", "completed");
        self.close(index);
    }

    pub fn begin_mcp_call(
        &mut self,
        id: &str,
        call: &Call,
        approval_request: Option<&str>,
    ) -> usize {
        let fields = object! {
            "status": "in_progress",
            "approval_request_id": approval_request,
            "server_label": &call.server_label,
            "name": &call.name,
            "arguments": "",
            "output": Json::NULL,
            "error": Json::NULL,
        };
        let index = self.add(ItemKind::McpCall, id.into(), fields);
        self.items[index].detail =
            approval_request.map_or(ItemDetail::None, |id| ItemDetail::Answers(id.into()));
        self.emit_for(index, Event::McpCallInProgress, object! {});
        self.fill(
            index,
            "arguments",
            &call.arguments,
            [Event::McpArgumentsDelta, Event::McpArgumentsDone],
            object! {},
        );
        index
    }

    /// Returns the finished item, as JSON text.
    pub fn end_mcp_call(&mut self, index: usize, answer: Result<String, Json>) -> String {
        let (event, status, key, value) = match answer {
            Ok(output) => (Event::McpCallCompleted, "completed", "output", output.into()),
            Err(error) => (Event::McpCallFailed, "failed", "error", error),
        };
        self.set(index, key, value);
        self.set(index, "status", status);
        self.emit_for(index, event, object! {});
        self.close(index);
        self.items[index].json.to_text()
    }

    /// The text is whole by now, but clients expect it as a delta.
    fn fill<'a>(
        &mut self,
        index: usize,
        key: &str,
        text: &'a str,
        [delta, done]: [Event; 2],
        beside: Json<'a>,
    ) {
        self.emit_for(index, delta, object! { "delta": text });
        self.emit_for(index, done, beside.with(key, text));
        self.set(index, key, text);
        self.store_item(index);
    }
}
