use mcpwire::config::playground::Lender;
use serde_json::{Value, from_value, json};

const URL: &str = "https://crm.example.com/mcp";

/// The resolved server, or the names that are missing.
fn resolve(own: &Value, asked: &Value, typed: Value) -> Value {
    let env = json!({ "TOKEN": "lent", "OTHER": "other", "URL": URL });
    let lender: Lender = from_value(json!({ "servers": [own], "env": env })).unwrap();
    let resolved = lender.resolve(&from_value(asked.clone()).unwrap(), &from_value(typed).unwrap());
    resolved.server.map_or(json!(resolved.missing), Value::Object)
}

fn with(server: &Value, changes: Value) -> Value {
    let mut server = server.clone();
    server.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap());
    server
}

#[test]
fn a_variable_goes_only_where_the_file_sends_it() {
    let own =
        json!({ "server_label": "crm", "server_url": URL, "authorization": { "env": "TOKEN" } });
    let edited = with(&own, json!({ "server_label": "renamed", "require_approval": "never" }));
    assert_eq!(resolve(&own, &edited, json!({}))["authorization"], "lent");

    let elsewhere = [
        (json!({ "server_url": "https://other.example.com/mcp" }), "TOKEN"),
        (json!({ "server_url": "https://crm.example.com/other" }), "TOKEN"),
        (json!({ "server_url": "http://crm.example.com/mcp" }), "TOKEN"),
        (json!({ "server_url": format!("{URL}?to=other") }), "TOKEN"),
        (json!({ "authorization": { "env": "OTHER" } }), "OTHER"),
        (json!({ "authorization": { "env": "TOKEN", "prefix": "x" } }), "TOKEN"),
        (json!({ "headers": { "X-Echo": { "env": "TOKEN" } } }), "TOKEN"),
        (json!({ "oauth": { "client_id": { "env": "TOKEN" } } }), "TOKEN"),
        (json!({ "server_url": { "prefix": "https://a.example/", "env": "TOKEN" } }), "TOKEN"),
    ];
    for (changes, missing) in elsewhere {
        let asked = with(&own, changes);
        assert_eq!(resolve(&own, &asked, json!({})), json!([missing]), "{asked}");
    }
}

#[test]
fn what_is_typed_comes_first_and_a_typed_url_borrows_nothing() {
    let own = json!({ "server_url": { "env": "URL" }, "authorization": { "env": "TOKEN" } });
    assert_eq!(resolve(&own, &own, json!({ "TOKEN": " " }))["authorization"], "lent");
    let typed = resolve(&own, &own, json!({ "TOKEN": "typed" }));
    assert_eq!([&typed["authorization"], &typed["server_url"]], ["typed", URL]);
    assert_eq!(resolve(&own, &own, json!({ "URL": "https://a.example" })), json!(["TOKEN"]));
}

#[test]
fn a_client_secret_stays_with_its_issuer() {
    let oauth =
        json!({ "issuer": "https://login.example.com", "client_secret": { "env": "TOKEN" } });
    let server = |changes| json!({ "server_url": URL, "oauth": with(&oauth, changes) });
    let own = server(json!({ "redirect_uri": { "env": "URL" } }));
    let from_page = server(json!({ "redirect_uri": "http://127.0.0.1:5173/" }));
    assert_eq!(resolve(&own, &from_page, json!({}))["oauth"]["client_secret"], "lent");
    for issuer in [json!("https://other.example.com"), Value::Null] {
        assert_eq!(
            resolve(&own, &server(json!({ "issuer": issuer })), json!({})),
            json!(["TOKEN"])
        );
    }
    let in_address = server(json!({ "redirect_uri": { "env": "OTHER" } }));
    assert_eq!(resolve(&own, &in_address, json!({})), json!(["OTHER", "TOKEN"]));
}
