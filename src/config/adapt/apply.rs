//! The steps of an adaptation, and the fields that the target has no place for.

use serde::Deserialize;
use serde_json::Value;

use super::access;
use super::adaptation::Adaptation;
use super::credential;
use crate::config::model::{Entry, Family, Origin, Report, Server, Support, Target, quoted};
use crate::config::read::rules::{cannot_convert, setting_lost};

impl Adaptation<'_> {
    /// Expects a bare token in `authorization`, and leaves it in the form that the target wants.
    pub fn apply(&self, entry: &mut Entry, report: &mut Report) {
        access::adapt(entry, self, report);
        credential::drop_oauth(entry, self.target, report);
        credential::adapt(entry, self.target, report);
        self.drop_unsupported(entry, report);
    }

    fn drop_unsupported(&self, entry: &mut Entry, report: &mut Report) {
        let (target, label) = (self.target, quoted(entry.label()));
        if target != Target::Anthropic {
            for setting in entry.toolset.take().iter().flat_map(|toolset| toolset.own_settings()) {
                report.warning(
                    &setting_lost::RULE,
                    &entry.at("allowed_tools"),
                    format!("{target} has no place for {setting}."),
                );
            }
        }
        let server = &entry.server;
        let is_needed = |field: &str| match field {
            "command" => Some("starts no stdio servers. Serve it over HTTP and give its URL"),
            "connector_id" => {
                Some("has no connectors. Give the URL of an MCP server for that service")
            }
            "tunnel_id" => Some("has no OpenAI tunnels. Give a public URL"),
            "credential_id" => Some(
                "cannot read OpenAI's vaults, and neither can mcpwire. Give the token in \
                 `authorization`",
            ),
            _ => None,
        };
        // These say what every target that lacks the field does anyway.
        let is_default = |field: &str, value: &Value| match field {
            "required" => *value == true,
            "connection_origin" => server.connection_origin == Some(Origin::Service),
            "defer_loading" => *value == false,
            _ => server.is_stdio() && target.family() != Family::Agents,
        };
        let mut fields = server.fields();
        fields.retain(|field, value| {
            if target.support(field) != Support::No {
                return true;
            }
            if let Some(reason) = is_needed(field) {
                report.error(
                    &cannot_convert::RULE,
                    &entry.at(field),
                    format!("{label} cannot be used: {target} {reason}."),
                );
                report.mark_unreadable(&entry.at("server_url"));
            } else if !is_default(field, value) {
                report.warning(&setting_lost::RULE, &entry.at(field), lost(field, target));
            }
            false
        });
        entry.server = Server::deserialize(&Value::from(fields)).unwrap_or_default();
    }
}

fn lost(field: &str, target: Target) -> String {
    match field {
        "required" => {
            format!("{target} has no optional servers: the request fails if this one is down.")
        }
        "connection_origin" => {
            format!("{target} has no session environment, so it connects from its own network.")
        }
        _ => format!("{target} has no `{field}`, so it is left out."),
    }
}
