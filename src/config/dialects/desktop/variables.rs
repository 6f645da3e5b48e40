//! Each client's way to write a variable, as a reference.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::config::model::{
    EnvReference, Limit, Report, Secret, is_constant_name, is_variable_name, is_word_character,
    new_variable, quoted,
};
use crate::config::read::rules::{cannot_convert, setting_changed, setting_lost};

/// Variables that the editor fills in, which no environment has.
const EDITOR_VARIABLES: [&str; 5] =
    ["userHome", "workspaceFolder", "workspaceFolderBasename", "pathSeparator", "/"];

/// What the file calls each environment variable that a reference names.
#[derive(Default)]
pub struct Origins(HashMap<String, String>);

/// Turns text with one variable in it into a reference. Any other stays text, which a rule flags.
pub fn with_reference(
    text: &str,
    label: &str,
    path: &str,
    origins: &mut Origins,
    report: &mut Report,
) -> Secret {
    let only = find(text).filter(|(_, _, suffix)| find(suffix).is_none());
    let Some((prefix, inside, suffix)) = only else { return Secret::Literal(text.to_owned()) };
    let (name, default) =
        inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
    let name = ["env:", "secrets."].iter().find_map(|mark| name.strip_prefix(mark)).unwrap_or(name);
    let asked =
        ["input:", "inputs.", "user_config."].iter().find_map(|mark| name.strip_prefix(mark));
    let env = match asked.filter(|id| !id.is_empty()) {
        Some(id) => {
            let env = new_variable(label, id);
            let message =
                format!("The client prompts for this value. It is now read from `{env}`.");
            report.info(&setting_changed::RULE, path, message);
            env
        }
        None if is_variable_name(name) && !EDITOR_VARIABLES.contains(&name) => name.to_owned(),
        None => return Secret::Literal(text.to_owned()),
    };
    if origins.0.entry(env.clone()).or_insert_with(|| name.to_owned()) != name {
        let message =
            format!("Another value is read from {} too. Rename one of them.", quoted(&env));
        report.error(&cannot_convert::RULE, path, message);
    }
    if let Some(default) = default {
        let loss = if default.is_empty() {
            "This is no longer optional"
        } else {
            "The default value is left out"
        };
        report.warning(&setting_lost::RULE, path, format!("{loss}, so `{env}` must be set."));
    }
    Secret::Reference(EnvReference { env, prefix: prefix.to_owned(), suffix: suffix.to_owned() })
}

pub fn has_variable(text: &str) -> bool {
    find(text).is_some()
}

/// What names the first variable in a text.
pub fn first_variable(text: &str) -> Option<&str> {
    find(text).map(|(_, name, _)| name)
}

/// The text before the first variable, what names it, and the text after it.
fn find(text: &str) -> Option<(&str, &str, &str)> {
    if let Some(name) = text.strip_prefix("os.environ/") {
        return Some(("", name, ""));
    }
    text.match_indices(['$', '{']).find_map(|(start, _)| {
        let (prefix, rest) = text.split_at(start);
        let marks = [("${{", "}}"), ("${", "}"), ("{env:", "}")];
        if let Some((open, close)) = marks.into_iter().find(|(open, _)| rest.starts_with(open)) {
            // One that is never closed ends the search too, as no name.
            let (inside, suffix) = rest[open.len()..].split_once(close).unwrap_or_default();
            return Some((prefix, inside.trim(), suffix));
        }
        // A password may hold a `$`, so only a whole word in capitals counts.
        let starts_word =
            prefix.chars().next_back().is_none_or(|c| c.is_whitespace() || "=/".contains(c));
        let rest = rest.strip_prefix('$').filter(|_| starts_word)?;
        let (name, suffix) =
            rest.split_at(rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()));
        is_constant_name(name).then_some((prefix, name, suffix))
    })
}

/// Fills each variable that the entry itself sets. Others stay.
pub fn expand(
    text: &str,
    set: &IndexMap<String, String>,
    path: &str,
    report: &mut Report,
) -> String {
    const MOST_EXPANSIONS: usize = 8;
    if let Some((prefix, name, suffix)) = find(text).filter(|_| !text.contains("${")) {
        let value =
            set.get(name).filter(|value| report.spend(Limit::FilledInBytes, value.len(), path));
        return value.map_or_else(|| text.to_owned(), |value| [prefix, value, suffix].concat());
    }
    let mut pieces = text.splitn(MOST_EXPANSIONS + 1, "${");
    let head = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(head, |expanded, piece| {
        match piece.split_once('}').and_then(|(name, rest)| Some((set.get(name.trim())?, rest))) {
            Some((value, rest)) if report.spend(Limit::FilledInBytes, value.len(), path) => {
                expanded + value + rest
            }
            _ => expanded + "${" + piece,
        }
    })
}
