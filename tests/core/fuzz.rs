//! Mutation fuzzing with invariants. `cargo test` runs a fixed few seeds; `npm run fuzz` runs fresh
//! ones for `MCPWIRE_FUZZ_SECONDS`.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;
use mcpwire::config::{
    CheckOptions, Input, Target, check, convert, fix, plain_json, redact, rules,
};
use mcpwire::mcp::http::Request;
use mcpwire::render::code_frames;
use serde_json::{Value, from_value, json};

use crate::mock::{CANARY, Mock, relay};
use crate::streams::{cases, random_chunks, read};

const FRAGMENTS: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "1e999",
    "99999999999999999999",
    "\"\"",
    "[]",
    "{}",
    "[{}]",
    "\"é😀\"",
    "\"\\ud83d\"",
    "\"\\ude00\"",
    "\"a\\\"b\"",
    "\"*\"",
    "\"Bearer \"",
    "\"mcp\"",
    "\"message\"",
    "\"mcp_call\"",
    "{\"env\":\"X\"}",
    "\"${A}\"",
    "\n\n",
    "\r",
    ",",
    ":",
    "\"",
    "\\",
    "//",
    "/*",
    "*/",
    "\u{feff}",
    "data: ",
];

fn fuzz(target: impl Fn(&mut Rng)) {
    let seconds = std::env::var("MCPWIRE_FUZZ_SECONDS")
        .ok()
        .map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let (start, first) =
        (Instant::now(), if seconds.is_some() { fastrand::u64(..1 << 60) } else { 0 });
    let seeds = (first..)
        .take_while(|seed| seconds.map_or(*seed < 1500, |seconds| start.elapsed() < seconds));
    let runs = seeds.inspect(|seed| {
        assert!(
            catch_unwind(AssertUnwindSafe(|| target(&mut Rng::with_seed(*seed)))).is_ok(),
            "seed {seed}"
        )
    });
    eprintln!("{} inputs", runs.count());
}

/// Swaps whole tokens more often than bytes, so that most mutants still parse.
fn mutate(seed: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let token = |bytes: &[u8], rng: &mut Rng| {
        let from = rng.usize(..=bytes.len());
        let start = bytes[from..]
            .iter()
            .position(|byte| b":,[{\n".contains(byte))
            .map_or(bytes.len(), |offset| from + offset + 1);
        start
            ..bytes[start..]
                .iter()
                .position(|byte| b":,]}\n".contains(byte))
                .map_or(bytes.len(), |length| start + length)
    };
    let mut bytes = seed.to_vec();
    for _ in 0..rng.usize(..4) {
        let (span, at) = (token(&bytes, rng), rng.usize(..=bytes.len()));
        let lines: Vec<_> = donor.split_inclusive(|byte| *byte == b'\n').collect();
        let (span, added) = match rng.u8(..8) {
            0 => (at..at, vec![rng.u8(..)]),
            1 => (at..(at + rng.usize(..40)).min(bytes.len()), Vec::new()),
            2 => {
                let line_start =
                    bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
                (line_start..line_start, [rng.choice(lines).unwrap_or_default(), b"\n"].concat())
            }
            3 | 4 => (span, donor[token(donor, rng)].to_vec()),
            _ => (span, rng.choice(FRAGMENTS).unwrap().as_bytes().to_vec()),
        };
        bytes.splice(span, added);
    }
    bytes
}

fn mutant(corpus: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    mutate(rng.choice(corpus).unwrap(), rng.choice(corpus).unwrap(), rng)
}

fn sse(events: Value) -> Vec<u8> {
    events
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|event| format!("data: {event}\n\n").into_bytes())
        .collect()
}

fn stream_corpus() -> Vec<Vec<u8>> {
    let anthropic = sse(json!([
        { "type": "message_start", "message": { "id": "m", "content": [], "usage": { "input_tokens": 1 } } },
        { "type": "content_block_start", "index": 0, "content_block": { "type": "mcp_tool_use", "id": "u", "input": {} } },
        { "type": "content_block_delta", "index": 0, "delta": { "type": "input_json_delta", "partial_json": "{}" } },
        { "type": "content_block_stop", "index": 0, "incomplete": false },
        { "type": "content_block_delta", "index": 1, "delta": { "type": "text_delta", "text": "Hi" } },
        { "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 1 } },
        { "type": "message_stop" },
    ]));
    let deltas = ["a", "é", "\n\"", "", "😀", "b"].into_iter().enumerate().map(|(index, delta)| {
        json!({
            "type": "response.output_text.delta",
            "sequence_number": index + 9,
            "output_index": 0,
            "delta": delta,
            "obfuscation": "x",
        })
    });
    cases()
        .into_iter()
        .map(|(_, wire)| wire)
        .chain([anthropic, sse(deltas.clone().collect()), sse(deltas.rev().collect())])
        .collect()
}

#[test]
fn streams() {
    let corpus = stream_corpus();
    fuzz(|rng| {
        let wire = mutant(&corpus, rng);
        if !String::from_utf8_lossy(&wire).contains("1e999") {
            assert_eq!(
                read(random_chunks(&wire, rng)),
                read([wire.as_slice()]),
                "{}",
                String::from_utf8_lossy(&wire)
            );
        }
    });
}

#[test]
fn configs() {
    let desktop = json!({
        "mcpServers": { "a b": { "command": "npx", "args": ["mcp-remote", "https://a.example.com/mcp", "--header", "A: ${B}", "--ignore-tool", "x*"], "env": { "B": "c" } } },
    });
    let examples = rules::ALL
        .iter()
        .flat_map(|rule| [rule.bad, rule.good])
        .map(|example| example.replace(", \"", ", // note\n \""));
    let corpus: Vec<Vec<u8>> = examples.chain([desktop.to_string()]).map(Into::into).collect();
    fuzz(|rng| {
        let text = String::from_utf8_lossy(&mutant(&corpus, rng)).into_owned();
        let target = rng.bool().then(|| rng.choice(Target::ALL).unwrap());
        let checked =
            check(Input::Text(&text), &CheckOptions { target, ..CheckOptions::default() });
        let length = text.encode_utf16().count();
        assert!(
            checked.diagnostics.iter().all(|found| found
                .range
                .is_some_and(|range| range.start <= range.end && range.end <= length)),
            "{text}"
        );
        code_frames("file", &text, &checked.diagnostics, false);

        let (fixed, parses) = (fix(&text, target).text, plain_json(&text).is_ok());
        assert_eq!(fix(&fixed, target).text, fixed, "{text}");
        assert!(
            !parses || (plain_json(&fixed).is_ok() && plain_json(&redact(&text)).is_ok()),
            "{text}"
        );

        let to = rng.choice(Target::ALL).unwrap();
        if let Some(body) =
            convert(Input::Text(&text), &from_value(json!({ "from": target, "to": to })).unwrap())
                .body
        {
            let checked = check(
                Input::Text(&body.to_string()),
                &CheckOptions { target: Some(to), ..CheckOptions::default() },
            );
            assert!(
                checked.ok,
                "{text} from {target:?} to {to}: {body} {:#?}",
                checked.diagnostics
            );
        }
    });
}

/// A provider, a chat model and an MCP server, each of which quotes its credential where it can.
fn peer(request: &Request, streams: &[Vec<u8>], rng: &mut Rng) -> (u16, Vec<u8>) {
    let body: Value = request
        .body
        .as_deref()
        .and_then(|body| serde_json::from_str(body).ok())
        .unwrap_or_default();
    let credential = request.headers.get("authorization").unwrap();
    if rng.u8(..12) == 0 {
        return (
            rng.choice([400, 401, 424, 500]).unwrap(),
            json!({ "error": { "message": credential } }).to_string().into(),
        );
    }
    let reply = if request.url.contains("crm.test") {
        let tools = json!([{ "name": "find" }, { "name": "pay" }, { "name": "erase" }]);
        let result = json!({
            "supportedVersions": ["2026-07-28"],
            "tools": tools,
            "content": [{ "type": "text", "text": "found" }],
        });
        json!({ "jsonrpc": "2.0", "id": body["id"], "result": result }).to_string().into()
    } else if request.url.ends_with("/chat/completions") {
        let call = json!({
            "index": 0,
            "id": "c",
            "function": { "name": rng.choice(["crm__find", "crm__pay", "crm__erase"]), "arguments": "{}" },
        });
        sse(
            json!([{ "choices": [{ "delta": { "content": "Hi", "tool_calls": [call] } }] }, { "choices": [{ "finish_reason": "stop" }], "usage": { "completion_tokens": 1 } }]),
        )
    } else {
        rng.choice(streams).unwrap().clone()
    };
    (200, if rng.bool() { mutate(&reply, &reply, rng) } else { reply })
}

#[test]
fn relay_requests() {
    let tools = json!([{ "type": "mcp", "server_label": "crm", "allowed_tools": ["find", "erase"], "require_approval": "never" }]);
    let history = json!([{ "role": "user", "content": [{ "type": "input_text", "text": "Hi" }] }, { "type": "mcp_call", "id": "c", "server_label": "crm", "name": "pay", "arguments": "{}" }]);
    let requests = [
        (
            "/v1/responses",
            json!({
                "model": "m",
                "stream": true,
                "input": history,
                "tools": tools,
                "tool_choice": { "type": "mcp", "server_label": "crm" },
            }),
        ),
        (
            "/v1/responses",
            json!({
                "model": "m",
                "input": "Hi",
                "max_tool_calls": 2,
                "tools": [{ "type": "mcp", "server_label": "crm" }],
            }),
        ),
        (
            "/v1/agents/sessions",
            json!({
                "agent": { "model": "m", "tools": tools },
                "environment": { "type": "none" },
                "input": "Hi",
                "stream": true,
            }),
        ),
        (
            "/mcp/crm",
            json!({
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": { "name": "find", "arguments": { "or": "pay", "else": "erase" } },
            }),
        ),
    ];
    let relays = ["openai-responses", "chat-completions", "xai"].map(relay);
    fuzz(|rng| {
        let (peer_rng, streams) = (RefCell::new(rng.fork()), stream_corpus());
        let mock = Mock::new(move |request| peer(request, &streams, &mut peer_rng.borrow_mut()));
        let (path, request) = rng.choice(&requests).unwrap();
        let body = mutate(request.to_string().as_bytes(), request.to_string().as_bytes(), rng);
        let context = String::from_utf8_lossy(&body).into_owned();
        let (status, reply) = mock.post(rng.choice(&relays).unwrap(), path, body);
        assert!(status < 400 || reply.contains("\"error\""), "{context}: {reply}");
        assert!(
            mock.kept.borrow().iter().chain([&reply]).all(|text| !text.contains(CANARY)),
            "{context}: {reply}"
        );
        for sent in mock.sent.borrow().iter().filter(|sent| sent.url.contains("crm.test")) {
            let message: Value =
                serde_json::from_str(sent.body.as_deref().unwrap_or("null")).unwrap_or_default();
            assert!(
                message["method"] != "tools/call" || message["params"]["name"] == "find",
                "{context}: {message}"
            );
        }
    });
}
