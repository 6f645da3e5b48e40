//! Writes out what an entry means where it came from, since defaults differ between providers.

use serde_json::Value;

use crate::config::model::{
    Approval, EmptyList, Entry, Family, Labels, Policy, Report, Target, Unstated, quoted,
};
use crate::config::read::rules::{setting_changed, setting_lost};
use crate::config::rules::invalid_label;

pub struct Origin {
    /// None for a desktop client's file.
    pub from: Option<Target>,
    pub model: Option<String>,
    /// Whether the caller named the source, rather than leaving it to be detected.
    is_stated: bool,
    has_vaults: bool,
    /// Anthropic's two APIs can look the same, and only one of them asks by default.
    may_be_managed: bool,
}

impl Origin {
    pub fn new(from: Option<Target>, is_stated: bool, request: &Value) -> Self {
        let model = request["model"].as_str().or(request["agent"]["model"].as_str());
        Self {
            from,
            model: model.map(str::to_owned),
            is_stated,
            may_be_managed: from == Some(Target::Anthropic)
                && !is_stated
                && !is_surely_messages(request),
            has_vaults: request["vault_ids"].get(0).is_some(),
        }
    }

    pub fn make_explicit(&self, entry: &mut Entry, to: Target, report: &mut Report) {
        if self.may_be_managed {
            let message = "This may be a Managed Agent, so its tools are taken to ask. If it is for \
                           Messages, where they run unasked, convert it `from` `anthropic`.";
            report.info(&setting_changed::RULE, &entry.path, message);
        }
        self.state_approval(entry);
        self.state_failure_mode(entry, to, report);
        self.free_token(entry, to);
        rename(entry, self.from, to, report);
        let reads_as_all = |from: &Target| from.profile().empty_allow_list == EmptyList::EveryTool;
        if let Some(from) = self.from.filter(reads_as_all)
            && Policy::of(&entry.server).visible.is_nothing()
        {
            let message = format!(
                "{from} reads an empty allow-list as every tool. It is converted as no tools; \
                 remove it to allow them all."
            );
            report.warning(&setting_changed::RULE, &entry.at("allowed_tools"), message);
        }
        let server = &entry.server;
        let may_use_vault = server.authorization.is_none()
            && server.credential_id.is_none()
            && !server.runs_in_environment();
        if self.has_vaults && may_use_vault && to != Target::Agents {
            let message = format!(
                "If a vault holds the credential for {}, it is not carried over.",
                quoted(entry.label())
            );
            report.warning(&setting_lost::RULE, &entry.path, message);
        }
    }

    /// Whether an entry that surely allows nothing must be left out, since `to` might read `[]` as every tool.
    pub fn leaves_out(&self, entry: &Entry, to: Target, report: &mut Report) -> bool {
        let is_left_out = self.from.is_none_or(Target::defines_empty_allow_list)
            && !to.defines_empty_allow_list()
            && Policy::of(&entry.server).visible.is_nothing();
        if is_left_out {
            report.warning(
                &setting_changed::RULE,
                &entry.path,
                format!("{} allows no tools, so it is left out.", quoted(entry.label())),
            );
        }
        is_left_out
    }

    pub fn state_approval(&self, entry: &mut Entry) {
        // Desktop clients ask before a tool runs.
        let runs_unasked = self.from.is_some_and(|from| {
            // Only the model's name sets a copy apart from OpenAI, and that is too little to stop asking.
            let is_sure = self.is_stated || from.family() != Family::Responses;
            is_sure && !self.may_be_managed && from.profile().unstated_approval == Unstated::Runs
        });
        entry.server.require_approval.get_or_insert(if runs_unasked {
            Approval::NEVER
        } else {
            Approval::ALWAYS
        });
    }

    /// Agents carry on without a server that is down; everything else fails the request.
    fn state_failure_mode(&self, entry: &mut Entry, to: Target, report: &mut Report) {
        let Some(from) = self.from.filter(|_| entry.server.required.is_none()) else { return };
        match (from.family() == Family::Agents, to.family()) {
            (false, Family::Agents) => entry.server.required = Some(true),
            (true, Family::Relay) => entry.server.required = Some(false),
            (true, family) if family != Family::Agents => {
                let message = format!(
                    "Agents carry on if {} is down, but {to} fails the request.",
                    quoted(entry.label())
                );
                report.info(&setting_lost::RULE, &entry.path, message);
            }
            _ => {}
        }
    }

    /// Leaves a bearer token bare in `authorization`, and any other scheme in a header.
    pub fn free_token(&self, entry: &mut Entry, to: Target) {
        let server = &mut entry.server;
        let is_header_value =
            self.from.is_some_and(|from| from.family() == Family::Agents || from == Target::Xai)
                && server.authorization_header().is_none();
        match server.authorization.take() {
            Some(value) if is_header_value && value.has_scheme() && !value.has_bearer() => {
                server.headers.get_or_insert_default().insert("Authorization".into(), value);
            }
            token => server.authorization = token.map(|token| token.bare()),
        }
        if self.from != Some(to) {
            server.lift_bearer_header();
        }
    }
}

/// Desktop clients and some providers take names that the Responses API refuses.
fn rename(entry: &mut Entry, from: Option<Target>, to: Target, report: &mut Report) {
    let label = entry.label();
    let must_be_plain = from.is_none()
        || label.is_empty()
        || to.family() == Family::Responses
        || to.profile().labels != Labels::Undocumented;
    if must_be_plain && !invalid_label::is_valid(label, to) {
        let plain = invalid_label::repaired(label, to);
        report.warning(
            &setting_changed::RULE,
            &entry.at("server_label"),
            format!("The label {} becomes `{plain}`.", quoted(label)),
        );
        entry.server.server_label = plain;
    }
}

/// Whether the input has a field that Managed Agents do not take.
fn is_surely_messages(request: &Value) -> bool {
    let items = |key: &str| request[key].as_array().into_iter().flatten();
    ["messages", "max_tokens"].iter().any(|key| !request[key].is_null())
        || items("tools").any(|tool| tool["configs"].is_object())
        || items("mcp_servers").any(|server| !server["authorization_token"].is_null())
}
