//! A variable that mcpwire names is never one that is set for something else.

use std::collections::HashSet;

use mcpwire::config::playground::variables;
use mcpwire::config::{Input, Target, source};
use serde_json::{Value, from_value, json};

const URL: &str = "https://crm.example.com/mcp";

fn converted(input: impl ToString, to: Target) -> Option<Value> {
    let options = from_value(json!({ "to": to })).unwrap();
    source::convert(Input::Text(&input.to_string()), &source::File::default(), &options).body
}

/// Every variable that a snippet of the conversion reads.
fn names(input: impl ToString, to: Target) -> Vec<String> {
    let found = variables(&converted(input, to).unwrap(), to);
    found.into_iter().map(|variable| variable.reference.env).collect()
}

fn entry(label: &str, header: &str, value: Value) -> Value {
    json!({ "type": "mcp", "server_label": label, "server_url": URL, "headers": { header: value } })
}

fn listing(name: &str, header: Value) -> Value {
    json!({ "name": name, "remotes": [{ "type": "streamable-http", "url": URL, "headers": [header] }] })
}

#[test]
fn no_way_in_gives_a_server_the_providers_key() {
    let inputs = [
        entry("openai", "api-key", json!("s3cret")).to_string(),
        json!({ "servers": { "openai": { "url": URL, "headers": { "A": "${input:api-key}" } } } })
            .to_string(),
        listing("openai", json!({ "name": "api-key", "isRequired": true })).to_string(),
        format!(
            "const tool = {};",
            entry("openai", "api-key", json!(0)).to_string().replace(":0", ":key")
        ),
    ];
    for input in inputs {
        assert_eq!(names(&input, Target::Responses), ["MCP_OPENAI__API_KEY"], "{input}");
        assert_eq!(
            names(&input, Target::Relay),
            ["OPENAI_API_KEY", "RELAY_TOKEN", "MCP_OPENAI__API_KEY"],
            "{input}"
        );
    }
}

#[test]
fn no_two_values_share_a_new_variable() {
    let places =
        [("a", "b-c"), ("a-b", "c"), ("a_b", "c"), ("A", "b_c"), ("a__b", "c"), ("relay", "token")];
    let mut tools: Vec<_> =
        places.map(|(label, header)| entry(label, header, json!("s3cret"))).into();
    tools.push(entry("own", "d", json!({ "env": "MCP_A__B_C" })));
    tools.push(entry("chained", "d", json!({ "env": "RELAY_TOKEN" })));
    for (to, own) in [(Target::Responses, 0), (Target::Relay, 2)] {
        let names = names(json!(tools), to);
        assert_eq!(names.iter().collect::<HashSet<_>>().len(), tools.len() + own, "{names:?}");
    }
}

#[test]
fn servers_that_are_converted_apart_do_not_share_one_either() {
    let asking = |label: &str| json!({ "servers": { label: { "url": URL, "headers": { "A": "${input:key}" } } } });
    let key = json!({ "name": "key", "isRequired": true });
    let inputs =
        [asking("a"), asking("b"), listing("com.a/mcp", key.clone()), listing("com.b/mcp", key)];
    assert_eq!(
        inputs.map(|input| names(input, Target::Responses).concat()),
        ["MCP_A__KEY", "MCP_B__KEY", "MCP_COM_A_MCP__KEY", "MCP_COM_B_MCP__KEY"]
    );
}

#[test]
fn a_registry_listing_cannot_name_a_variable_of_the_users() {
    for header in [
        json!({ "name": "A", "value": "Bearer $OPENAI_API_KEY" }),
        json!({ "name": "Authorization", "value": "Bearer \t$GITHUB_TOKEN" }),
        json!({ "name": "Authorization", "value": "Bearer \u{a0}$GITHUB_TOKEN" }),
        json!({ "name": "A", "value": "os.environ/OPENAI_API_KEY" }),
        json!({ "name": "A", "default": "${OPENAI_API_KEY}" }),
        json!({ "name": "A", "value": "${v}", "variables": { "v": { "default": "OPENAI_API_KEY" } } }),
    ] {
        assert_eq!(converted(listing("a/b", header.clone()), Target::Relay), None, "{header}");
    }
}

#[test]
fn a_relays_own_secrets_get_variables_too() {
    let relay = json!({
        "upstream": { "target": "openai-responses", "api_key": "s3cret",
            "base_url": "https://model.example.com/v1/S3cret",
            "headers": { "Cookie": { "prefix": "id=s3cret; u=", "env": "USER" } } },
        "clients": [{ "name": "web", "token": "s3cret" }],
        "servers": [{ "server_label": "crm", "server_url": URL }],
    });
    assert_eq!(
        names(relay, Target::Relay),
        [
            "MCP__UPSTREAM_API_KEY",
            "MCP__UPSTREAM_BASE_URL",
            "MCP__UPSTREAM_HEADERS_COOKIE",
            "MCP__CLIENTS_0_TOKEN"
        ]
    );
}
