//! Where each client's file keeps its servers.

use serde_json::Value;

use crate::config::model::child;
use crate::config::read::is_request;

/// A server as its file lists it.
pub struct Listed<'a> {
    pub name: &'a str,
    pub path: String,
    pub value: &'a Value,
    /// The Claude Code project that it belongs to.
    pub project: Option<&'a str>,
}

/// Goose's own extensions, which are no MCP servers of the user's.
const BUILT_IN: [&str; 4] = ["builtin", "platform", "frontend", "inline_python"];

pub fn has_servers(file: &Value) -> bool {
    !collections(file).is_empty()
}

pub fn servers(file: &Value) -> Vec<Listed<'_>> {
    let mut listed = Vec::new();
    for (path, collection, project) in collections(file) {
        let by_name = collection.as_object().into_iter().flatten();
        let by_name = by_name.map(|(name, value)| (name.as_str(), child(&path, name), value));
        let in_order =
            collection.as_array().into_iter().flatten().enumerate().map(|(index, value)| {
                let name = value["name"].as_str().or(value["uses"].as_str()).unwrap_or_default();
                (name, child(&path, index), value)
            });
        let own = by_name.chain(in_order).filter(|(name, _, value)| {
            *name != "$schema" && BUILT_IN.iter().all(|kind| value["type"] != *kind)
        });
        listed.extend(own.map(|(name, path, value)| Listed { name, path, value, project }));
    }
    listed
}

type IsMeant<'a> = &'a dyn Fn(&Value) -> bool;

fn collections(file: &Value) -> Vec<(String, &Value, Option<&str>)> {
    let is_message = file.get("messages").is_some();
    // A key that other files have too counts only if what it holds looks like servers.
    let places: [(&str, IsMeant); 7] = [
        ("/mcpServers", &|found| {
            found.is_object() || (found.is_array() && !is_message && file.get("tools").is_none())
        }),
        ("/servers", &Value::is_object),
        ("/mcp/servers", &|found| found.is_object() && !is_server(found)),
        ("/context_servers", &Value::is_object),
        ("/mcp", &holds_server),
        ("/mcp_servers", &|found| holds_server(found) && !is_message),
        ("/extensions", &holds_server),
    ];
    let at_top = places.into_iter().filter_map(|(path, is_meant)| {
        Some((path.to_owned(), file.pointer(path).filter(|found| is_meant(found))?, None))
    });
    let projects = file["projects"].as_object().into_iter().flatten();
    let in_projects = projects.filter_map(|(project, settings)| {
        let servers = settings.get("mcpServers").filter(|found| found.is_object())?;
        Some((child(&child("/projects", project), "mcpServers"), servers, Some(project.as_str())))
    });
    let mut found: Vec<_> = at_top.chain(in_projects).collect();
    if found.is_empty() && is_bare_map(file) {
        found.push((String::new(), file, None));
    }
    found
}

pub fn is_server(value: &Value) -> bool {
    let is_text = |key| value[key].is_string();
    ["url", "serverUrl", "httpUrl", "uri", "command", "cmd"].into_iter().any(is_text)
        || value["command"].is_array()
}

fn holds_server(map: &Value) -> bool {
    map.as_object().is_some_and(|servers| servers.values().any(is_server))
}

/// A Claude Code plugin's file has no key around its servers.
fn is_bare_map(file: &Value) -> bool {
    let mut fields = file.as_object().into_iter().flatten();
    holds_server(file)
        && !is_request(file)
        && file.get("transport").is_none()
        && fields.all(|(key, value)| value.is_object() || key == "$schema")
}
