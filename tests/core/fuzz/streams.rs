use serde_json::{Value, json};

use super::{fuzz, mutant};
use crate::streams::{cases, random_chunks, read};

pub fn sse(events: Value) -> Vec<u8> {
    events
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|event| format!("data: {event}\n\n").into_bytes())
        .collect()
}

pub fn stream_corpus() -> Vec<Vec<u8>> {
    let call = json!({ "type": "mcp_tool_use", "id": "u", "input": {} });
    let arguments = json!({ "type": "input_json_delta", "partial_json": "{}" });
    let anthropic = sse(json!([
        { "type": "message_start", "message": { "id": "m", "content": [], "usage": { "input_tokens": 1 } } },
        { "type": "content_block_start", "index": 0, "content_block": call },
        { "type": "content_block_delta", "index": 0, "delta": arguments },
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
fn chunking_never_matters() {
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
