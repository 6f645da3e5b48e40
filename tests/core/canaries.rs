//! A secret that is put anywhere in a config survives in nothing that is shown, kept or written.

use fastrand::Rng;
use mcpwire::config::playground::variables;
use mcpwire::config::{Input, Target, convert, redact, source};
use serde_json::{Value, from_value, json};

/// Each has `zq` in every piece, so that a part that survives is found too.
const SECRETS: [&str; 8] =
    ["zq", "zqfish", "zq-zq-zq", "Zq0zq4zq", "zq zq", "zq:zq@zq", "zq/zq+zq==", "zq;zq#zq,é😀zq"];
const NAMES: [&str; 7] = ["X-Passphrase", "zork", "DATABASE_URL", "name", "host", "type", "Cookie"];
const WRAPPERS: [&str; 9] = [
    "§",
    "Bearer §",
    "Basic §",
    "postgres://app:§@db.example.com/app",
    "Server=db;Password=§;Database=app",
    "host=db password=§",
    "root:§@tcp(db)/app",
    "id=§; u=${USER}",
    "${TOKEN:-§}",
];
const URLS: [&str; 3] = [
    "https://crm.example.com/mcp?code=§",
    "https://ann:§@crm.example.com/mcp",
    "https://crm.example.com/mcp?read_only=true#§",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// An Agents request with a secret in one place.
fn request(rng: &mut Rng) -> Value {
    let (secret, name) = (pick(rng, &SECRETS), pick(rng, &NAMES));
    let value = pick(rng, &WRAPPERS).replace('§', secret);
    let http = |key: &str, field: Value| {
        let mut transport = json!({ "type": "http", "server_url": "https://crm.example.com/mcp" });
        transport[key] = field;
        transport
    };
    let stdio = |key: &str, field: Value| json!({ "type": "stdio", "command": "npx", "cwd": "/app", key: field });
    let flag = pick(rng, &["--zork", "-p", "--password", "-y", "--env-file", "/data", "run"]);
    let transport = match rng.u8(..8) {
        0 => http("authorization", json!(value)),
        1 => http("headers", json!({ name: value })),
        2 => http("headers", json!({ name: { "prefix": format!("{value}; u="), "env": "USER" } })),
        3 => http("server_url", json!(pick(rng, &URLS).replace('§', secret))),
        4 => stdio("env", json!({ name: value })),
        5 => stdio("args", json!(["-y", "server", flag, value])),
        6 => stdio("args", json!(["server", format!("--zork={value}")])),
        _ => stdio("args", json!(["server", "-e", format!("ZORK={value}")])),
    };
    let tool = json!({ "type": "mcp", "server_label": "crm", "transport": transport });
    json!({ "agent": { "model": "m", "tools": [tool] }, "environment": { "type": "openai_hosted" } })
}

/// The request in some language, with another secret beside it, and perhaps broken.
fn text(request: &Value, rng: &mut Rng) -> String {
    let form = pick(
        rng,
        &[
            "¶",
            "// was §\n¶",
            "{\"zork\": [\"§\"], \"request\": ¶}",
            "import os\nzork = \"§\"  # §\nrequest = ¶",
            "const request = ¶; /* § */ use(env.T ?? `§`);",
            "# §\nrequest: ¶\nzork: \"§\"",
            "curl https://api.openai.com -u '§' -d '¶'",
        ],
    );
    let mut text = form.replace('§', pick(rng, &SECRETS)).replace('¶', &format!("{request:#}"));
    if rng.bool() {
        let signs: Vec<_> = text.match_indices(['{', '}', '[', ']']).map(|(at, _)| at).collect();
        text.remove(signs[rng.usize(..signs.len())]);
    }
    text
}

fn assert_clean(output: &str, seed: u64) {
    assert!(!output.to_lowercase().contains("zq"), "seed {seed}: {output}");
}

#[test]
fn no_secret_survives_in_text() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let text = text(&request(rng), rng);
        assert_clean(&redact(&text), seed);
        assert_clean(&source::redact(&text, ""), seed);
        assert_clean(&source::conceal(&text, &source::File::default()), seed);
    }
}

#[test]
fn no_secret_survives_in_a_relay_config_or_a_snippet() {
    let mut written = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let request = request(rng).to_string();
        let to =
            rng.choice([Target::Relay, Target::Agents, Target::Responses, Target::Gemini]).unwrap();
        let options = from_value(json!({ "to": to })).unwrap();
        let converted = convert(Input::Text(&request), &options);
        assert_clean(&json!(converted.diagnostics).to_string(), seed);
        let Some(mut body) = converted.body else { continue };
        if to != Target::Relay {
            for variable in variables(&body.clone(), to) {
                *body.pointer_mut(&variable.path.clone()).unwrap() = json!(variable);
            }
        }
        assert_clean(&body.to_string(), seed);
        written += 1;
    }
    assert!(written > 1000, "only {written} were converted");
}
