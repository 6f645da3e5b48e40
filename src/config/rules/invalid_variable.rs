use crate::config::model::{
    Document, Entry, Report, Rule, Target, Via, child, is_sound_variable, looks_like_key,
};

pub const RULE: Rule = Rule {
    code: "invalid-variable",
    why: "`env` takes a variable's name, with no `$`. A token that is pasted there is not sent to \
          the server, and shows wherever a name does.",
    via: Via::Check(Target::Responses),
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "authorization": {"env": "$CRM_TOKEN"}}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "authorization": {"env": "CRM_TOKEN"}}"#,
};

pub fn check(entry: &Entry, _: &Document, report: &mut Report) {
    for (place, secret) in entry.server.secrets() {
        // In code, a reference has no name where the value is computed.
        let Some(name) =
            secret.variable().filter(|name| !name.is_empty() && !is_sound_variable(name))
        else {
            continue;
        };
        let message = match name.starts_with(['$', '%']) {
            true => "Give the variable's name alone, with no `$`, `%` or braces.",
            false if looks_like_key(name) => "This looks like a token. Give its variable's name.",
            // A Worker's binding may have any name.
            false => continue,
        };
        report.warning(&RULE, &child(&entry.at_place(place), "env"), message);
    }
}
