//! Checks a value against a dialect's JSON Schema, so the schemas that editors load and the
//! findings of `check` cannot disagree.
//!
//! A general validator stops at "does not match". This walk names what was meant, and returns the
//! value without its faulty parts, so that the rules can still judge the rest in the same pass.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::keys::{Guess, guess};
use super::rules::{foreign_key, invalid_value, missing_key, misspelt_key, unknown_key};
use crate::config::model::{
    Change, Limit, Report, Step, Target, child, closest, compact, is_respelling, is_secret_name,
    quoted, squash,
};

pub struct Shape<'r> {
    pub target: Target,
    pub report: &'r mut Report,
}

impl Shape<'_> {
    pub fn read<T: DeserializeOwned>(
        &mut self,
        value: &Value,
        schema: &Value,
        path: &str,
    ) -> Option<T> {
        // A lock is kept as text, so it costs little however much it holds.
        let locked =
            schema["properties"].get("lock").and(value.get("lock")).map_or(0, compact::count);
        if !self.report.spend(Limit::Settings, compact::count(value) - locked, path) {
            return None;
        }
        let sound = self.sound_part(value, schema, path)?;
        let read = T::deserialize(&*sound).ok();
        if read.is_none() {
            self.report.error(
                &invalid_value::RULE,
                path,
                "This value cannot be read as it stands.",
            );
        }
        read
    }

    /// Borrowed unless something had to be mended.
    fn sound_part<'v>(
        &mut self,
        value: &'v Value,
        schema: &Value,
        path: &str,
    ) -> Option<Cow<'v, Value>> {
        let whole = Cow::Borrowed(value);
        // Only an object says anything of a value.
        if !schema.is_object() {
            return Some(whole);
        }
        let mut fitting = alternatives(schema);
        fitting.retain(|option| admits_type(option, value));
        let sound = match (value, fitting.as_slice()) {
            (_, []) => {
                self.wrong_type(value, &alternatives(schema), path);
                None
            }
            (Value::Object(_), _) if is_locked_definition(path) => {
                Some(Cow::Owned(Map::new().into()))
            }
            (Value::String(text), _) => self.string(text, &fitting, path).then_some(whole),
            (Value::Object(fields), kinds) => self
                .kind_of(fields, kinds, path)
                .map(|kind| self.mend_object(fields, kind, path).map_or(whole, Cow::Owned)),
            (Value::Array(items), [schema, ..]) => {
                Some(self.mend_array(items, schema, path).map_or(whole, Cow::Owned))
            }
            (Value::Number(number), [schema, ..]) => {
                self.number(number.as_f64()?, schema, path).then_some(whole)
            }
            _ => Some(whole),
        };
        if sound.is_none() {
            self.report.mark_unreadable(path);
        }
        sound
    }

    fn wrong_type(&mut self, value: &Value, options: &[&Value], path: &str) {
        let message =
            format!("Expected {}, but found {}.", describe(options), describe_type(type_of(value)));
        let finding = self.report.error(&invalid_value::RULE, path, message);
        let wants =
            |wanted: &str| options.iter().any(|option| types(option).any(|name| name == wanted));
        let unquoted = value.as_str().and_then(|text| text.to_ascii_lowercase().parse().ok());
        match unquoted {
            Some(flag @ Value::Bool(_)) if wants("boolean") => {
                finding.fix(true, format!("Write `{flag}`"), Change::Replace(flag))
            }
            Some(number @ Value::Number(_)) if wants("number") => {
                finding.fix(true, "Remove the quotes", Change::Replace(number))
            }
            _ => {}
        }
        finding.for_any_target();
    }

    fn string(&mut self, text: &str, options: &[&Value], path: &str) -> bool {
        if options.iter().any(|option| constants(option).next().is_none()) {
            return true;
        }
        let allowed: Vec<_> = options.iter().flat_map(|option| constants(option)).collect();
        if allowed.contains(&text) {
            return true;
        }
        let finding = self.report.error(
            &invalid_value::RULE,
            path,
            format!("Expected {}.", describe(options)),
        );
        if let Some(meant) = closest(text, allowed) {
            let is_meant = is_respelling(text, meant);
            finding.fix(is_meant, format!("Write \"{meant}\""), Change::Replace(meant.into()));
            finding.for_any_target();
        }
        false
    }

    fn number(&mut self, number: f64, schema: &Value, path: &str) -> bool {
        let least = schema["minimum"].as_f64().unwrap_or(f64::MIN);
        let most = schema["maximum"].as_f64().unwrap_or(if schema["format"] == "uint32" {
            u32::MAX.into()
        } else {
            f64::MAX
        });
        let fits = (least..=most).contains(&number);
        if !fits {
            let expected = if least == most {
                least.to_string()
            } else {
                format!("a number from {least} to {most}")
            };
            self.report.error(&invalid_value::RULE, path, format!("Expected {expected}."));
        }
        fits
    }

    /// None if the list is sound as it stands.
    fn mend_array(&mut self, items: &[Value], schema: &Value, path: &str) -> Option<Value> {
        if items.is_empty() && schema["minItems"] == 1 {
            self.report.error(&invalid_value::RULE, path, "This list needs at least one item.");
        }
        let item_schema = keyword(schema, "items");
        let sound = items.iter().enumerate().filter_map(|(index, item)| {
            // A stand-in keeps the later items at their indexes.
            self.sound_part(item, item_schema, &child(path, index))
                .or_else(|| stand_in(item_schema).map(Cow::Owned))
        });
        let sound: Vec<_> = sound.collect();
        let is_mended = sound.len() < items.len() || sound.iter().any(is_mended);
        is_mended.then(|| compact::list(sound.into_iter().map(owned).collect()))
    }

    /// Chooses among kinds of object by their `type`.
    fn kind_of<'s>(
        &mut self,
        fields: &Map<String, Value>,
        kinds: &[&'s Value],
        path: &str,
    ) -> Option<&'s Value> {
        if let [only] = kinds {
            return Some(only);
        }
        let tags: Vec<_> = kinds.iter().map(|kind| &kind["properties"]["type"]).collect();
        let Some(tag) = fields.get("type") else {
            self.report.error(
                &missing_key::RULE,
                path,
                format!("Add `type`: {}.", describe(&tags)),
            );
            return None;
        };
        self.string(tag.as_str().unwrap_or_default(), &tags, &child(path, "type")).then_some(())?;
        kinds.iter().copied().find(|kind| kind["properties"]["type"]["const"] == *tag)
    }

    /// None if the object is sound as it stands.
    fn mend_object(
        &mut self,
        fields: &Map<String, Value>,
        schema: &Value,
        path: &str,
    ) -> Option<Value> {
        let properties = keyword(schema, "properties").as_object();
        if fields.is_empty() && schema["minProperties"] == 1 {
            let message = format!("Add at least one key. {}", list_keys(schema));
            self.report.error(&missing_key::RULE, path, message);
        }
        let mut sound = Vec::with_capacity(fields.len());
        let mut respelt = HashMap::new();
        let mut key_path = child(path, "");
        for (key, value) in fields {
            // A whole header that was pasted as its name would put the secret in the path.
            let holds_token =
                properties.is_none() && key.contains(' ') && key.to_lowercase().contains("bearer ");
            key_path.truncate(path.len());
            if !holds_token {
                key.add_to(&mut key_path);
            }
            let (name, field_schema) = match properties.map(|known| (known, known.get(key))) {
                None => (key.as_str(), keyword(schema, "additionalProperties")),
                Some((_, Some(field_schema))) => (key.as_str(), field_schema),
                Some((known, None)) => {
                    let Some(meant) = self.unexpected_key(key, fields, schema, &key_path, &respelt)
                    else {
                        continue;
                    };
                    respelt.insert(meant, key_path.clone());
                    self.report.mark_unreadable(&child(path, meant));
                    (meant, known.get(meant).unwrap_or(&Value::Null))
                }
            };
            let value = self.sound_part(value, field_schema, &key_path);
            // In the providers' own fields, null means the same as leaving the key out.
            sound.extend(
                value
                    .filter(|value| properties.is_none() || !value.is_null())
                    .map(|value| (name, value)),
            );
        }
        for name in
            keyword(schema, "required").as_array().into_iter().flatten().filter_map(Value::as_str)
        {
            if !fields.contains_key(name) && !respelt.contains_key(name) {
                self.report.mark_unreadable(&child(path, name));
                let finding = self.report.error(
                    &missing_key::RULE,
                    path,
                    format!("Add `{name}`; it is required."),
                );
                if let Some(tag) = schema["properties"][name].get("const") {
                    // With a key such as `type_old`, it was left out on purpose.
                    finding.fix(
                        !fields.keys().any(|key| squash(key).contains(name)),
                        format!("Add \"type\": {tag}"),
                        Change::AddField("type", tag.clone()),
                    );
                }
            }
        }
        let is_mended = sound.len() < fields.len()
            || !respelt.is_empty()
            || sound.iter().any(|(_, value)| is_mended(value));
        is_mended
            .then(|| Value::from_iter(sound.into_iter().map(|(name, value)| (name, owned(value)))))
    }

    /// Reports the key, and returns the one that it stands for if that is not given too.
    /// `respelt` has the path of each earlier key, by the one that it stands for.
    fn unexpected_key<'s>(
        &mut self,
        key: &str,
        fields: &Map<String, Value>,
        schema: &'s Value,
        path: &str,
        respelt: &HashMap<&str, String>,
    ) -> Option<&'s str> {
        let known: Vec<_> =
            keyword(schema, "properties").as_object()?.keys().map(String::as_str).collect();
        let (target, shown) = (self.target, quoted(key));
        let guessed = guess(key, &known);
        let (rule, meant) = match guessed {
            Guess::Respelt(meant) | Guess::Mistyped(meant) => (&misspelt_key::RULE, meant),
            Guess::Foreign(Some(meant)) => (&foreign_key::RULE, meant),
            Guess::Foreign(None) => {
                let message = foreign_key::explain(key, &shown, &known, target);
                self.report.error(&foreign_key::RULE, path, message).on_key();
                return None;
            }
            Guess::Unknown => {
                // The relay is the only reader of its config, so a stray key there can only be a mistake.
                let is_closed = schema["additionalProperties"] == false || target == Target::Relay;
                let advice = match known.iter().find(|name| name.starts_with("authorization")) {
                    Some(field) if is_secret_name(key) => format!(" A token goes in `{field}`."),
                    _ if schema["minProperties"] == 1 => format!(" {}", list_keys(schema)),
                    _ => String::new(),
                };
                let message = format!("{shown} is not a known key here.{advice}");
                unknown_key::report(key, is_closed, path, message, self.report);
                return None;
            }
        };
        let rival = respelt.get(meant);
        let is_free = rival.is_none() && !fields.contains_key(meant);
        // Which of two keys, or of two addresses, counts is for their author to say.
        rival.into_iter().for_each(|rival| self.report.mark_doubtful(rival));
        let is_second_address = is_free
            && meant == "server_url"
            && fields.keys().any(|other| closest(other, ["connector_id", "tunnel_id"]).is_some());
        if is_second_address || matches!(guessed, Guess::Mistyped(_)) {
            self.report.mark_doubtful(path);
        }
        let finding = self
            .report
            .error(rule, path, format!("For {target}, write `{meant}` instead of {shown}."))
            .on_key();
        is_free.then(|| {
            finding.rename(meant, fields.get(key).unwrap_or(&Value::Null));
            if matches!(guessed, Guess::Respelt(_)) {
                finding.for_any_target();
            }
            meant
        })
    }
}

#[expect(clippy::ptr_arg, reason = "The variant is the answer.")]
fn is_mended(part: &Cow<Value>) -> bool {
    matches!(part, Cow::Owned(_))
}

fn owned(part: Cow<Value>) -> Value {
    match part {
        Cow::Borrowed(sound) => compact::copy(sound),
        Cow::Owned(mended) => mended,
    }
}

/// These may be most of a relay's config and need no checking, so they are left empty, not copied.
fn is_locked_definition(path: &str) -> bool {
    path.strip_prefix("/lock/servers/").is_some_and(|rest| rest.split('/').count() == 2)
}

fn list_keys(schema: &Value) -> String {
    let keys = keyword(schema, "properties").as_object().into_iter().flat_map(Map::keys);
    format!("The keys are {}.", keys.map(|key| quoted(key)).collect::<Vec<_>>().join(", "))
}

fn alternatives(schema: &Value) -> Vec<&Value> {
    fn gather<'s>(schema: &'s Value, all: &mut Vec<&'s Value>) {
        match keyword(schema, "anyOf").as_array().or_else(|| keyword(schema, "oneOf").as_array()) {
            Some(options) => options.iter().for_each(|option| gather(option, all)),
            None => all.push(schema),
        }
    }
    let mut all = Vec::new();
    gather(schema, &mut all);
    all
}

/// A schema has a handful of keys, and going through them is quicker than hashing one.
fn keyword<'s>(schema: &'s Value, name: &str) -> &'s Value {
    if let Value::Object(keywords) = schema {
        for (key, value) in keywords {
            if key == name {
                return value;
            }
        }
    }
    &Value::Null
}

fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    strings(keyword(schema, "type"))
}

fn constants(schema: &Value) -> impl Iterator<Item = &str> {
    strings(keyword(schema, "enum")).chain(strings(keyword(schema, "const")))
}

fn admits_type(schema: &Value, value: &Value) -> bool {
    let fits = |name| name == type_of(value) || (name == "number" && value.is_number());
    let stated = keyword(schema, "type");
    stated.is_null() || strings(stated).any(fits)
}

fn stand_in(schema: &Value) -> Option<Value> {
    match schema["type"].as_str()? {
        "string" => Some(constants(schema).next().unwrap_or_default().into()),
        "object" => Some(Map::new().into()),
        _ => None,
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "fraction",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn describe_type(name: &str) -> &str {
    match name {
        "boolean" => "true or false",
        "integer" => "a whole number",
        "fraction" => "a fraction",
        "number" => "a number",
        "string" => "a string",
        "array" => "a list",
        "object" => "an object",
        other => other,
    }
}

fn describe(options: &[&Value]) -> String {
    let mut words = Vec::new();
    for option in options {
        words.extend(constants(option).map(|constant| format!("\"{constant}\"")));
        if option["properties"].get("prefix").is_some() {
            words.push("{\"env\": \"NAME\"}".into());
        } else if constants(option).next().is_none() {
            words.extend(
                types(option)
                    .filter(|name| *name != "null")
                    .map(|name| describe_type(name).to_owned()),
            );
        }
    }
    words.dedup();
    words.join(" or ")
}
