use crate::config::model::{
    AllowedTools, Approval, Document, Entry, Report, Rule, Support, Target, Via,
};

pub const RULE: Rule = Rule {
    code: "unverified-setting",
    why: "The provider does not document this setting, so it may be refused or ignored. xAI, \
          Perplexity and LM Studio take only a list in `allowed_tools`.",
    via: Via::Check(Target::Oci),
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "never",
        "headers": {"X-Tenant-ID": "t1"}}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "never"}"#,
};

pub fn check(entry: &Entry, document: &Document, report: &mut Report) {
    let (server, target) = (&entry.server, document.target);
    for field in server.given_fields() {
        // Managed Agents ask by each tool's name, which is read into such an object.
        let asks_by_filter = target.can_ask() && target != Target::AnthropicAgents;
        let is_filter = match field {
            "allowed_tools" => matches!(server.allowed_tools, Some(AllowedTools::Filter(_))),
            "require_approval" => {
                asks_by_filter && matches!(server.require_approval, Some(Approval::PerTool(_)))
            }
            _ => false,
        };
        let (support, setting) = match field {
            _ if is_filter && target.filter_support() == Support::Yes => continue,
            _ if is_filter => (target.filter_support(), format!("an object in `{field}`")),
            "require_approval"
                if target == Target::Oci && server.require_approval != Some(Approval::NEVER) =>
            {
                (Support::Unverified, "asking for approval".into())
            }
            "authorization" if server.connector_id.is_some() => continue,
            _ if target.support(field) == Support::Unverified => {
                (Support::Unverified, format!("`{field}`"))
            }
            _ => continue,
        };
        match support {
            Support::Yes => {}
            Support::No => {
                _ = report.error(
                    &RULE,
                    &entry.at(field),
                    format!("{target} does not take {setting}. Give a list of names."),
                )
            }
            Support::Unverified => {
                let advice = if field == "authorization" {
                    "Use an `Authorization` header."
                } else {
                    "Try it before you rely on it."
                };
                report.warning(
                    &RULE,
                    &entry.at(field),
                    format!("{target} does not document {setting}. {advice}"),
                );
            }
        }
    }
}
