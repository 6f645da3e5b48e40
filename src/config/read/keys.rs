//! What an unexpected key or name was probably meant to be.

use super::schema;
use crate::config::model::{closest, is_respelling, squash, squashes_to};

/// Other dialects' and clients' names for one setting.
const SYNONYMS: [&[&str]; 6] = [
    &["server_url", "url", "uri"],
    &["server_label", "name", "mcp_server_name", "label"],
    &["server_description", "description"],
    &["authorization", "authorization_token"],
    &["headers", "extra_headers", "http_headers"],
    &["allowed_tools", "allowed_tool_names", "enabled_tools"],
];

/// Keys that only Anthropic or the Agents API has, besides the fields of a server.
const DIALECT_KEYS: [&str; 5] =
    ["transport", "tool_configuration", "default_config", "configs", "cache_control"];

/// The keys under which a request lists MCP entries.
pub const LISTS: [&str; 3] = ["tools", "mcp_servers", "integrations"];
/// The keys under which a request may nest such a list.
pub const WRAPPERS: [&str; 2] = ["agent", "session"];
/// Requests that are sent as events, and a Realtime session, have a `type` as entries do.
pub const REQUEST_TYPES: [&str; 3] = ["session.update", "response.create", "realtime"];

pub enum Guess<'a> {
    /// The right key, written in another case or with other separators.
    Respelt(&'a str),
    /// A slip away from the right key, or that key with a mark that switches it off.
    Mistyped(&'a str),
    /// Another dialect's key, with this dialect's name for it if it has one.
    Foreign(Option<&'a str>),
    Unknown,
}

pub fn guess<'a>(key: &str, known: &[&'a str]) -> Guess<'a> {
    let squashed = squash(key);
    let is_key = |other: &&str| squashes_to(other, &squashed);
    if let Some(right) = known.iter().copied().find(is_key) {
        if is_respelling(key, right) { Guess::Respelt(right) } else { Guess::Mistyped(right) }
    } else if let Some(group) = SYNONYMS.iter().find(|group| group.iter().any(is_key)) {
        match known.iter().copied().find(|name| group.contains(name)) {
            Some(own) if !group.iter().any(|name| is_respelling(key, name)) => Guess::Mistyped(own),
            own => Guess::Foreign(own),
        }
    } else if DIALECT_KEYS.iter().any(is_key)
        || schema::server_fields().keys().any(|field| is_key(&field.as_str()))
    {
        Guess::Foreign(None)
    } else if squashed.strip_prefix('n').is_some_and(|rest| ["eq", "in"].contains(&rest)) {
        // One slip away from a comparison, and its opposite.
        Guess::Unknown
    } else if squashed == "auth" {
        // More likely a token than a slip for `oauth`.
        Guess::Unknown
    } else {
        closest(key, known.iter().copied()).map_or(Guess::Unknown, Guess::Mistyped)
    }
}
