//! The table of providers. A new one is a row that says how it departs from [`Profile::UNDOCUMENTED`].

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::profile::{EmptyList, Family, Labels, Profile, Support, TokenPlace, Unstated};

macro_rules! targets {
    ($($target:ident = $id:literal { $($fact:ident: $value:expr,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
        pub enum Target {
            $(#[serde(rename = $id)] $target,)*
        }

        impl Target {
            pub const ALL: [Self; [$($id),*].len()] = [$(Self::$target),*];

            /// The name that options and the command line use.
            pub fn id(self) -> String {
                match self {
                    $(Self::$target => $id.to_owned(),)*
                }
            }

            pub fn profile(self) -> &'static Profile {
                match self {
                    $(Self::$target => &Profile { $($fact: $value,)* ..Profile::UNDOCUMENTED },)*
                }
            }
        }
    };
}

/// Responses and Realtime take the same MCP tool.
const OPENAI_TOOL_FIELDS: &[&str] = &[
    "server_description",
    "connector_id",
    "tunnel_id",
    "authorization",
    "headers",
    "require_approval",
    "defer_loading",
    "allowed_callers",
];

targets! {
    Responses = "openai-responses" {
        name: "OpenAI Responses",
        fields: OPENAI_TOOL_FIELDS,
        filters: Support::Yes,
        legacy_sse: Support::Yes,
        unstated_approval: Unstated::Asks,
        labels: Labels::Plain,
    }
    Agents = "openai-agents" {
        name: "OpenAI Agents",
        family: Family::Agents,
        tools_path: "/agent/tools",
        fields: &[
            "authorization", "headers", "required", "connection_origin", "credential_id",
            "request_metadata", "command", "args", "cwd", "env", "env_vars",
        ],
        token: TokenPlace::WithBearer,
        unstated_approval: Unstated::Runs,
    }
    SavedAgent = "openai-agents-saved" {
        name: "OpenAI Agents (saved)",
        family: Family::Agents,
        fields: &[
            "headers", "required", "connection_origin", "credential_id", "request_metadata",
            "command", "args", "cwd", "env_vars",
        ],
        token: TokenPlace::Vault,
        unstated_approval: Unstated::Runs,
    }
    Oci = "oci" {
        name: "OCI",
        model_prefixes: &["openai.", "xai.", "meta.", "cohere.", "google."],
        fields: &["server_description", "authorization", "require_approval"],
        unverified_fields: &[
            "connector_id", "tunnel_id", "headers", "defer_loading", "allowed_callers",
        ],
        filters: Support::Unverified,
        legacy_sse: Support::No,
        upstream_variables: Some("OCI"),
    }
    Azure = "azure" {
        name: "Azure OpenAI",
        fields: &[
            "server_description", "authorization", "headers", "require_approval", "defer_loading",
        ],
        unverified_fields: &["connector_id", "tunnel_id", "allowed_callers"],
        filters: Support::Yes,
        legacy_sse: Support::Yes,
        token: TokenPlace::Header,
        unstated_approval: Unstated::Asks,
        labels: Labels::Plain,
        upstream_variables: Some("AZURE_OPENAI"),
    }
    Xai = "xai" {
        name: "xAI",
        model_prefixes: &["grok-"],
        fields: &["server_description", "authorization", "headers"],
        unverified_fields: &["defer_loading"],
        legacy_sse: Support::Yes,
        token: TokenPlace::Header,
        unstated_approval: Unstated::Runs,
        empty_allow_list: EmptyList::EveryTool,
        upstream_variables: Some("XAI"),
    }
    Groq = "groq" {
        name: "Groq",
        fields: &["server_description", "connector_id", "headers", "require_approval"],
        unverified_fields: &["authorization", "defer_loading", "allowed_callers"],
        filters: Support::Unverified,
        token: TokenPlace::Header,
        unstated_approval: Unstated::Runs,
        needs_https: true,
        upstream_variables: Some("GROQ"),
    }
    Anthropic = "anthropic" {
        name: "Anthropic",
        family: Family::Anthropic,
        fields: &["authorization", "defer_loading"],
        legacy_sse: Support::Yes,
        unstated_approval: Unstated::Runs,
        empty_allow_list: EmptyList::NoTools,
        needs_https: true,
        has_deny_list: true,
        longest_label: Some(255),
        most_servers: Some(20),
        upstream_variables: Some("ANTHROPIC"),
    }
    AnthropicAgents = "anthropic-agents" {
        name: "Anthropic Managed Agents",
        family: Family::AnthropicAgents,
        fields: &["require_approval"],
        legacy_sse: Support::Yes,
        token: TokenPlace::Vault,
        unstated_approval: Unstated::Asks,
        empty_allow_list: EmptyList::NoTools,
        has_deny_list: true,
        longest_label: Some(255),
        longest_url: Some(2048),
        most_servers: Some(20),
    }
    Realtime = "openai-realtime" {
        name: "OpenAI Realtime",
        family: Family::Realtime,
        tools_path: "/session/tools",
        fields: OPENAI_TOOL_FIELDS,
        filters: Support::Yes,
    }
    Gemini = "gemini" {
        name: "Gemini",
        family: Family::Gemini,
        fields: &["headers", "defer_loading"],
        legacy_sse: Support::No,
        token: TokenPlace::Header,
        unstated_approval: Unstated::Runs,
        labels: Labels::NoDash,
    }
    Perplexity = "perplexity" {
        name: "Perplexity",
        model_prefixes: &["perplexity/"],
        fields: &["authorization", "headers", "defer_loading"],
        legacy_sse: Support::No,
        unstated_approval: Unstated::Runs,
        empty_allow_list: EmptyList::EveryTool,
        needs_https: true,
        needs_tool_search: false,
        labels: Labels::AnyStart,
        longest_label: Some(64),
    }
    LmStudio = "lmstudio" {
        name: "LM Studio",
        family: Family::LmStudio,
        tools_path: "/integrations",
        fields: &["headers"],
        token: TokenPlace::Header,
        unstated_approval: Unstated::Runs,
        is_local: true,
    }
    Relay = "relay" {
        name: "mcpwire's relay",
        family: Family::Relay,
        fields: &[
            "server_description", "connector_id", "tunnel_id", "authorization", "headers",
            "require_approval", "defer_loading", "allowed_callers", "required", "connection_origin",
            "credential_id", "request_metadata", "oauth", "expose",
        ],
        filters: Support::Yes,
        legacy_sse: Support::No,
        unstated_approval: Unstated::Asks,
        empty_allow_list: EmptyList::NoTools,
        labels: Labels::Plain,
    }
}

impl Target {
    pub fn family(self) -> Family {
        self.profile().family
    }

    /// The path of this request's list of tools. Realtime sets them for a session or for one turn.
    pub fn tools_path(self, request: &Value) -> &'static str {
        match (self, request["type"].as_str()) {
            (Self::Realtime, Some("response.create")) => "/response/tools",
            (Self::Realtime, Some("realtime")) => "/tools",
            _ => self.profile().tools_path,
        }
    }

    pub fn can_ask(self) -> bool {
        self.support("require_approval") != Support::No
    }

    /// Whether an empty allow-list is sure to mean no tools.
    pub fn defines_empty_allow_list(self) -> bool {
        self.profile().empty_allow_list == EmptyList::NoTools
    }

    /// Whether a field of a server has a counterpart here.
    pub fn support(self, field: &str) -> Support {
        const EVERYWHERE: [&str; 3] = ["server_label", "server_url", "allowed_tools"];
        let profile = self.profile();
        if EVERYWHERE.contains(&field) || profile.fields.contains(&field) {
            Support::Yes
        } else if profile.unverified_fields.contains(&field) {
            Support::Unverified
        } else {
            Support::No
        }
    }

    pub fn filter_support(self) -> Support {
        self.profile().filters
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.profile().name)
    }
}
