use crate::config::model::{Change, Document, Entry, Family, Report, Rule, Target, Via};

pub const RULE: Rule = Rule {
    code: "invalid-stdio",
    why: "A stdio server needs an absolute `cwd`. It always runs in the session's environment, so \
          it takes no `connection_origin`.",
    via: Via::Check(Target::Agents),
    bad: r#"{"type": "mcp", "server_label": "crm", "transport": {"type": "stdio",
        "command": "./serve", "cwd": "./server"}}"#,
    good: r#"{"type": "mcp", "server_label": "crm", "transport": {"type": "stdio",
        "command": "./serve", "cwd": "/workspace"}}"#,
};

pub fn check(entry: &Entry, document: &Document, report: &mut Report) {
    let server = &entry.server;
    if !server.is_stdio() || document.target.family() != Family::Agents {
        return;
    }
    let cwd = entry.at("cwd");
    if !server.cwd.as_deref().is_some_and(is_absolute) && !report.is_unreadable(&cwd) {
        report.error(
            &RULE,
            &cwd,
            "`cwd` must be the absolute path of a directory in the session's environment, such as \
             `/workspace`.",
        );
    }
    if server.connection_origin.is_some() {
        let message = "Leave `connection_origin` out for a stdio server.";
        let finding = report.error(&RULE, &entry.at("connection_origin"), message).on_key();
        finding.fix(true, "Remove it", Change::RemoveField);
        finding.for_any_target();
    }
}

/// A self-hosted environment may run on Windows.
pub fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'\\' | b'/', ..])
}
