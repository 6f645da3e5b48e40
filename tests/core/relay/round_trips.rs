//! How many round trips a streamed turn makes one after another, in a warm isolate.

use serde_json::{Value, json};

use super::peers::{ask, calling, config, messages, request, results, say, turn, with};
use super::retries::{CLIENTS, Client};
use super::sessions::stateful;
use super::world::{Answer, World, body_of};

const TRIP_MS: u32 = 150;

/// To the first text, after this many rounds with a call.
fn trips(config: &Value, client: Client, rounds: usize) -> u32 {
    let mut server = stateful();
    let world = World::new(config, move |request| {
        let body = body_of(request);
        let answer = match request.url.contains("crm.test") {
            true => server(request),
            false if results(&body).len() < rounds && messages(&body)[0]["content"] == "Go" => {
                turn([calling("c", "crm__find", "{}")], "tool_calls")
            }
            false => say("Done."),
        };
        Answer { delay_ms: TRIP_MS, ..answer }
    });
    ask(&world, json!({}));
    world.store_delay_ms.set(TRIP_MS);
    client.begins(&world, 0);
    let body = request(json!({ "input": "Go", "stream": true })).to_string();
    let (reply, mut waited_ms) = (world.start("POST", "/v1/responses", body.as_bytes()), 0);
    while !reply.borrow().text.contains("output_text.delta") {
        assert!(waited_ms < 10_000, "{:?}", reply.borrow());
        world.run_for(1);
        waited_ms += 1;
    }
    assert_eq!(reply.borrow().text.matches("mcp_call.completed\n").count(), rounds);
    waited_ms / TRIP_MS
}

#[test]
fn the_first_text_takes_one_and_each_further_round_three() {
    for client in CLIENTS {
        let [none, one, three] =
            [0, 1, 3].map(|rounds| trips(&config("chat-completions"), client, rounds));
        assert_eq!((none, three - one), (1, 2 * 3), "{client:?}");
    }
}

#[test]
fn a_round_with_a_lock_and_a_budget_takes_four() {
    let schema = json!({ "type": "object", "properties": { "id": { "type": "string" } } });
    let find = json!({ "input_schema": schema });
    let lock = json!({ "version": 1, "servers": { "crm": { "find": find } } });
    let mut config = with(config("chat-completions"), json!({ "lock": lock }));
    config["clients"][0]["budget"] = json!({ "tokens_per_day": 1_000_000 });
    let [one, three] = [1, 3].map(|rounds| trips(&config, Client::Counting, rounds));
    assert_eq!(three - one, 2 * 4);
}
