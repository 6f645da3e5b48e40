//! A request that is sent again, where the provider runs the tools.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::{Value, json};

use super::peers::{config, refuse, request};
use super::retries::{CLIENTS, Client};
use super::world::{Answer, FAULTS, Fault, World, answer, body_of};

fn call() -> Value {
    json!({
        "type": "mcp_call", "id": "mcp_1", "status": "completed", "server_label": "crm",
        "name": "find", "arguments": "{}", "output": "find ran", "error": null,
    })
}

/// A fake provider that takes a second over each response, and keeps it.
fn provider(output: Value, status: u16) -> Rc<World> {
    let count = Cell::new(0);
    World::new(&config("openai-responses"), move |request| {
        count.update(|count| count + u32::from(request.method == "POST"));
        let id = format!("resp_{}", count.get());
        let response =
            json!({ "id": id, "object": "response", "status": "completed", "output": output });
        let reply = match status {
            200 if body_of(request)["stream"] == true => answer(
                200,
                format!(
                    "data: {}\n\n",
                    json!({ "type": "response.completed", "response": response })
                ),
            ),
            200 => answer(200, response),
            _ => refuse(status, "Not now."),
        };
        Answer { delay_ms: 1000, ..reply }
    })
}

fn posts(world: &World) -> usize {
    world.sent.borrow().iter().filter(|request| request.method == "POST").count()
}

#[test]
fn a_retry_gets_the_providers_stored_response() {
    for (client, stream) in CLIENTS.into_iter().flat_map(|client| [(client, false), (client, true)])
    {
        let (world, body) = (provider(json!([call()]), 200), json!({ "stream": stream }));
        let [first, again] = [0, 1].map(|tries| client.asks(&world, tries, &body));
        assert_eq!((again.is_replayed, again.json(), posts(&world)), (true, first.json(), 1));
    }
}

#[test]
fn a_retry_after_a_timeout_waits_for_its_original() {
    for client in CLIENTS {
        let world = provider(json!([call()]), 200);
        client.begins(&world, 0);
        world.start("POST", "/v1/responses", request(json!({})).to_string().as_bytes());
        world.run_for(300);
        world.last_request().abort();
        let again = client.asks(&world, 1, &json!({}));
        assert_eq!((again.items("mcp_call"), posts(&world)), (vec![call()], 1));
    }
}

#[test]
fn only_what_may_have_run_a_tool_is_held_back() {
    let tool =
        json!({ "name": "find", "input_schema": {}, "annotations": { "readOnlyHint": true } });
    let listing =
        json!({ "type": "mcp_list_tools", "id": "mcpl_1", "server_label": "crm", "tools": [tool] });
    for (output, status, sent) in [
        (json!([]), 200, 2),
        (json!([listing, call()]), 200, 2),
        (json!([]), 429, 2),
        (json!([]), 500, 1),
    ] {
        let world = provider(output, status);
        let [_, again] = [0, 1].map(|tries| Client::Unmarked.asks(&world, tries, &json!({})));
        assert_eq!((posts(&world), again.code() == "already_ran"), (sent, sent == 1), "{status}");
    }
}

#[test]
fn a_request_whose_every_tool_asks_is_sent_again() {
    let world = provider(json!([]), 500);
    let tools = json!([{ "type": "mcp", "server_label": "crm", "require_approval": "always" }]);
    let statuses =
        [0, 1].map(|tries| Client::Counting.asks(&world, tries, &json!({ "tools": tools })).status);
    assert_eq!((statuses, posts(&world)), ([500, 500], 2));
}

#[test]
fn a_retry_long_after_a_providers_failure_is_still_known() {
    let world = provider(json!([]), 503);
    Client::Unmarked.asks(&world, 0, &json!({}));
    world.run_for(20_000);
    assert_eq!(
        (Client::Unmarked.asks(&world, 1, &json!({})).code(), posts(&world)),
        (json!("already_ran"), 1)
    );
}

#[test]
fn no_fault_at_any_step_sends_it_twice_and_a_hang_up_before_it_is_sent_strands_no_retry() {
    for (fault, client) in
        FAULTS.into_iter().flat_map(|fault| CLIENTS.map(|client| (fault, client)))
    {
        for step in 0.. {
            let world = provider(json!([call()]), 200);
            if world.with_fault(step, fault, || client.asks(&world, 0, &json!({}))).is_none() {
                break;
            }
            let again = client.asks(&world, 1, &json!({}));
            let is_served = again.status == 200 || fault != Fault::HangUp;
            assert!(posts(&world) <= 1 && is_served, "{fault:?} at {step}, {client:?}: {again:?}");
        }
    }
}
