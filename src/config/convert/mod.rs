//! `convert`: one dialect in, another out.

mod logins;
mod meaning;
mod request;
mod servers;
mod source;
mod to_relay;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[cfg(feature = "parsers")]
pub(super) use self::servers::servers_in;
pub use self::servers::{Servers, read_servers};
use self::source::read_any;
use crate::config::adapt::adaptation::{Adaptation, Widening};
use crate::config::model::{
    Diagnostic, Document, Family, Listed, RelayConfig, Report, Target, quoted,
};
use crate::config::read::rules::cannot_convert;
use crate::config::read::{Input, Source, is_whole_request};
use crate::config::rules::access_widened;
use crate::config::{dialects, rules};

#[derive(Deserialize)]
pub struct ConvertOptions {
    pub to: Target,
    pub from: Option<Target>,
    pub listings: Option<Listed>,
    #[serde(default)]
    pub allow_widening: HashSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Converted {
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Map<String, Value>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// A body, and the HTTP headers to send it with.
type Output = (Value, Map<String, Value>);

impl Converted {
    pub(super) fn new(output: Option<Output>, diagnostics: Vec<Diagnostic>) -> Self {
        let (body, headers) = output.unzip();
        Self { ok: body.is_some(), body, headers, diagnostics }
    }
}

pub fn convert(input: Input, options: &ConvertOptions) -> Converted {
    let mut report = Report::default();
    match Source::parse(input, &mut report) {
        Ok(mut source) => {
            let output = rewrite(source.value.take(), options, options.from, &mut report);
            Converted::new(output, source.diagnostics(report))
        }
        Err(diagnostics) => Converted::new(None, diagnostics),
    }
}

/// None if there are errors. `from` may be known from the code around a config, and not be stated.
pub(super) fn rewrite(
    value: Value,
    options: &ConvertOptions,
    from: Option<Target>,
    report: &mut Report,
) -> Option<Output> {
    let to = options.to;
    report.drops_unread = true;
    let (from, Document { mut entries, relay, .. }) = read_any(&value, from, Some(to), report);
    if entries.is_empty() && !report.has_errors() {
        report.error(&cannot_convert::RULE, "", "The input has no MCP servers to convert.");
    }
    logins::carry_over(&mut entries, Some(to), report);
    report.start_output();

    // What stays with Messages means there what it did before.
    let is_stated = options.from.is_some() || (from == Some(to) && to == Target::Anthropic);
    let origin = meaning::Origin::new(from, is_stated, &value);
    let may_widen = |label: &str| options.allow_widening.contains(label);
    for (guard, label) in
        relay.iter().filter(|_| to != Target::Relay).flat_map(RelayConfig::guarded_servers)
    {
        let mut message = format!("{}: {to} cannot hold {}.", quoted(label), guard.name());
        if !may_widen(label) {
            message += " Point it at the relay's `/mcp`; or accept it with `allow_widening`.";
        }
        guard.point_at(report.error_if(
            !may_widen(label),
            &access_widened::RULE,
            guard.path(),
            message,
        ));
    }
    // Its lock and settings are about to be read twice more, from the output.
    drop(relay);
    let mut body = request::carry_over(value, from, to, report);
    for entry in &mut entries {
        let label = entry.label().to_owned();
        // On Agents this is the whole header value, and its scheme may be inside a variable.
        let as_written = entry.server.authorization.clone().filter(|value| {
            from == Some(Target::Agents) && to == Target::Agents && !value.has_scheme()
        });
        origin.make_explicit(entry, to, report);
        if body["tool_choice"]["server_label"] == label.as_str() {
            body["tool_choice"]["server_label"] = entry.label().into();
        }
        let widening = if may_widen(&label) || may_widen(entry.label()) {
            Widening::Allowed
        } else {
            Widening::Refused
        };
        let listing = options
            .listings
            .as_ref()
            .and_then(|listings| listings.tools(&label).or(listings.tools(entry.label())));
        Adaptation { target: to, listing, widening }.apply(entry, report);
        entry.server.authorization = as_written.or(entry.server.authorization.take());
    }
    if report.exceeded().is_some() {
        return None;
    }
    entries.retain(|entry| !origin.leaves_out(entry, to, report));
    request::follow_entries(&mut body, &entries, to, report);
    if to.family() == Family::Relay {
        to_relay::write(&mut body, &mut entries, &origin, report);
    } else {
        dialects::write_into(&mut body, &entries, to);
    }

    let headers = dialects::http_headers(&entries, &body, to);
    let request = is_whole_request(&body).then_some(&body);
    let relay = (to == Target::Relay).then(|| Deserialize::deserialize(&body).ok()).flatten();
    let listings = options.listings.as_ref();
    rules::run(&Document { request, relay, listings, ..Document::new(to, entries) }, report);
    if !report.has_errors() {
        // What was carried over unread, such as a relay's clients, must be sound too.
        let mut again = Report::default();
        rules::run(&dialects::read(&body, to, &mut again), &mut again);
        report.adopt_errors(again);
    }
    (!report.has_errors()).then_some((body, headers))
}
