//! `build`: servers in, a request body out.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::adapt::adaptation::{Adaptation, Widening};
use super::model::{
    Diagnostic, Entry, Env, Layout, Limit, Listed, Report, Server, Target, child, compact, quoted,
};
use super::read::rules::{input_too_large, invalid_value};
use super::read::{Input, Shape, Source, is_whole_request, schema};
use super::rules::{bearer_in_token, missing_secret};
use super::{dialects, rules};

#[derive(Deserialize)]
pub struct BuildOptions {
    pub target: Target,
    #[serde(default, deserialize_with = "compact::fields")]
    pub request: Option<Map<String, Value>>,
    pub listings: Option<Listed>,
}

#[derive(Debug, Serialize)]
pub struct Built {
    pub body: Value,
    pub headers: Map<String, Value>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Paths in the diagnostics lead into `servers` (`/0/…`) or into the request (`/environment`).
pub fn build(
    servers: Input,
    options: BuildOptions,
    env: &dyn Env,
) -> Result<Built, Vec<Diagnostic>> {
    let BuildOptions { target, request, listings } = options;
    let mut report = Report::default();
    let mut source = Source::parse(servers, &mut report)?;
    if target == Target::Relay || !source.value.is_array() {
        report.error(
            &invalid_value::RULE,
            "",
            "`build` takes a list of servers, and a provider as its target.",
        );
    }
    let mut entries =
        read_entries(source.value.take(), target, Some(env), listings.as_ref(), &mut report);

    let mut body = Value::Object(request.unwrap_or_default());
    if body.pointer(target.tools_path(&body)).is_none()
        && (body["agent"].is_null() || body["agent"].is_object())
    {
        dialects::write_into(&mut body, &[], target);
    }
    let mut document = dialects::read(&body, target, &mut report);
    document.request = is_whole_request(&body).then_some(&body);
    document.listings = listings.as_ref();
    for entry in &document.entries {
        for (place, _) in entry.server.secrets().filter(|(_, secret)| secret.literal().is_none()) {
            report.error(
                &missing_secret::RULE,
                &entry.at_place(place),
                "References are resolved only in `servers`. Move this entry there.",
            );
        }
    }
    let first_server = document.entries.len();
    document.entries.append(&mut entries);
    rules::run(&document, &mut report);

    let has_errors = report.has_errors();
    let diagnostics = source.diagnostics_beside(Some(&body), report);
    if has_errors {
        return Err(diagnostics);
    }
    let entries = document.entries;
    dialects::write_into(&mut body, entries.get(first_server..).unwrap_or_default(), target);
    let headers = dialects::http_headers(&entries, &body, target);
    Ok(Built { body, headers, diagnostics })
}

/// A list of servers, each reshaped for the target.
pub(super) fn read_entries(
    servers: Value,
    target: Target,
    env: Option<&dyn Env>,
    listings: Option<&Listed>,
    report: &mut Report,
) -> Vec<Entry> {
    let servers = match servers {
        Value::Array(servers) if report.fits(Limit::Servers, servers.len(), "") => servers,
        _ => Vec::new(),
    };
    report.drops_unread = true;
    let mut entries: Vec<_> = servers
        .into_iter()
        .enumerate()
        .filter_map(|(index, server)| read_entry(server, &child("", index), target, env, report))
        .collect();
    report.drops_unread = false;
    for entry in &mut entries {
        let listing = listings.and_then(|listings| listings.tools(entry.label()));
        Adaptation { target, listing, widening: Widening::Impossible }.apply(entry, report);
    }
    entries
}

/// Reads a [`Server`], with its references resolved if there is an `env`, and its token bare.
fn read_entry(
    mut value: Value,
    path: &str,
    target: Target,
    env: Option<&dyn Env>,
    report: &mut Report,
) -> Option<Entry> {
    // A Responses entry is a server with a tag, and people pass one as the other.

    if value["type"] == "mcp" {
        value.as_object_mut()?.shift_remove("type");
    }
    let mut entry = Entry::new(
        Shape { target, report }.read(&value, &schema::SERVER, path)?,
        path,
        Layout::Flat,
    );
    if !entry.has_short_label(report) {
        return None;
    }
    let mut server = std::mem::take(&mut entry.server);
    // Anyone can read a saved agent, so a header that is a reference must stay one, to be left out.
    let unresolved = server.headers.take_if(|_| target == Target::SavedAgent);
    if let Some(env) = env {
        let variables = server.secrets().filter_map(|(_, secret)| secret.variable());
        if !variables
            .filter_map(|name| env.var(name))
            .all(|value| report.spend(Limit::FilledInBytes, value.len(), path))
        {
            return None;
        }
        server.resolve(env, |place, variable| {
            let message =
                format!("The environment variable {} is not set, or is empty.", quoted(variable));
            report.error(&missing_secret::RULE, &entry.at_place(place), message);
        });
    }
    server.headers = unresolved.or(server.headers);
    if let Some(token) = server.authorization.as_mut().filter(|token| token.has_bearer()) {
        *token = token.bare();
        let message = "`authorization` is the bare token, so its `Bearer ` was dropped. Each \
                       target gets the form that it wants.";
        report.warning(&bearer_in_token::RULE, &entry.at("authorization"), message);
    }
    entry.server = server;
    Some(entry)
}

/// One server with its references resolved if there is an `env`, and what a reader should know of it.
pub fn read_server(input: Input, env: Option<&dyn Env>) -> (Option<Server>, Vec<Diagnostic>) {
    let mut report = Report::default();
    match Source::parse(input, &mut report) {
        Ok(mut source) => {
            let entry = read_entry(source.value.take(), "", Target::Responses, env, &mut report);
            (
                entry.filter(|_| !report.has_errors()).map(|entry| entry.server),
                source.diagnostics(report),
            )
        }
        Err(diagnostics) => (None, diagnostics),
    }
}

/// A server as one of the target's tools, or why it cannot be one.
pub fn entry_for(server: Server, target: Target) -> Result<Value, String> {
    let mut report = Report::default();
    let mut entry = Entry::new(server, "", Layout::Flat);
    Adaptation { target, listing: None, widening: Widening::Impossible }
        .apply(&mut entry, &mut report);
    match input_too_large::refusal_or_findings(report)
        .into_iter()
        .find(|finding| finding.diagnostic.is_error())
    {
        Some(finding) => Err(finding.diagnostic.message),
        None => Ok(dialects::write_tool(&entry, target)),
    }
}
