use crate::config::model::{
    Document, Entry, Report, Rule, Target, Via, is_stdio_field, is_transport_field,
};

pub const RULE: Rule = Rule {
    code: "server-address",
    why: "An entry names its server in exactly one way: a URL, a connector, a tunnel or, on \
          Agents, a command.",
    via: Via::Check(Target::Responses),
    bad: r#"{"type": "mcp", "server_label": "crm", "require_approval": "always"}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always"}"#,
};

pub fn check(entry: &Entry, document: &Document, report: &mut Report) {
    let server = &entry.server;
    let ways = [
        ("server_url", server.server_url.is_some()),
        ("connector_id", server.connector_id.is_some()),
        ("tunnel_id", server.tunnel_id.is_some()),
        ("command", server.is_stdio()),
    ];
    let given: Vec<_> =
        ways.iter().filter(|(_, is_given)| *is_given).map(|(field, _)| *field).collect();
    let is_reported = |field: &str| report.is_unreadable(&entry.at(field));
    match given.as_slice() {
        [] if ways.iter().any(|(field, _)| is_reported(field)) || is_reported("transport") => {}
        [] => {
            report.error(&RULE, &entry.path, "This entry names no server. Add `server_url`.");
        }
        [first, second, ..] => {
            report
                .error(&RULE, &entry.at(second), format!("Give `{first}` or `{second}`, not both."))
                .on_key();
        }
        ["command"] if document.target == Target::Relay => {
            report.error(
                &RULE,
                &entry.at("command"),
                "The relay starts no process. Serve this server over HTTP and give its URL.",
            );
        }
        ["command"] if server.command.as_deref() == Some("") && !is_reported("command") => {
            report.error(&RULE, &entry.at("command"), "The command is empty.");
        }
        [only] => {
            let is_stray = |field: &&str| {
                is_transport_field(field) && is_stdio_field(field) != (*only == "command")
            };
            for field in server.given_fields().into_iter().filter(is_stray) {
                report
                    .error(&RULE, &entry.at(field), format!("`{field}` does not go with `{only}`."))
                    .on_key();
            }
        }
    }
}
