use crate::config::model::{Document, Entry, Report, Rule, Secret, Target, Via, is_credential};

pub const RULE: Rule = Rule {
    code: "secret-in-saved-agent",
    why: "A saved agent is returned to anyone who can read it, so it takes no `authorization` or \
          `env`, and its headers are not secret.",
    via: Via::Check(Target::SavedAgent),
    bad: r#"{"type": "mcp", "server_label": "crm", "transport": {"type": "http",
        "server_url": "https://crm.example.com/mcp", "authorization": "Bearer abc"}}"#,
    good: r#"{"type": "mcp", "server_label": "crm", "transport": {"type": "http",
        "server_url": "https://crm.example.com/mcp"}, "credential_id": "cred_1"}"#,
};

pub fn check(entry: &Entry, document: &Document, report: &mut Report) {
    if document.target != Target::SavedAgent {
        return;
    }
    if entry.server.authorization.is_some() {
        report
            .error(
                &RULE,
                &entry.at("authorization"),
                "A saved agent takes no token. Put it in a vault.",
            )
            .on_key();
    }
    if entry.server.env.is_some() {
        report
            .error(
                &RULE,
                &entry.at("env"),
                "A saved agent takes no values. List the names in `env_vars`.",
            )
            .on_key();
    }
    for (name, _) in entry.server.headers().filter(|(name, value)| holds_secret(name, value)) {
        let message = "A saved agent's headers are returned on every read. Put this credential in \
                       a vault, or set it on each session.";
        report.warning(&RULE, &entry.at_place(("headers", Some(name))), message).on_key();
    }
}

pub fn holds_secret(header: &str, value: &Secret) -> bool {
    value.literal().is_none_or(|text| is_credential(header, text))
}
