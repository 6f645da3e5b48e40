//! The files of editors, desktop clients and gateways. They are read, never run.

mod credentials;
mod entry;
mod filters;
mod mcp_remote;
mod oauth;
pub mod places;
mod registry;
mod restrictions;
mod tool_rules;
mod variables;

use serde_json::Value;

use self::restrictions::Restrictions;
use self::variables::Origins;
use crate::config::model::{Entry, Limit, Report, Target, quoted};
use crate::config::read::Shape;
use crate::config::read::rules::{setting_changed, setting_lost};

pub fn is_desktop_file(value: &Value) -> bool {
    value.get("clients").is_none() && (places::has_servers(value) || registry::is_listing(value))
}

/// Reads each server that is switched on. `judge` may find more wrong with one.
///
/// An entry with an error is left out by name, unless that would leave nothing.
pub fn read(file: &Value, judge: &dyn Fn(&Entry, &mut Report), report: &mut Report) -> Vec<Entry> {
    let remotes = registry::servers(file, report);
    let mut listed = places::servers(file);
    listed.extend(remotes.iter().map(registry::Remote::listed));
    if !report.fits(Limit::Servers, listed.len(), "") {
        return Vec::new();
    }
    let restrictions = Restrictions::read(file, report);
    let (before, mut origins) = (report.mark(), Origins::default());
    let (mut entries, mut left_out) = (Vec::new(), Vec::new());
    for server in &listed {
        let (errors, name) = (report.error_count(), quoted(server.name));
        let narrowing = match restrictions.on(server, report) {
            Ok(narrowing) if !entry::is_switched_off(server.value) => narrowing,
            other => {
                let by = other.err().map(|key| format!(" by `{key}`")).unwrap_or_default();
                let message = format!("{name} is switched off{by}, so it is left out.");
                report.info(&setting_changed::RULE, &server.path, message).on_key();
                continue;
            }
        };
        let entry = entry::read(
            server,
            narrowing,
            &mut origins,
            &mut Shape { target: Target::Relay, report },
        );
        if let Some(entry) = entry.as_ref().filter(|_| report.error_count() == errors) {
            judge(entry, report);
        }
        match entry {
            Some(entry) if report.error_count() == errors => entries.push(entry),
            _ => left_out.push((name, &server.path)),
        }
    }
    if entries.is_empty() {
        return entries;
    }
    report.excuse_since(before);
    for (name, path) in left_out {
        report.warning(&setting_lost::RULE, path, format!("{name} is left out.")).on_key();
    }
    if remotes.is_empty() {
        let message = "Restrictions that the client keeps in other files, or in its own interface, \
                       were not seen.";
        report.info(&setting_lost::RULE, "", message);
    }
    entries
}
