//! Anthropic's Messages API, which splits an entry into a server and a toolset.

use std::collections::HashSet;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::toolsets::{self, Pairing, SERVER_TAG, TOOLSET_TAG, with_tag, write_server};
use crate::config::model::{
    AllowedTools, Entry, Layout, Secret, Server, ToolConfig, Toolset, child, quoted,
};
use crate::config::read::rules::{deprecated_setting, unpaired_toolset};
use crate::config::read::{Located, Shape, schema};

pub const DIALECT: Dialect = Dialect {
    read,
    write_tool: write_toolset,
    server_list: Some(("/mcp_servers", write_server)),
    header: |entries, request| Some(("anthropic-beta", beta(entries, request))),
    tool_schema: |_| &TOOLSET,
    request_fields: |_, tools| json!({ "mcp_servers": { "type": "array", "items": *SERVER }, "tools": tools }),
};

pub const DEPRECATED_BETA: &str = "mcp-client-2025-04-04";

static SERVER: LazyLock<Value> =
    LazyLock::new(|| with_tag(schema::inlined::<UrlServer>(), SERVER_TAG));
static TOOLSET: LazyLock<Value> =
    LazyLock::new(|| with_tag(schema::inlined::<Toolset>(), TOOLSET_TAG));

/// A remote MCP server. A toolset in `tools` must name it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default, deny_unknown_fields)]
pub(super) struct UrlServer {
    /// The server's name, which its toolset repeats.
    name: String,
    /// The public `https` URL of the MCP endpoint.
    #[schemars(required)]
    url: Option<Secret>,
    /// The bare access token, with no `Bearer ` before it.
    authorization_token: Option<Secret>,
    /// The filter of the deprecated `mcp-client-2025-04-04` beta.
    tool_configuration: Option<ToolConfiguration>,
}

#[derive(Deserialize, JsonSchema)]
struct ToolConfiguration {
    enabled: Option<bool>,
    allowed_tools: Option<Vec<String>>,
}

fn restrict(toolset: Toolset, entry: &mut Entry) {
    let default = toolset.default_config.unwrap_or_default();
    let switched = |to: bool| {
        let configs = toolset.configs.iter().flatten();
        configs
            .filter(|(_, config)| config.enabled == Some(to))
            .map(|(name, _)| name.clone())
            .collect::<Vec<_>>()
    };
    let pinned = toolset.tools.as_ref().map(|tools| {
        tools
            .iter()
            .filter_map(|tool| Some(tool.get("name")?.as_str()?.to_owned()))
            .collect::<Vec<_>>()
    });
    let allowed = if default.enabled == Some(false) {
        let mut names = switched(true);
        let pinned: Option<HashSet<_>> = pinned.map(HashSet::from_iter);
        names.retain(|name| pinned.as_ref().is_none_or(|pinned| pinned.contains(name)));
        Some(names)
    } else {
        entry.denied = switched(false);
        pinned
    };
    entry.server.allowed_tools =
        allowed.map(AllowedTools::Names).or(entry.server.allowed_tools.take());
    entry.server.defer_loading = default.defer_loading;
    entry.toolset = Some(toolset);
}

fn read(input: &Value, tools: &[Located], shape: &mut Shape) -> Vec<Entry> {
    let Some((servers, toolsets)) = toolsets::split(input, tools, shape.report) else {
        return Vec::new();
    };
    let entries = servers.iter().filter_map(|(path, server)| read_server(server, path, shape));
    let mut pairing = Pairing::new(input, entries.collect(), &toolsets);
    for (path, toolset) in &toolsets {
        if let Some(toolset) = shape.read::<Toolset>(toolset, &TOOLSET, path)
            && let Some(entry) = pairing.claim(&toolset.mcp_server_name, path, shape.report)
        {
            restrict(toolset, entry);
        }
    }
    // The deprecated beta has no toolsets at all.
    let is_deprecated_form = toolsets.is_empty()
        && (names_beta(input, DEPRECATED_BETA)
            || servers.iter().any(|(_, server)| server["tool_configuration"].is_object()));
    let messages = input["messages"].as_array().into_iter().flatten();
    let added_later: HashSet<_> = messages
        .flat_map(|message| message["content"].as_array().into_iter().flatten())
        .filter_map(|block| block["tool"]["definition"]["mcp_server_name"].as_str())
        .collect();
    for entry in pairing.unpaired().filter(|_| !is_deprecated_form) {
        if added_later.contains(entry.label()) {
            let message = format!(
                "The toolset for {} is inside `messages`, where it cannot be checked or converted.",
                quoted(entry.label())
            );
            // A toolset that was not read may hold a filter.
            let is_lost = shape.report.drops_unread;
            shape.report.error_if(is_lost, &unpaired_toolset::RULE, &entry.path, message);
        } else {
            toolsets::report_unpaired(entry, shape.report);
        }
    }
    pairing.entries
}

fn read_server(value: &Value, path: &str, shape: &mut Shape) -> Option<Entry> {
    let read: UrlServer = shape.read(value, &SERVER, path)?;
    let mut filter_path = path.to_owned();
    let allowed_tools = read.tool_configuration.and_then(|filter| {
        let message = "`tool_configuration` needs the deprecated `mcp-client-2025-04-04` beta. \
                       Converting to `anthropic` writes a toolset instead.";
        shape
            .report
            .warning(&deprecated_setting::RULE, &child(path, "tool_configuration"), message)
            .on_key();
        filter_path.push_str("/tool_configuration/allowed_tools");
        if filter.enabled == Some(false) { Some(Vec::new()) } else { filter.allowed_tools }
    });
    let server = Server {
        server_label: read.name,
        server_url: read.url,
        authorization: read.authorization_token,
        allowed_tools: allowed_tools.map(AllowedTools::Names),
        ..Server::default()
    };
    Some(Entry::new(server, path, Layout::Anthropic(filter_path)))
}

fn write_toolset(entry: &Entry) -> Value {
    let toolset = entry.toolset.clone().unwrap_or_else(|| {
        let (names, enabled) = match &entry.server.allowed_tools {
            Some(AllowedTools::Names(names)) => (names, true),
            _ => (&entry.denied, false),
        };
        let default = ToolConfig {
            enabled: enabled.then_some(false),
            defer_loading: entry.server.defer_loading,
        };
        let config = ToolConfig { enabled: Some(enabled), defer_loading: None };
        Toolset {
            default_config: Some(default).filter(|default| *default != ToolConfig::default()),
            configs: (!names.is_empty())
                .then(|| names.iter().map(|name| (name.clone(), config)).collect()),
            ..Toolset::default()
        }
    });
    let mut written = json!(Toolset { mcp_server_name: entry.label().to_owned(), ..toolset });
    if let Some(fields) = written.as_object_mut() {
        fields.shift_insert(0, "type".into(), TOOLSET_TAG.into());
    }
    written
}

fn names_beta(request: &Value, beta: &str) -> bool {
    request["betas"].as_array().is_some_and(|betas| betas.iter().any(|named| named == beta))
}

/// The oldest current beta that has every feature which the entries use, unless the request names a newer one.
fn beta(entries: &[Entry], request: &Value) -> &'static str {
    let pins_tools = entries
        .iter()
        .filter_map(|entry| entry.toolset.as_ref())
        .any(|toolset| toolset.tools.is_some());
    let [oldest, pinning, newest] =
        ["mcp-client-2025-11-20", "mcp-client-2026-09-15", "mcp-client-2026-11-21"];
    match [newest, pinning].into_iter().find(|beta| names_beta(request, beta)) {
        Some(named) => named,
        None if pins_tools => pinning,
        None => oldest,
    }
}
