use super::missing_bearer;
use crate::config::model::{Change, Document, Entry, Report, Rule, Target, Via, strip_bearer};

pub const RULE: Rule = Rule {
    code: "doubled-bearer",
    why: "No server accepts `Bearer Bearer …`. It comes from adding the scheme to a value that \
          had it already.",
    via: Via::Check(Target::Responses),
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "headers": {"Authorization": "Bearer Bearer abc"}}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "headers": {"Authorization": "Bearer abc"}}"#,
};

pub fn check(entry: &Entry, document: &Document, report: &mut Report) {
    for (path, value) in missing_bearer::header_values(entry, document.target) {
        if let Some(rest) = strip_bearer(value.head()).filter(|rest| strip_bearer(rest).is_some()) {
            let first = value.head().len() - rest.len();
            let finding = report.error(&RULE, &path, "`Bearer ` is written twice.");
            finding.fix(true, "Remove one `Bearer `", Change::DropStart(first));
            finding.for_any_target();
        }
    }
}
