//! OpenAI's Agents API, where the address and the credential sit inside `transport`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::dialect::Dialect;
use crate::config::model::{
    Entry, HTTP_FIELDS, Layout, STDIO_FIELDS, Server, Support, Target, is_transport_field,
    session_environment,
};
use crate::config::read::{Located, Shape, is_whole_request, schema};

pub const DIALECT: Dialect = Dialect {
    read,
    write_tool: |entry| write(&entry.server),
    server_list: None,
    header: |_, _| Some(("OpenAI-Beta", "agents=v1")),
    tool_schema: |_| &SCHEMA,
    request_fields,
};

/// Only the parts of a session's environment that bear on MCP.
static ENVIRONMENT: LazyLock<Value> = LazyLock::new(|| {
    let kinds = json!({ "type": "string", "enum": ["none", "openai_hosted", "self_hosted"] });
    let hosts = json!({ "type": ["array", "null"], "items": { "type": "string" } });
    let network = json!({
        "type": ["object", "null"],
        "description": "What a hosted environment may connect to.",
        "properties": {
            "access": { "type": "string", "enum": ["enabled", "disabled", "restricted"] },
            "allowed_domains": hosts,
            "blocked_domains": hosts,
        },
        "required": ["access"],
    });
    json!({
        "description": "Where stdio servers run, and where `environment` connections start.",
        "properties": { "type": kinds, "network": network },
    })
});

/// Saved agents are read with this too, so that a rule can explain why they take no secrets.
static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let is_own =
        |field: &str| Target::Agents.support(field) != Support::No && !is_transport_field(field);
    let mut entry = schema::tagged("mcp", &["server_label", "transport"], is_own);
    let mut http = schema::tagged("http", &["server_url"], |field| HTTP_FIELDS.contains(&field));
    http["properties"]["authorization"]["description"] =
        "The whole header value, such as `Bearer <token>`.".into();
    let stdio = schema::tagged("stdio", &["command", "cwd"], |field| STDIO_FIELDS.contains(&field));
    entry["properties"]["transport"] =
        json!({ "description": "How to reach the server.", "oneOf": [http, stdio] });
    let allowed = &mut entry["properties"]["allowed_tools"];
    *allowed = json!({
        "description": allowed["description"],
        "type": ["array", "null"],
        "items": { "type": "string" },
    });
    entry
});

pub fn is_transport(value: &Value) -> bool {
    (value["type"] == "http" || value["type"] == "stdio") && value.get("server_label").is_none()
}

fn request_fields(target: Target, tools: Value) -> Value {
    match target {
        Target::SavedAgent => json!({ "tools": tools }),
        _ => json!({
            "agent": { "type": "object", "properties": { "tools": tools } },
            "environment": *ENVIRONMENT,
        }),
    }
}

fn read(input: &Value, tools: &[Located], shape: &mut Shape) -> Vec<Entry> {
    let request = is_whole_request(input).then_some(input);
    if let Some((path, environment)) =
        request.and_then(|request| session_environment(request, shape.target))
    {
        let known = &ENVIRONMENT["properties"];
        shape.read::<Value>(&environment["type"], &known["type"], &format!("{path}/type"));
        shape.read::<Value>(&environment["network"], &known["network"], &format!("{path}/network"));
    }
    tools.iter().filter_map(|(path, tool)| read_entry(tool, path, shape)).collect()
}

fn read_entry(tool: &Value, path: &str, shape: &mut Shape) -> Option<Entry> {
    if path.is_empty() && is_transport(tool) {
        let server = shape.read(tool, &SCHEMA["properties"]["transport"], path)?;
        return Some(Entry::new(server, path, Layout::Transport));
    }
    let mut fields: Map<String, Value> = shape.read(tool, &SCHEMA, path)?;
    if let Some(Value::Object(transport)) = fields.remove("transport") {
        fields.extend(transport);
    }
    let mut server = Server::deserialize(&Value::from(fields)).ok()?;
    if tool["transport"]["type"] == "stdio" {
        server.command.get_or_insert_default();
    }
    Some(Entry::new(server, path, Layout::Agents))
}

fn write(server: &Server) -> Value {
    let (nested, own): (Map<_, _>, Map<_, _>) =
        server.fields().into_iter().partition(|(field, _)| is_transport_field(field));
    let mut transport = Map::from_iter([(
        "type".to_owned(),
        json!(if server.is_stdio() { "stdio" } else { "http" }),
    )]);
    transport.extend(nested);
    let mut entry = Map::from_iter([
        ("type".to_owned(), json!("mcp")),
        ("server_label".to_owned(), json!(server.server_label)),
        ("transport".to_owned(), transport.into()),
    ]);
    entry.extend(own);
    entry.into()
}
