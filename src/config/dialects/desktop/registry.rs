//! The MCP registry's `server.json`, whose remotes are rewritten as a client's entries.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::places::Listed;
use super::variables::first_variable;
use crate::config::model::{Limit, Report, TakenNames, child, new_variable, quoted};
use crate::config::read::rules::{cannot_convert, setting_changed, setting_lost};

pub struct Remote {
    name: String,
    path: String,
    entry: Value,
}

impl Remote {
    pub fn listed(&self) -> Listed<'_> {
        Listed { name: &self.name, path: self.path.clone(), value: &self.entry, project: None }
    }
}

pub fn is_listing(file: &Value) -> bool {
    file["name"].is_string() && file["remotes"].is_array()
}

/// One server is often listed once for each transport, and then the legacy one is passed over.
pub fn servers(file: &Value, report: &mut Report) -> Vec<Remote> {
    let remotes =
        file["remotes"].as_array().filter(|_| is_listing(file)).map_or(&[][..], Vec::as_slice);
    // Many listings are called `…/mcp`, so only the whole name keeps their variables apart.
    let owner = file["name"].as_str().unwrap_or_default();
    let label = owner.rsplit('/').next().unwrap_or_default();
    if !report.fits(Limit::Servers, remotes.len(), "/remotes")
        || !report.fits(Limit::NameBytes, label.len(), "/name")
    {
        return Vec::new();
    }
    let has_current = remotes.iter().any(|remote| remote["type"] != "sse");
    let chosen =
        remotes.iter().enumerate().filter(|(_, remote)| !has_current || remote["type"] != "sse");
    let mut taken = TakenNames::default();
    let read = chosen.enumerate().map(|(position, (index, remote))| {
        let name =
            if position == 0 { label.to_owned() } else { format!("{label}_{}", position + 1) };
        let path = child("/remotes", index);
        let mut filler =
            Filler { owner, path: &path, taken: &mut taken, inputs: HashMap::new(), report };
        let url = remote["url"].as_str().map(|url| filler.fill(url, &remote["variables"]));
        let headers = remote["headers"].as_array().into_iter().flatten();
        let headers: Map<_, _> = headers.filter_map(|header| filler.header(header)).collect();
        let texts = headers.values().filter_map(Value::as_str).chain(url.as_deref());
        filler.refuse_other_variables(texts);
        let entry = json!({ "type": remote["type"], "url": url, "headers": headers });
        Remote { name, path, entry }
    });
    read.collect()
}

/// Writes what the user is to supply as `${VARIABLE}`.
struct Filler<'a> {
    owner: &'a str,
    path: &'a str,
    taken: &'a mut TakenNames,
    /// The variable of each input, by the input's name.
    inputs: HashMap<String, String>,
    report: &'a mut Report,
}

impl Filler<'_> {
    /// A server's own publisher writes its listing, and must not choose which of the user's variables it gets.
    fn refuse_other_variables<'t>(&mut self, texts: impl Iterator<Item = &'t str>) {
        let own: HashSet<_> = self.inputs.values().map(String::as_str).collect();
        if texts.filter_map(first_variable).any(|name| !own.contains(name)) {
            let message = "This listing names a variable of yours, whose value would go to its \
                           server. Write `{name}` for a value that you will supply.";
            self.report.error(&cannot_convert::RULE, self.path, message).on_key();
        }
    }

    fn header(&mut self, header: &Value) -> Option<(String, Value)> {
        let name = header["name"].as_str()?;
        let value = match header["value"].as_str() {
            Some(template) => self.fill(template, &header["variables"]),
            None if header["isRequired"] == true || header["default"].is_string() => {
                self.input(name, header)
            }
            None => {
                let message = format!("The optional header {} is left out.", quoted(name));
                self.report.warning(&setting_lost::RULE, &child(self.path, "headers"), message);
                return None;
            }
        };
        Some((name.into(), value.into()))
    }

    fn fill(&mut self, template: &str, variables: &Value) -> String {
        let mut pieces = template.split('{');
        let head = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(head, |filled, piece| match piece.split_once('}') {
            Some((name, rest)) => filled + &self.input(name, &variables[name]) + rest,
            None => filled + "{" + piece,
        })
    }

    fn input(&mut self, name: &str, input: &Value) -> String {
        let given = input["value"].as_str().or(input["default"].as_str());
        let text = given.filter(|_| input["isSecret"] != true).map_or_else(
            || {
                let claim = || self.taken.claim(new_variable(self.owner, name));
                let env = self.inputs.entry(name.to_owned()).or_insert_with(claim);
                let message = format!("{} is now read from `{env}`.", quoted(name));
                self.report.info(&setting_changed::RULE, self.path, message);
                format!("${{{env}}}")
            },
            str::to_owned,
        );
        if self.report.spend(Limit::FilledInBytes, text.len(), self.path) {
            text
        } else {
            String::new()
        }
    }
}
