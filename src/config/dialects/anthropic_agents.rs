//! Anthropic's Managed Agents, where a toolset also says which tools ask.

use std::sync::LazyLock;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::toolsets::{self, Pairing, SERVER_TAG, TOOLSET_TAG, with_tag, write_server};
use crate::config::model::{Approval, Entry, Layout, Policy, Report, Secret, Selection, Server};
use crate::config::read::rules::setting_changed;
use crate::config::read::{Located, Shape, schema};

pub const DIALECT: Dialect = Dialect {
    read,
    write_tool,
    server_list: Some(("/mcp_servers", write_server)),
    header: |_, _| Some(("anthropic-beta", "managed-agents-2026-04-01")),
    tool_schema: |_| &TOOLSET,
    request_fields: |_, tools| json!({ "mcp_servers": { "type": "array", "items": *SERVER }, "tools": tools }),
};

static SERVER: LazyLock<Value> =
    LazyLock::new(|| with_tag(schema::inlined::<AgentServer>(), SERVER_TAG));
static TOOLSET: LazyLock<Value> =
    LazyLock::new(|| with_tag(schema::inlined::<AgentToolset>(), TOOLSET_TAG));

/// A remote MCP server. A toolset in `tools` must name it, and its token lives in a vault.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default, deny_unknown_fields)]
pub(super) struct AgentServer {
    /// The server's name, which its toolset repeats.
    name: String,
    /// The public URL of the MCP endpoint.
    #[schemars(required)]
    url: Option<Secret>,
}

/// Chooses which of a server's tools the model gets, and which of them ask.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub(super) struct AgentToolset {
    /// The `name` of an entry in `mcp_servers`.
    mcp_server_name: String,
    /// The settings of every tool that `configs` does not name.
    default_config: Option<Settings>,
    /// The settings of single tools.
    configs: Option<Vec<NamedSettings>>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
struct Settings {
    /// Whether the model gets the tool. True by default.
    enabled: Option<bool>,
    /// Whether a call waits for a person. It does by default.
    permission_policy: Option<PermissionPolicy>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
struct NamedSettings {
    /// The tool's own name, without the server's.
    name: String,
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
struct PermissionPolicy {
    r#type: Permission,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Permission {
    #[default]
    AlwaysAsk,
    AlwaysAllow,
    Auto,
}

fn read(input: &Value, tools: &[Located], shape: &mut Shape) -> Vec<Entry> {
    let Some((servers, toolsets)) = toolsets::split(input, tools, shape.report) else {
        return Vec::new();
    };
    let entries = servers.iter().filter_map(|(path, server)| {
        let AgentServer { name, url } = shape.read(server, &SERVER, path)?;
        let server = Server {
            server_label: name,
            server_url: url,
            require_approval: Some(Approval::ALWAYS),
            ..Server::default()
        };
        Some(Entry::new(server, path, Layout::Anthropic(path.clone())))
    });
    let mut pairing = Pairing::new(input, entries.collect(), &toolsets);
    for (path, toolset) in &toolsets {
        if let Some(toolset) = shape.read::<AgentToolset>(toolset, &TOOLSET, path)
            && let Some(entry) = pairing.claim(&toolset.mcp_server_name, path, shape.report)
        {
            restrict(toolset, entry, shape.report);
        }
    }
    pairing.unpaired().for_each(|entry| toolsets::report_unpaired(entry, shape.report));
    pairing.entries
}

/// A tool that is named twice gets the stricter of its settings.
fn restrict(toolset: AgentToolset, entry: &mut Entry, report: &mut Report) {
    let default = toolset.default_config.unwrap_or_default();
    let permission = |own: &Settings| {
        own.permission_policy.or(default.permission_policy).unwrap_or_default().r#type
    };
    let is_enabled = |own: &Settings| own.enabled.or(default.enabled) != Some(false);
    let configs = toolset.configs.unwrap_or_default();
    let named = |is_meant: &dyn Fn(&Settings) -> bool| -> IndexSet<String> {
        let meant = configs.iter().filter(|config| is_meant(&config.settings));
        meant.map(|config| config.name.clone()).collect()
    };
    let off = named(&|own| !is_enabled(own));
    let on = &named(&is_enabled) - &off;
    let asking = &named(&|own| permission(own) != Permission::AlwaysAllow) & &on;
    let others_run = is_enabled(&default) && permission(&default) == Permission::AlwaysAllow;

    let unasked = if others_run && asking.is_empty() {
        Selection::default()
    } else {
        Selection::named(&on - &asking)
    };
    let visible = if is_enabled(&default) {
        entry.denied = off.into_iter().collect();
        Selection::default()
    } else {
        Selection::named(on)
    };
    Policy { visible, unasked, still_ask: IndexSet::new() }.apply_to(&mut entry.server);

    let mut all = configs.iter().map(|config| &config.settings).chain([&default]);
    let changes = [
        (
            others_run && !asking.is_empty(),
            "Only tools that are named can run unasked beside some that ask, so the rest now ask too.",
        ),
        (
            all.any(|own| is_enabled(own) && permission(own) == Permission::Auto),
            "`auto` has no equal elsewhere, so those tools now ask.",
        ),
    ];
    for (_, message) in changes.into_iter().filter(|(applies, _)| *applies) {
        if report.drops_unread {
            report.warning(&setting_changed::RULE, &entry.at("require_approval"), message);
        }
    }
}

fn write_tool(entry: &Entry) -> Value {
    let Policy { visible, unasked, .. } = Policy::of(&entry.server);
    let policy = |runs: bool| PermissionPolicy {
        r#type: if runs { Permission::AlwaysAllow } else { Permission::AlwaysAsk },
    };
    let denied: IndexSet<_> = entry.denied.iter().collect();
    let named = visible.names.as_ref().or(unasked.names.as_ref()).into_iter().flatten();
    let on = named.filter(|name| !denied.contains(name)).map(|name| {
        let runs = unasked.admits_name(name);
        json!({ "name": name, "enabled": true, "permission_policy": policy(runs) })
    });
    let off = denied.iter().map(|name| json!({ "name": name, "enabled": false }));
    json!({
        "type": TOOLSET_TAG,
        "mcp_server_name": entry.label(),
        "default_config": {
            "enabled": visible.names.is_none(),
            "permission_policy": policy(unasked == Selection::default()),
        },
        "configs": on.chain(off).collect::<Vec<_>>(),
    })
}
