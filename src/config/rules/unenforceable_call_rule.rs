use crate::config::model::relay::Client;
use crate::config::model::{
    Document, RelayConfig, Report, Route, Rule, Target, Upstream, Via, quoted,
};

pub const RULE: Rule = Rule {
    code: "unenforceable-call-rule",
    why: "A provider that dials a server makes its calls unseen, so the relay refuses each request \
          that would give it a server with rules, pins or a lock.",
    via: Via::Check(Target::Relay),
    bad: r#"{"upstream": {"target": "openai-responses", "api_key": {"env": "OPENAI_API_KEY"}},
        "clients": [{"name": "web"}],
        "servers": [{"server_label": "crm", "server_url": "https://crm.example.com/mcp"}],
        "call_rules": [{"server_label": "crm", "tool": "refund", "access": "refused"}]}"#,
    good: r#"{"upstream": {"target": "openai-responses", "api_key": {"env": "OPENAI_API_KEY"},
        "tool_loop": true},
        "clients": [{"name": "web"}],
        "servers": [{"server_label": "crm", "server_url": "https://crm.example.com/mcp"}],
        "call_rules": [{"server_label": "crm", "tool": "refund", "access": "refused"}]}"#,
};

pub fn check(document: &Document, report: &mut Report) {
    let Some(relay) = &document.relay else { return };
    let mut guarded = relay.guarded_servers().peekable();
    if guarded.peek().is_none() {
        return;
    }
    let clients = relay.clients.iter();
    let exposed: Vec<_> =
        clients.filter_map(|client| Some((client, dialling_upstream(relay, client)?))).collect();
    for (guard, label) in guarded {
        if let Some((client, upstream)) = exposed.iter().find(|(client, _)| client.may_use(label)) {
            let message = format!(
                "The provider of {} dials servers itself, so the client {} is refused {} there. \
                 Set `tool_loop: true`, or have the provider dial the relay's `/mcp`.",
                quoted(upstream.name()),
                quoted(&client.name),
                quoted(label),
            );
            guard.point_at(report.warning(&RULE, guard.path(), message));
        }
    }
}

fn dialling_upstream<'a>(relay: &'a RelayConfig, client: &Client) -> Option<&'a Upstream> {
    if client.routes().iter().all(|route| *route == Route::Mcp) {
        return None;
    }
    let dials = |upstream: &&Upstream| upstream.hosted().is_some();
    match (client.request.get("model").and_then(|model| model.as_str()), &client.models) {
        (Some(pinned), _) => relay.upstream_for(pinned).filter(dials),
        (None, Some(own)) => own.iter().filter_map(|model| relay.upstream_for(model)).find(dials),
        (None, None) => relay.upstreams().iter().find(dials),
    }
}
