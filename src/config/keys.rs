//! What an unexpected key or name was probably meant to be.

use super::schema;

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

pub enum Guess<'a> {
    /// The right key, written in another case or with other separators.
    Respelt(&'a str),
    Mistyped(&'a str),
    /// Another dialect's key, with this dialect's name for it if it has one.
    Foreign(Option<&'a str>),
    Unknown,
}

pub fn guess<'a>(key: &str, known: &[&'a str]) -> Guess<'a> {
    let squashed = squash(key);
    let is_key = |other: &&str| squash(other) == squashed;
    if let Some(right) = known.iter().copied().find(is_key) {
        Guess::Respelt(right)
    } else if let Some(group) = SYNONYMS.iter().find(|group| group.iter().any(is_key)) {
        Guess::Foreign(known.iter().copied().find(|name| group.contains(name)))
    } else if DIALECT_KEYS.iter().any(is_key)
        || schema::server_fields().keys().any(|field| is_key(&field.as_str()))
    {
        Guess::Foreign(None)
    } else {
        closest(key, known.iter().copied()).map_or(Guess::Unknown, Guess::Mistyped)
    }
}

/// The candidate that `word` is a slip or two away from.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 128;
    let word = squash(word);
    let slips = if word.len() > 6 { 2 } else { 1 };
    candidates
        .into_iter()
        .map(|candidate| (squash(candidate), candidate))
        .filter(|(squashed, _)| {
            word.len() <= LONGEST && squashed.len().abs_diff(word.len()) <= slips
        })
        .map(|(squashed, candidate)| (strsim::osa_distance(&word, &squashed), candidate))
        .filter(|(distance, _)| *distance <= slips)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

pub fn squash(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// A key or name in backticks, cut short so that a pasted secret or a huge key is not repeated.
pub fn quoted(name: &str) -> String {
    const LONGEST: usize = 64;
    if name.len() > LONGEST || super::secret::looks_like_key(name) {
        format!("`{}…`", name.chars().take(6).collect::<String>())
    } else {
        format!("`{}`", name.escape_debug())
    }
}
