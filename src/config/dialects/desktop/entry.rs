//! One server of a client's file, in any client's spelling.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::credentials::{self, Credentials};
use super::filters::{self, Narrowing};
use super::places::Listed;
use super::variables::{Origins, expand, has_variable, with_reference};
use super::{mcp_remote, oauth};
use crate::config::model::{
    AllowedTools, Entry, Layout, Report, Server, child, closest, compact, quoted, squash,
};
use crate::config::read::Shape;
use crate::config::read::rules::{cannot_convert, invalid_value, setting_lost, unknown_key};
use crate::scrub::MASK;

/// The first that is given counts.
const URL_KEYS: [&str; 4] = ["httpUrl", "url", "serverUrl", "uri"];
/// Keys that say nothing that a conversion loses, or that are read apart.
const PASSED_OVER: [&str; 7] =
    ["name", "display_name", "source", "bundled", "env_keys", "oauth", "auth"];
const APPROVALS: [&str; 5] =
    ["autoApprove", "alwaysAllow", "trust", "default_tools_approval_mode", "sandboxEnabled"];

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let (text, flag) = (json!({ "type": "string" }), json!({ "type": "boolean" }));
    let texts = json!({ "type": "array", "items": text });
    let kind = json!({ "type": "string", "enum": [
        "http", "streamable-http", "streamableHttp", "streamable_http", "remote", "sse", "stdio", "local", "ws",
    ]});
    let map = json!({ "type": "object" });
    let own = json!({
        "type": kind, "transport": kind, "transportType": kind,
        "command": { "anyOf": [text, texts] }, "cmd": text, "args": texts, "cwd": text,
        "env": map, "envs": map, "environment": map,
        "description": text, "disabled": flag, "enabled": flag,
    });
    let urls = Map::from_iter(URL_KEYS.map(|key| (key.into(), text.clone())));
    let parts = [urls.into(), own, credentials::schemas(), filters::schemas()];
    let keys: Map<_, _> = parts.iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
    json!({ "type": "object", "properties": keys })
});

pub fn read(
    listed: &Listed,
    mut narrowing: Narrowing,
    origins: &mut Origins,
    shape: &mut Shape,
) -> Option<Entry> {
    let Listed { name, path, value, .. } = listed;
    let fields = own_fields(value, path, shape.report)?;
    let mut fields: Value = shape.read(&fields.into(), &SCHEMA, path)?;
    let report = &mut *shape.report;
    let is_kind =
        |kind: &str| ["type", "transport", "transportType"].iter().any(|key| fields[key] == kind);
    if is_kind("ws") {
        let message = "No provider connects to an MCP server over WebSocket.";
        report.error(&cannot_convert::RULE, &child(path, "type"), message);
        return None;
    }
    let mut legacy_sse = is_kind("sse");
    narrowing.and(filters::read(&fields, path, report));
    let Ok(credentials) = Credentials::deserialize(&fields) else {
        report.error(&invalid_value::RULE, path, "The token is given twice. Keep one.");
        return None;
    };
    let mut headers = credentials.headers(path, report);
    let url_key = URL_KEYS.into_iter().find(|key| fields[key].is_string());
    let mut url = url_key.and_then(|key| take_texts(&mut fields, &[key]).pop());
    let mut command = take_texts(&mut fields, &["command", "cmd", "args"]);
    let mut env = environment(&fields);

    // These two fill their headers from the entry's own variables.
    let mut fills_from_env = fields["envs"].is_object();
    if let Some(remote) = mcp_remote::unwrap(&command) {
        report_unseen_login(&remote, &child(path, "args"), report);
        narrowing.denied.extend(remote.ignored_tools);
        (url, headers, legacy_sse) = (Some(remote.url), remote.headers, remote.sse_only);
        (command, fills_from_env) = (Vec::new(), true);
    }
    if url.is_some() && command.is_empty() {
        if fills_from_env {
            let texts = url.iter_mut().chain(headers.values_mut());
            texts.for_each(|text| *text = expand(text, &env, path, report));
        } else if !env.is_empty() {
            let message = "A remote server gets no environment, so this is left out.";
            report.warning(&setting_lost::RULE, &child(path, "env"), message).on_key();
        }
        env.clear();
    }

    let problems = [
        (
            narrowing.denied.iter().any(|name| has_variable(name)),
            "A denied tool is named by a variable. Write its name out.",
        ),
        (
            narrowing.denied.iter().any(|name| name.contains(MASK)),
            "A denied tool's name was masked, as in a shared link. Put it back.",
        ),
        (headers.keys().any(|name| name.contains(' ')), "A header's name holds a space."),
    ];
    if let Some((_, message)) = problems.into_iter().find(|(applies, _)| *applies) {
        report.error(&cannot_convert::RULE, path, message).on_key();
        return None;
    }

    let mut secrets = |map: IndexMap<String, String>, field: &str| {
        let secrets = map.into_iter().map(|(key, text)| {
            let secret =
                with_reference(&text, name, &child(&child(path, field), &key), origins, report);
            (key, secret)
        });
        Some(secrets.collect::<IndexMap<_, _>>()).filter(|secrets| !secrets.is_empty())
    };
    let url_key = url_key.unwrap_or("url");
    let mut words = command.into_iter();
    let program = words.next();
    let server = Server {
        server_label: (*name).to_owned(),
        server_description: take_texts(&mut fields, &["description"])
            .pop()
            .filter(|text| !text.is_empty()),
        headers: secrets(headers, "headers"),
        env: secrets(env, "env"),
        server_url: url
            .map(|url| with_reference(&url, name, &child(path, url_key), origins, report)),
        allowed_tools: narrowing.allowed.map(|names| AllowedTools::Names(Vec::from_iter(names))),
        args: Some(words.collect::<Vec<_>>()).filter(|args| !args.is_empty()),
        cwd: take_texts(&mut fields, &["cwd"]).pop().filter(|_| program.is_some()),
        command: program,
        ..Server::default()
    };
    let login_key = if value["auth"].is_null() { "oauth" } else { "auth" };
    let desktop_oauth = oauth::read(&value[login_key], &value["scopes"], |key, text| {
        with_reference(text, name, &child(&child(path, login_key), key), origins, report)
    });
    Some(Entry {
        desktop_oauth,
        denied: Vec::from_iter(narrowing.denied),
        legacy_sse,
        spellings: vec![("server_url", url_key), ("oauth", login_key)],
        ..Entry::new(server, path, Layout::Desktop)
    })
}

pub fn is_switched_off(entry: &Value) -> bool {
    [entry, &entry["transport"], &entry["command"]].into_iter().any(|fields| {
        fields["disabled"] == true
            || ["enabled", "isActive", "active"].iter().any(|key| fields[key] == false)
    })
}

/// The fields to check, side by side, without those that only mean something to the client.
fn own_fields(value: &Value, path: &str, report: &mut Report) -> Option<Map<String, Value>> {
    let Value::Object(mut fields) = compact::copy(value) else {
        report.error(&invalid_value::RULE, path, "Expected an object.");
        return None;
    };
    // Cline, Zed and Continue each nest some.
    for holder in ["transport", "command", "requestOptions"] {
        if fields.get(holder).is_some_and(Value::is_object)
            && let Some(Value::Object(nested)) = fields.shift_remove(holder)
        {
            for (key, value) in nested {
                let key = if key == "path" { "command".into() } else { key };
                if fields.get(&key).is_some_and(|outer| *outer != value) {
                    let message = format!("{} is given twice. Keep one.", quoted(&key));
                    report.error(&invalid_value::RULE, &child(path, holder), message).on_key();
                }
                fields.insert(key, value);
            }
        }
    }
    let known =
        || SCHEMA["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    fields.retain(|key, value| {
        let loss = match key.as_str() {
            key if value.is_null() || PASSED_OVER.contains(&key) => return false,
            key if APPROVALS.contains(&key) => "is left out, so every tool asks",
            // A filter that is dropped as the client's own would widen access, so those stay to be refused.
            key if closest(key, known()).is_some() || may_restrict(key) => return true,
            _ => "only means something to the client, so it is left out",
        };
        let message = format!("{} {loss}.", quoted(key));
        report.warning(&setting_lost::RULE, &child(path, key), message).on_key();
        false
    });
    Some(fields)
}

fn may_restrict(key: &str) -> bool {
    const WORDS: [&str; 6] = ["allow", "denied", "list", "filter", "restrict", "readonly"];
    let squashed = squash(key);
    unknown_key::looks_restricting(key) || WORDS.iter().any(|word| squashed.contains(word))
}

/// The strings under these keys, each of which holds one or a list.
fn take_texts(fields: &mut Value, keys: &[&str]) -> Vec<String> {
    let values = keys.iter().filter_map(|key| fields.get_mut(key).map(Value::take));
    let items = values.flat_map(|value| match value {
        Value::Array(items) => items,
        one => vec![one],
    });
    items.filter_map(|item| Deserialize::deserialize(&item).ok()).collect()
}

fn environment(fields: &Value) -> IndexMap<String, String> {
    let maps = ["env", "envs", "environment"].into_iter().filter_map(|key| fields[key].as_object());
    let set = maps.flatten().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| {
        (key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    })
    .collect()
}

fn report_unseen_login(remote: &mcp_remote::Remote, path: &str, report: &mut Report) {
    if remote.has_header_file {
        let message = "The headers in `--header-file` were not seen. Add them.";
        report.warning(&setting_lost::RULE, path, message).on_key();
    } else if remote.headers.is_empty() {
        let message = "`mcp-remote` can log in with OAuth, which a provider cannot. If this server \
                       needs a login, add `authorization`.";
        report.info(&setting_lost::RULE, path, message).on_key();
    }
}
