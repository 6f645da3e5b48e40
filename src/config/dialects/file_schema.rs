//! The JSON Schemas that are written out: of a whole file for editors, and of each type for the wasm.

use serde_json::{Value, json};

use super::anthropic::UrlServer;
use super::anthropic_agents::{AgentServer, AgentToolset};
use super::families::dialect_of;
use crate::config::model::{RelayConfig, Server, Support, Target, Toolset};
use crate::config::read::schema;

/// The schema of a file for `target`: one entry, a list of entries or a whole request.
pub fn document(target: Target) -> Value {
    let Some(dialect) = dialect_of(target) else { return titled(target, schema::RELAY.clone()) };
    let mut entry = (dialect.tool_schema)(target).clone();
    forbid_unsupported(&mut entry, target);
    let is_entry = json!({
        "type": "object",
        "properties": { "type": { "const": entry["properties"]["type"]["const"] } },
        "required": ["type"],
    });
    let tool = json!({ "if": is_entry, "then": { "$ref": "#/definitions/entry" } });
    let tools = json!({ "type": ["array", "null"], "items": tool });
    let properties = (dialect.request_fields)(target, tools);
    let schema = json!({
        "type": ["object", "array"],
        "if": is_entry,
        "then": { "$ref": "#/definitions/entry" },
        "else": { "items": tool, "properties": properties },
        "definitions": { "entry": entry },
    });
    titled(target, schema)
}

/// The text of `read/schemas.json`, with a line for each type that is read against its schema.
pub fn stored() -> String {
    let schemas = [
        schema::to_store::<Server>(),
        schema::to_store::<RelayConfig>(),
        schema::to_store::<UrlServer>(),
        schema::to_store::<Toolset>(),
        schema::to_store::<AgentServer>(),
        schema::to_store::<AgentToolset>(),
    ];
    let lines = schemas.map(|(name, schema)| format!("\"{name}\":{schema}"));
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

/// `check` reads a few unsupported fields so that a rule can explain them. An editor should not offer them.
fn forbid_unsupported(schema: &mut Value, target: Target) {
    for (name, field) in schema["properties"].as_object_mut().into_iter().flatten() {
        if let Some(kinds) =
            field.get_mut("oneOf").and_then(Value::as_array_mut).filter(|_| name == "transport")
        {
            kinds.iter_mut().for_each(|kind| forbid_unsupported(kind, target));
        } else if schema::server_fields().contains_key(name) && target.support(name) == Support::No
        {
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
