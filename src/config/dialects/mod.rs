//! Each dialect's schema, and how its entries map to and from the one model.

pub mod agents;
pub mod anthropic;
pub mod desktop;
mod mcp_remote;
pub mod responses;

use serde_json::{Map, Value, json};

use super::document::tools_path;
use super::entry::Entry;
use super::target::{Family, Target};

/// One entry as the target spells it. For Anthropic, this is the toolset.
pub fn write_tool(entry: &Entry, target: Target) -> Value {
    match target.family() {
        Family::Responses => responses::write(&entry.server),
        Family::Agents => agents::write(&entry.server),
        Family::Anthropic => anthropic::write_toolset(entry),
        Family::Relay => entry.server.fields().into(),
    }
}

/// Adds the entries to a request, after the tools that it has.
pub fn write_into(request: &mut Value, entries: &[Entry], target: Target) {
    if target == Target::Anthropic {
        list_at(request, "/mcp_servers", entries.iter().map(anthropic::write_server));
    }
    list_at(request, tools_path(target), entries.iter().map(|entry| write_tool(entry, target)));
}

fn list_at(request: &mut Value, path: &str, added: impl Iterator<Item = Value>) {
    let list = path.split('/').skip(1).fold(request, |parent, key| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[key]
    });
    match list {
        Value::Array(items) => items.extend(added),
        other => *other = added.collect(),
    }
}

/// The HTTP headers that a request with these entries needs.
pub fn http_headers(entries: &[Entry], request: &Value, target: Target) -> Map<String, Value> {
    let header = match target.family() {
        Family::Agents => Some(("OpenAI-Beta", "agents=v1")),
        Family::Anthropic => Some(("anthropic-beta", anthropic::beta(entries, request))),
        Family::Responses | Family::Relay => None,
    };
    header.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
}
