//! Gemini's Interactions API, whose allow-list is made of groups of names.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::dialect::Dialect;
use crate::config::model::{AllowedTools, Entry, Layout, Report, Server, child};
use crate::config::read::rules::{cannot_convert, setting_lost};
use crate::config::read::{Located, Shape, schema};

pub const DIALECT: Dialect = Dialect {
    read,
    write_tool,
    server_list: None,
    header: |_, _| None,
    tool_schema: |_| &SCHEMA,
    request_fields: |_, tools| json!({ "tools": tools }),
};

pub const TAG: &str = "mcp_server";
const RENAMED: [(&str, &str); 2] = [("server_label", "name"), ("server_url", "url")];

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let mut entry = schema::tagged(TAG, &["name", "url"], |field| {
        ["headers", "defer_loading"].contains(&field)
    });
    let name = json!({ "type": "string" });
    let group = json!({
        "type": "object",
        "properties": {
            "mode": { "type": "string", "enum": ["auto", "any", "none", "validated"] },
            "tools": { "type": "array", "items": name },
        },
        "additionalProperties": false,
    });
    let fields = &mut entry["properties"];
    fields["name"] = json!({ "type": "string", "description": "The server's name, with no `-`." });
    fields["url"] = schema::server_fields()["server_url"].clone();
    // The SDK's types have groups, and Google's cookbook has plain names.
    fields["allowed_tools"] = json!({
        "description": "The tools that the model may see. Omitted means all of them.",
        "type": ["array", "null"],
        "items": { "anyOf": [group, name] },
    });
    entry
});

fn read(_: &Value, tools: &[Located], shape: &mut Shape) -> Vec<Entry> {
    tools.iter().filter_map(|(path, tool)| read_entry(tool, path, shape)).collect()
}

fn read_entry(tool: &Value, path: &str, shape: &mut Shape) -> Option<Entry> {
    let mut fields: Map<String, Value> = shape.read(tool, &SCHEMA, path)?;
    for (field, key) in RENAMED {
        if let Some(value) = fields.remove(key) {
            fields.insert(field.into(), value);
        }
    }
    let groups = fields.remove("allowed_tools");
    let server = Server::deserialize(&Value::from(fields)).ok()?;
    let mut entry = Entry { spellings: RENAMED.into(), ..Entry::new(server, path, Layout::Flat) };
    if let Some(Value::Array(groups)) = groups {
        entry.server.allowed_tools =
            Some(names(&groups, &child(path, "allowed_tools"), shape.report));
        let list = match groups.as_slice() {
            all if all.iter().all(Value::is_string) => "allowed_tools",
            [_] => "allowed_tools/0/tools",
            // No one list holds the names, so a finding about one falls back on them all.
            _ => "allowed_tools/-",
        };
        entry.spellings.push(("allowed_tools", list));
    }
    Some(entry)
}

/// A group whose meaning is not documented allows nothing.
fn names(groups: &[Value], path: &str, report: &mut Report) -> AllowedTools {
    let mut names = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let listed = group["tools"].as_array().filter(|_| group["mode"] != "none");
        let listed =
            listed.map(Vec::as_slice).or(group.is_string().then(|| &groups[index..=index]));
        names.extend(listed.into_iter().flatten().filter_map(Value::as_str).map(String::from));
        if !report.drops_unread {
            continue;
        }
        if listed.is_none() {
            let message = "Gemini does not say what this group allows. Give it `tools`, and no \
                           `mode` of \"none\".";
            report.error(&cannot_convert::RULE, &child(path, index), message);
        } else if group["mode"].as_str().is_some_and(|mode| mode != "auto") {
            let at = child(&child(path, index), "mode");
            report.warning(&setting_lost::RULE, &at, "Only the names of a group are kept.");
        }
    }
    AllowedTools::Names(names)
}

fn write_tool(entry: &Entry) -> Value {
    let mut tool = Map::from_iter([("type".to_owned(), TAG.into())]);
    for (field, value) in entry.server.fields() {
        match RENAMED.iter().find(|(own, _)| *own == field) {
            Some((_, key)) => tool.insert((*key).into(), value),
            None if field == "allowed_tools" => tool.insert(field, json!([{ "tools": value }])),
            None => tool.insert(field, value),
        };
    }
    tool.into()
}
