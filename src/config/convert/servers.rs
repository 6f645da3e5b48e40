//! `readServers`: any config's servers in the one model, ready for `probe`, `permissions` or `build`.

use serde::Serialize;
use serde_json::{Map, Value};

use super::logins;
use super::meaning::Origin;
use super::source::read_any;
use crate::config::adapt::access;
use crate::config::adapt::adaptation::{Adaptation, Widening};
use crate::config::model::{
    CheckOptions, Diagnostic, Document, RelayConfig, Report, Target, quoted,
};
use crate::config::read::rules::setting_lost;
use crate::config::read::{Input, Source};

#[derive(Debug, Default, Serialize)]
pub struct Servers {
    pub ok: bool,
    /// None for a desktop client's file.
    pub target: Option<Target>,
    pub servers: Vec<Found>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct Found {
    pub path: String,
    pub server: Map<String, Value>,
}

pub fn read_servers(input: Input, options: &CheckOptions) -> Servers {
    let mut report = Report::default();
    let source = match Source::parse(input, &mut report) {
        Ok(source) => source,
        Err(diagnostics) => return Servers { diagnostics, ..Servers::default() },
    };
    let (target, servers) = servers_in(&source.value, options, options.target, &mut report);
    Servers { ok: !report.has_errors(), target, servers, diagnostics: source.diagnostics(report) }
}

pub fn servers_in(
    value: &Value,
    options: &CheckOptions,
    from: Option<Target>,
    report: &mut Report,
) -> (Option<Target>, Vec<Found>) {
    let (target, Document { mut entries, relay, .. }) = read_any(value, from, None, report);
    logins::carry_over(&mut entries, None, report);
    for (guard, label) in relay.iter().flat_map(RelayConfig::guarded_servers) {
        let message = format!(
            "Only the relay can hold {}, so {} is read without that guard.",
            guard.name(),
            quoted(label)
        );
        guard.point_at(report.warning(&setting_lost::RULE, guard.path(), message));
    }
    let origin = Origin::new(target, options.target.is_some(), value);
    // Half-read servers would be wider than their author meant.
    let entries = if report.has_errors() { Vec::new() } else { entries };
    let servers = entries.into_iter().map(|mut entry| {
        origin.state_approval(&mut entry);
        origin.free_token(&mut entry, Target::Relay);
        let listing = options.listings.as_ref().and_then(|listings| listings.tools(entry.label()));
        access::adapt(
            &mut entry,
            &Adaptation { target: Target::Relay, listing, widening: Widening::Impossible },
            report,
        );
        Found { server: entry.server.fields(), path: entry.path }
    });
    let mut servers: Vec<_> = servers.collect();
    // Past a limit, a deny-list may not have been applied.
    servers.retain(|_| report.exceeded().is_none());
    (target, servers)
}
