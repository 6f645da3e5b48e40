//! Writes a relay config that is safe to commit: every secret becomes an `{env}` reference.

use serde::Deserialize;
use serde_json::{Value, json};

use super::meaning::Origin;
use crate::config::model::{
    Entry, Family, Report, Secret, TakenNames, Target, UpstreamTarget, child, may_be_secret_header,
    variable_name,
};
use crate::config::read::rules::setting_changed;
use crate::config::redact::may_hold_secret;
use crate::config::{dialects, rules};

const LONGEST_LABEL_IN_NAME: usize = 64;
const CLIENT_TOKEN: &str = "RELAY_TOKEN";

pub fn write(body: &mut Value, entries: &mut [Entry], origin: &Origin, report: &mut Report) {
    if body.get("clients").is_none() {
        *body = json!({ "upstream": upstream(origin), "clients": [client(origin)] });
    }
    let mut names = Names::default();
    names.reserve(body);
    entries.iter().for_each(|entry| names.reserve(&entry.server.fields().into()));

    for entry in entries.iter_mut() {
        let mut server = std::mem::take(&mut entry.server);
        // Each name repeats the label. Two that end up the same are numbered.
        let label: String = server.server_label.chars().take(LONGEST_LABEL_IN_NAME).collect();
        server.for_each_secret(|place, secret| {
            let written = secret.written();
            // Text around a reference can be a secret of its own. A scheme cannot.
            let bare = secret.bare();
            let is_reference_alone =
                matches!(&bare, Secret::Reference(to) if bare == Secret::env(&to.env));
            let role = match place {
                _ if is_reference_alone => return,
                ("server_url", _) if may_hold_secret(&written) => "URL",
                ("authorization", _) => "TOKEN",
                ("headers", Some(name)) if may_be_secret_header(name) => name,
                _ => return,
            };
            names.replace(secret, &format!("{label}_{role}"), &entry.at_place(place), report);
        });
        let client_secret = server.oauth.as_mut().and_then(|oauth| oauth.client_secret.as_mut());
        if let Some(secret) = client_secret
            .filter(|secret| secret.variable().is_none_or(|name| **secret != Secret::env(name)))
        {
            names.replace(secret, &format!("{label}_CLIENT_SECRET"), &entry.at("oauth"), report);
        }
        entry.server = server;
    }
    let logs_in = entries.iter().find(|entry| entry.server.oauth.is_some());
    if let Some(entry) = logs_in.filter(|_| body["encryption_key"].is_null()) {
        let name = names.taken.claim("RELAY_KEY".into());
        let message =
            format!("Tokens are encrypted with `{name}`. Set it to `openssl rand -base64 32`.");
        report.info(&setting_changed::RULE, &entry.path, message).on_key();
        body["encryption_key"] = json!(Secret::env(name));
    }
    body["servers"] =
        entries.iter().map(|entry| dialects::write_tool(entry, Target::Relay)).collect();

    // A relay config that is converted to itself has secrets of its own.
    let clients = (0..body["clients"].as_array().map_or(0, Vec::len))
        .map(|index| format!("/clients/{index}/token"));
    let listed = (0..body["upstreams"].as_array().map_or(0, Vec::len))
        .map(|index| child("/upstreams", index));
    let of_upstreams = listed.chain(["/upstream".to_owned()]).flat_map(|at| {
        let headers = body.pointer(&child(&at, "headers")).and_then(Value::as_object);
        let names = headers
            .into_iter()
            .flat_map(|headers| headers.keys())
            .filter(|name| may_be_secret_header(name));
        let key = child(&at, "api_key");
        names.map(move |name| child(&child(&at, "headers"), name)).chain([key])
    });
    let keys = (0..body["encryption_key"].as_array().map_or(0, Vec::len))
        .map(|index| child("/encryption_key", index));
    let keys = keys.chain(["/encryption_key".to_owned()]);
    for path in clients.chain(of_upstreams).chain(keys).collect::<Vec<_>>() {
        if let Some(value @ Value::String(_)) = body.pointer_mut(&path) {
            let mut secret = Secret::default();
            names.replace(&mut secret, path.trim_start_matches('/'), &path, report);
            *value = json!(secret);
        }
    }
}

fn upstream(origin: &Origin) -> Value {
    let own = origin.from.and_then(|from| Some((from, from.profile().upstream_variables?)));
    let (target, key) = own.unwrap_or((Target::Responses, "OPENAI"));
    let mut upstream =
        json!({ "target": target, "api_key": Secret::env(format!("{key}_API_KEY")) });
    if UpstreamTarget::deserialize(&upstream["target"])
        .is_ok_and(|target| target.default_base_url().is_none())
    {
        upstream["base_url"] = json!(Secret::env(format!("{key}_BASE_URL")));
    }
    if target == Target::Oci {
        upstream["headers"] = json!({ "OpenAI-Project": Secret::env("OCI_PROJECT") });
    }
    // Another provider's model would be unknown to this upstream.
    let is_served =
        origin.from.is_some_and(|from| from == target || from.family() == Family::Agents);
    if let Some(model) = origin.model.as_ref().filter(|_| is_served) {
        upstream["models"] = json!([model]);
    }
    upstream
}

fn client(origin: &Origin) -> Value {
    let route = match origin.from {
        Some(from) if from.family() == Family::Agents => "agents",
        _ => "responses",
    };
    json!({ "name": "app", "token": Secret::env(CLIENT_TOKEN), "routes": [route] })
}

/// Gives each secret of the config a variable of its own.
#[derive(Default)]
struct Names {
    taken: TakenNames,
}

impl Names {
    fn reserve(&mut self, value: &Value) {
        if let Some(name) = value["env"].as_str() {
            self.taken.reserve(name);
        }
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.reserve(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.reserve(field)),
            _ => {}
        }
    }

    fn replace(&mut self, secret: &mut Secret, wanted: &str, path: &str, report: &mut Report) {
        let base = secret
            .literal()
            .and_then(rules::unexpanded_placeholder::variable)
            .map_or_else(|| variable_name(wanted), str::to_owned);
        let name = self.taken.claim(base);
        report.info(
            &setting_changed::RULE,
            path,
            format!("This value is now read from `{name}`. Set that secret on the worker."),
        );
        *secret = Secret::env(name);
    }
}
