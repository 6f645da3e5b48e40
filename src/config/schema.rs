//! JSON Schemas, generated from the config types. `check` reads them, and the package ships them.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::dialects::{agents, anthropic, responses};
use super::relay::RelayConfig;
use super::server::Server;
use super::target::{Family, Support, Target};

pub static SERVER: LazyLock<Value> = LazyLock::new(inlined::<Server>);
pub static RELAY: LazyLock<Value> = LazyLock::new(inlined::<RelayConfig>);

/// The schema of a type with no `$ref` in it.
pub fn inlined<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

pub fn server_fields() -> &'static Map<String, Value> {
    static NONE: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
    SERVER["properties"].as_object().unwrap_or(&NONE)
}

/// An object with a `type` tag and the fields of [`Server`] that `keep` selects.
pub fn tagged(tag: &str, required: &[&str], keep: impl Fn(&str) -> bool) -> Value {
    let kind = json!({ "type": "string", "const": tag, "description": "The kind of this object." });
    let fields = server_fields().iter().filter(|(name, _)| keep(name));
    let mut properties = Map::from_iter([("type".to_owned(), kind)]);
    properties.extend(fields.map(|(name, schema)| (name.clone(), schema.clone())));
    let required = [&["type"], required].concat();
    json!({ "type": "object", "properties": properties, "required": required })
}

/// The schema of a file for `target`: one entry, a list of entries or a whole request.
pub fn document(target: Target) -> Value {
    let (mut entry, tag) = match target.family() {
        Family::Responses => (responses::schema(target).clone(), "mcp"),
        Family::Agents => (agents::SCHEMA.clone(), "mcp"),
        Family::Anthropic => (anthropic::TOOLSET.clone(), "mcp_toolset"),
        Family::Relay => return titled(target, RELAY.clone()),
    };
    forbid_unsupported(&mut entry, target);
    let is_entry = json!({
        "type": "object",
        "properties": { "type": { "const": tag } },
        "required": ["type"],
    });
    let tool = json!({ "if": is_entry, "then": { "$ref": "#/definitions/entry" } });
    let tools = json!({ "type": ["array", "null"], "items": tool });
    let properties = match target {
        Target::Agents => json!({
            "agent": { "type": "object", "properties": { "tools": tools } },
            "environment": *agents::ENVIRONMENT,
        }),
        Target::Anthropic => json!({
            "mcp_servers": { "type": "array", "items": *anthropic::SERVER },
            "tools": tools,
        }),
        _ => json!({ "tools": tools }),
    };
    let schema = json!({
        "type": ["object", "array"],
        "if": is_entry,
        "then": { "$ref": "#/definitions/entry" },
        "else": { "items": tool, "properties": properties },
        "definitions": { "entry": entry },
    });
    titled(target, schema)
}

/// `check` reads a few unsupported fields so that a rule can explain them. An editor should not offer them.
fn forbid_unsupported(schema: &mut Value, target: Target) {
    for (name, field) in schema["properties"].as_object_mut().into_iter().flatten() {
        if let Some(kinds) =
            field.get_mut("oneOf").and_then(Value::as_array_mut).filter(|_| name == "transport")
        {
            kinds.iter_mut().for_each(|kind| forbid_unsupported(kind, target));
        } else if server_fields().contains_key(name) && target.support(name) == Support::No {
            *field = false.into();
        }
    }
}

fn titled(target: Target, mut schema: Value) -> Value {
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = format!("MCP config for {target}").into();
    // VS Code's own keywords, which let it accept what `check` accepts.
    schema["allowComments"] = true.into();
    schema["allowTrailingCommas"] = true.into();
    schema
}

/// The input types with their names kept, for the TypeScript declarations.
pub fn named_types() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<RelayConfig>().to_value()
}
