//! A whole input: which dialect it is in, and the entries that it holds.

use std::borrow::Cow;

use serde_json::Value;

use super::diagnostic::{Report, child};
use super::dialects::{agents, anthropic, responses};
use super::entry::{Entry, Layout};
use super::lock::Lock;
use super::relay::RelayConfig;
use super::rules::invalid_value;
use super::shape::Shape;
use super::target::{Family, Target};
use super::tool::{Listings, McpTool};
use super::{keys, misplaced, schema};

/// What the rules judge.
pub struct Document<'a> {
    pub target: Target,
    pub entries: Vec<Entry>,
    /// Set only for a whole request, since the rules that need context must not guess it.
    pub request: Option<&'a Value>,
    pub relay: Option<RelayConfig>,
    pub listings: Option<&'a Listings>,
    pub lock: Option<&'a Lock>,
}

impl<'a> Document<'a> {
    pub fn new(target: Target, entries: Vec<Entry>) -> Self {
        Self { target, entries, request: None, relay: None, listings: None, lock: None }
    }

    pub fn read(value: &'a Value, target: Target, report: &mut Report) -> Self {
        let mut shape = Shape { target, report };
        let mut document = Self::new(target, Vec::new());
        if !value.is_array()
            && !(value.is_object() && (target == Target::Relay || is_config(value)))
        {
            shape.report.error(
                &invalid_value::RULE,
                "",
                "Expected an MCP entry, a list of them or a request.",
            );
        } else if target == Target::Relay {
            document.relay = shape.read(value, &schema::RELAY, "");
            let servers = document.relay.iter().flat_map(|relay| relay.servers.iter().enumerate());
            let entries = servers.map(|(index, server)| {
                Entry::new(server.clone(), &child("/servers", index), Layout::Flat)
            });
            document.entries = entries.collect();
        } else {
            let tools = find_tools(value, &mut shape);
            document.request = is_whole_request(value).then_some(value);
            document.entries = match target.family() {
                Family::Anthropic => anthropic::read(value, &tools, &mut shape),
                Family::Agents => agents::read(document.request, &tools, &mut shape),
                _ => responses::read(&tools, &mut shape),
            };
        }
        document
    }

    pub fn lock(&self) -> Option<&Lock> {
        self.lock.or(self.relay.as_ref().and_then(|relay| relay.lock.as_ref()))
    }

    /// A server's tools as it lists them or, failing that, as they were locked.
    pub fn listing(&self, label: &str) -> Option<Cow<'_, [McpTool]>> {
        let listed = self.listings.and_then(|listings| listings.get(label));
        listed.map(Cow::from).or_else(|| self.lock()?.tools(label).map(Cow::from))
    }

    /// The whole request, if it is one for a target of this family.
    pub fn request_for(&self, family: Family) -> Option<&'a Value> {
        self.request.filter(|_| self.target.family() == family)
    }
}

/// An MCP entry in the input, with its path.
pub type Located<'a> = (String, &'a Value);

/// The path of a request's list of tools.
pub fn tools_path(target: Target) -> &'static str {
    if target == Target::Agents { "/agent/tools" } else { "/tools" }
}

pub fn detect(value: &Value) -> Target {
    let has = |key| value.get(key).is_some();
    let listed = [value, &value["tools"]].into_iter().filter_map(Value::as_array).flatten();
    let tools: Vec<_> = listed.chain([value]).collect();
    let nests_transport =
        tools.iter().any(|tool| tool["transport"].is_object()) || agents::is_transport(value);
    let model = value["model"].as_str().unwrap_or_default();
    let is_claude = model.starts_with("claude") && has("messages");
    if has("upstream") || has("clients") || value["servers"].is_array() {
        Target::Relay
    } else if has("mcp_servers")
        || is_claude
        || tools.iter().any(|tool| tool["type"] == "mcp_toolset" || tool["type"] == "url")
    {
        Target::Anthropic
    } else if has("agent") || has("agent_id") || has("environment") {
        Target::Agents
    } else if nests_transport && !has("input") {
        if has("tools") { Target::SavedAgent } else { Target::Agents }
    } else if ["openai.", "xai.", "meta.", "cohere.", "google."]
        .iter()
        .any(|vendor| model.starts_with(vendor))
    {
        Target::Oci
    } else if model.starts_with("grok-") {
        Target::Xai
    } else {
        Target::Responses
    }
}

/// Whether this is a request, or a part of one, rather than bare entries.
pub fn is_request(value: &Value) -> bool {
    const KEYS: [&str; 8] =
        ["tools", "agent", "agent_id", "mcp_servers", "model", "input", "messages", "environment"];
    value.get("type").is_none() && KEYS.iter().any(|key| value.get(key).is_some())
}

/// Whether a request holds more than its tools.
pub fn is_whole_request(value: &Value) -> bool {
    let has_more = |object: &Value| {
        let mut keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
        keys.any(|key| !["tools", "mcp_servers", "agent", "$schema"].contains(&key.as_str()))
    };
    is_request(value) && (has_more(value) || has_more(&value["agent"]))
}

/// Whether a tool is meant as an MCP entry, in any dialect and however its type is spelt.
pub fn is_mcp(tool: &Value) -> bool {
    match tool["type"].as_str().map(keys::squash) {
        Some(kind) if kind.contains("mcp") || kind == "url" => true,
        Some(_) => {
            ["server_label", "server_url", "command"].iter().any(|key| tool.get(key).is_some())
        }
        // Anthropic's own tools need no type, and a function's may have been forgotten.
        None => {
            ["input_schema", "parameters", "function"].iter().all(|key| tool.get(key).is_none())
        }
    }
}

fn has_key_like(object: &Value, known: &[&str]) -> bool {
    let mut keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.any(|key| keys::closest(key, known.iter().copied()).is_some())
}

/// Whether an object could be a request or a tool, unlike the other JSON files of a project.
fn is_config(value: &Value) -> bool {
    is_request(value)
        || is_surely_mcp(value)
        || has_key_like(value, &["type", "url", "command", "transport", "tools", "mcp_servers"])
}

/// A `name` with a `url` or a `command` is common in files that have nothing to do with MCP.
fn is_surely_mcp(tool: &Value) -> bool {
    let kind = keys::squash(tool["type"].as_str().unwrap_or_default());
    kind.contains("mcp")
        || ["url", "stdio"].contains(&kind.as_str())
        || has_key_like(tool, &["server_label", "server_url", "mcp_server_name", "connector_id"])
}

fn find_tools<'a>(value: &'a Value, shape: &mut Shape) -> Vec<Located<'a>> {
    let path = if is_request(value) { tools_path(shape.target) } else { "" };
    if !path.is_empty() {
        misplaced::report(value, shape);
    }
    let tools = match value.pointer(path) {
        Some(Value::Array(tools)) => {
            tools.iter().enumerate().map(|(index, tool)| (child(path, index), tool)).collect()
        }
        Some(entry) if path.is_empty() => vec![(String::new(), entry)],
        None | Some(Value::Null) => Vec::new(),
        Some(_) => {
            shape.report.error(&invalid_value::RULE, path, "Expected a list of tools.");
            Vec::new()
        }
    };
    let entries: Vec<Located> = tools.into_iter().filter(|(_, tool)| is_mcp(tool)).collect();
    for (path, _) in entries.iter().filter(|(_, entry)| !is_surely_mcp(entry)) {
        shape.report.mark_doubtful(path);
    }
    entries
}
