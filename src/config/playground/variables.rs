//! The environment variables of a snippet: those that its config names, and one for each secret
//! that the config writes out. Every other value stays as it is.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::model::{
    BEARER, Entry, EnvReference, Report, Secret, TakenNames, Target, address, child, quoted,
    variable_name,
};
use crate::config::rules::secret_in_saved_agent::holds_secret;
use crate::config::rules::{invalid_variable, unexpanded_placeholder};
use crate::config::{dialects, redact};

#[derive(Debug, Serialize)]
pub struct Variable {
    /// The value in the body that it stands for.
    pub path: String,
    #[serde(flatten)]
    pub reference: EnvReference,
    /// Completes "Set it to …".
    pub holds: String,
}

/// A place in a server that takes a reference.
struct Slot {
    base: String,
    holds: String,
    is_secret: bool,
}

pub fn variables(body: &Value, target: Target) -> Vec<Variable> {
    let entries = dialects::read(body, target, &mut Report::default()).entries;
    let mut finder = Finder {
        slots: entries.iter().flat_map(slots).collect(),
        is_relay: target == Target::Relay,
        names: TakenNames::default(),
        found: Vec::new(),
    };
    let secrets = entries.iter().flat_map(|entry| entry.server.secrets());
    secrets.filter_map(|(_, secret)| secret.variable()).for_each(|name| finder.names.reserve(name));
    let masked = serde_json::from_str(&redact::redact(&body.to_string())).unwrap_or(Value::Null);
    finder.visit(body, &masked, "");
    finder.found
}

fn slots(entry: &Entry) -> impl Iterator<Item = (String, Slot)> {
    let label = quoted(entry.label());
    entry.server.secrets().map(move |(place, secret)| {
        let (role, holds, is_secret) = match place {
            ("server_url", _) => {
                let is_plain =
                    entry.url().is_some_and(|url| address::secret_parts(&url).is_empty());
                ("URL", format!("the URL of {label}"), !is_plain)
            }
            (field, Some(name)) if !name.eq_ignore_ascii_case("authorization") => {
                let kind = if field == "env" { "variable" } else { "header" };
                (
                    name,
                    format!("the {kind} {} of {label}", quoted(name)),
                    holds_secret(name, secret),
                )
            }
            _ => ("TOKEN", format!("the token of {label}"), true),
        };
        let base = variable_name(&format!("{}_{role}", entry.label()));
        (entry.at_place(place), Slot { base, holds, is_secret })
    })
}

struct Finder {
    slots: HashMap<String, Slot>,
    /// Only a relay's config takes references outside its servers.
    is_relay: bool,
    names: TakenNames,
    found: Vec<Variable>,
}

impl Finder {
    fn visit(&mut self, value: &Value, masked: &Value, path: &str) {
        let is_data =
            ["/lock", "/call_rules", "/pinned_arguments"].iter().any(|data| path.starts_with(data))
                || path.ends_with("/request");
        match (self.slots.remove(path), value) {
            (Some(slot), _) => self.add(value, path, slot),
            _ if self.is_relay && is_data => {}
            (_, Value::Object(_)) if self.is_relay && value["env"].is_string() => {
                self.add(value, path, slot_at(path))
            }
            (_, Value::Object(fields)) => fields
                .iter()
                .for_each(|(key, field)| self.visit(field, &masked[key], &child(path, key))),
            (_, Value::Array(items)) => items
                .iter()
                .enumerate()
                .for_each(|(index, item)| self.visit(item, &masked[index], &child(path, index))),
            (_, Value::String(_)) if value != masked && !self.is_relay => {
                self.add(value, path, slot_at(path))
            }
            _ => {}
        }
    }

    fn add(&mut self, value: &Value, path: &str, Slot { base, mut holds, is_secret }: Slot) {
        let mut reference = match Secret::deserialize(value) {
            Ok(Secret::Reference(reference)) => reference,
            Ok(secret @ Secret::Literal(_)) if is_secret => {
                let bare = secret.bare();
                let named = bare.literal().and_then(unexpanded_placeholder::variable);
                let prefix = if secret.has_bearer() { BEARER } else { "" }.to_owned();
                EnvReference {
                    env: named.unwrap_or_default().into(),
                    prefix,
                    suffix: String::new(),
                }
            }
            _ => return,
        };
        if !invalid_variable::is_sound(&reference.env) {
            reference.env = self.names.claim(base);
        }
        if reference.prefix == BEARER {
            holds += ", without `Bearer`";
        } else if !reference.prefix.is_empty() || !reference.suffix.is_empty() {
            holds.insert_str(0, "the missing part of ");
        }
        self.found.push(Variable { path: path.to_owned(), reference, holds });
    }
}

fn slot_at(path: &str) -> Slot {
    let steps: Vec<_> = path.split('/').skip(1).collect();
    let holds = match steps[..] {
        ["upstream" | "upstreams", .., "api_key"] => "the model provider's API key".into(),
        ["upstream" | "upstreams", .., "base_url"] => "the root of the provider's API".into(),
        ["clients", _, "token"] => "a random token of your own, which the app sends".into(),
        ["encryption_key", ..] => "the output of `openssl rand -base64 32`".into(),
        _ => format!("the value of {}", quoted(&steps.join("."))),
    };
    let last_two = steps.get(steps.len().saturating_sub(2)..).unwrap_or_default();
    Slot { base: variable_name(&last_two.join("_")), holds, is_secret: true }
}
