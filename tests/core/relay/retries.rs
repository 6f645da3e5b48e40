//! A request that is sent again, in the tool loop.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fastrand::Rng;
use mcpwire::http::Headers;
use serde_json::{Value, json};

use super::peers::{
    ask, call, calling, calls, chat_world, config, crm, decision, is_call, model_requests, refuse,
    request, results, rpc_result, say, then_report, turn, with,
};
use super::stored_responses::{delete, id_of, path};
use super::world::{Answer, FAULTS, Fault, Reply, World, body_of};

const MINUTE_MS: u64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    /// The openai SDKs.
    Counting,
    /// The AI SDK and Codex.
    Unmarked,
    Keyed,
}

pub const CLIENTS: [Client; 3] = [Client::Counting, Client::Unmarked, Client::Keyed];

impl Client {
    /// Sets the headers of its next try.
    pub fn begins(self, world: &World, tries_before: u32) {
        let headers = Headers::default();
        world.sends_no_retry_count.set(true);
        world.headers.replace(match self {
            Self::Counting => headers.with("x-stainless-retry-count", tries_before.to_string()),
            Self::Unmarked => headers,
            Self::Keyed => headers.with("idempotency-key", "order-7"),
        });
    }

    pub fn asks(self, world: &Rc<World>, tries_before: u32, more: &Value) -> Reply {
        self.begins(world, tries_before);
        ask(world, more.clone())
    }
}

/// The model calls `first`, then `find`, and repeats their results. It calls again only what was not called.
fn two_calls(first: &'static str) -> Rc<World> {
    let world = World::new(&config("chat-completions"), move |request| {
        if request.url.contains("crm.test") {
            return Answer { delay_ms: if is_call(request) { 400 } else { 0 }, ..crm(request) };
        }
        let body = body_of(request);
        let mut told = results(&body);
        told.retain(|result| !result.contains("was not called"));
        let calling = |tool, id| turn([calling("c", tool, id)], "tool_calls");
        let answer = match told.len() {
            0 => calling(first, r#"{"id":"1"}"#),
            1 => calling("crm__find", r#"{"id":"2"}"#),
            _ => say(&told.join(" | ")),
        };
        Answer { delay_ms: 300, ..answer }
    });
    world.log_in("ann");
    world
}

fn start(world: &Rc<World>, more: &Value) -> Rc<RefCell<Reply>> {
    world.start("POST", "/v1/responses", request(more.clone()).to_string().as_bytes())
}

#[test]
fn a_retry_gets_the_first_response_whole_or_streamed() {
    for (client, stream) in CLIENTS.into_iter().flat_map(|client| [(client, false), (client, true)])
    {
        let (world, body) = (two_calls("crm__find"), json!({ "stream": stream }));
        let [first, again] = [0, 1].map(|tries| client.asks(&world, tries, &body));
        assert_eq!(
            (first.is_replayed, again.is_replayed, again.json()),
            (false, true, first.json())
        );
        assert_eq!(again.events(), first.events());
        assert_eq!((calls(&world).len(), model_requests(&world).len()), (2, 3));
    }
}

#[test]
fn each_client_has_its_own_window() {
    for (client, tries, wait_ms, is_retry) in [
        (Client::Counting, 0, 0, false),
        (Client::Counting, 1, 15 * MINUTE_MS - 1, true),
        (Client::Counting, 1, 15 * MINUTE_MS, false),
        (Client::Unmarked, 1, 9999, true),
        (Client::Unmarked, 1, 10_000, false),
        (Client::Keyed, 1, 24 * 60 * MINUTE_MS - 1, true),
        (Client::Keyed, 1, 25 * 60 * MINUTE_MS, false),
    ] {
        let world = two_calls("crm__find");
        client.asks(&world, 0, &json!({}));
        world.run_for(wait_ms);
        let again = client.asks(&world, tries, &json!({}));
        let expected = (is_retry, if is_retry { 2 } else { 4 });
        assert_eq!(
            (again.is_replayed, calls(&world).len()),
            expected,
            "{client:?} after {wait_ms}"
        );
    }
}

#[test]
fn a_request_is_no_retry_of_another_users_or_of_another_body() {
    let world = two_calls("crm__find");
    Client::Keyed.asks(&world, 0, &json!({}));
    let other_body = Client::Keyed.asks(&world, 0, &json!({ "input": "Else" }));
    assert_eq!((other_body.status, other_body.code()), (400, json!("idempotency_key_reused")));
    world.log_in("bob");
    assert!(!Client::Keyed.asks(&world, 1, &json!({})).is_replayed);
    assert_eq!(calls(&world).len(), 4);
}

#[test]
fn a_request_that_changed_nothing_is_never_a_retry() {
    let world = World::new(&config("chat-completions"), |request| {
        let body = body_of(request);
        let tool = json!({ "name": "find", "annotations": { "readOnlyHint": true } });
        match body["method"].as_str() {
            Some("tools/list") => rpc_result(request, json!({ "tools": [tool] })),
            Some(_) => crm(request),
            None if results(&body).is_empty() => {
                turn([calling("c", "crm__find", "{}")], "tool_calls")
            }
            None => say("Found."),
        }
    });
    for client in CLIENTS {
        assert!([0, 1].iter().all(|tries| !client.asks(&world, *tries, &json!({})).is_replayed));
    }
    assert_eq!(calls(&world).len(), 6);
}

#[test]
fn what_was_not_stored_or_was_deleted_is_refused_and_not_run_again() {
    for store in [false, true] {
        let (world, body) = (two_calls("crm__find"), json!({ "store": store }));
        delete(&world, &path(&id_of(&Client::Counting.asks(&world, 0, &body))));
        delete(&world, "/v1/responses?all=true");
        let again = Client::Counting.asks(&world, 1, &body);
        assert_eq!(
            (again.status, again.code(), calls(&world).len()),
            (400, json!("already_ran"), 2)
        );
        assert!(!world.keeps("find ran"));
    }
}

#[test]
fn a_retry_of_a_denial_gets_its_response() {
    let world = two_calls("crm__pay");
    let asked = ask(&world, json!({}));
    let denial = decision(&asked.items("mcp_approval_request")[0]["id"], false);
    let body = json!({ "previous_response_id": id_of(&asked), "input": [denial] });
    let first = start(&world, &body);
    world.run_for(100);
    let again = Client::Counting.asks(&world, 1, &body);
    assert_eq!((again.status, again.json()), (200, first.borrow().json()));
}

/// A count of results, and the status that the model then fails with.
type FailsAfter = Cell<Option<(usize, u16)>>;

/// The model calls `find` and repeats its result.
fn failing() -> (Rc<World>, Rc<FailsAfter>) {
    let fails_after = Rc::new(Cell::new(None));
    let fault = fails_after.clone();
    let world = chat_world(move |request| match fault.get() {
        Some((count, status)) if results(request).len() == count => refuse(status, "Not now."),
        _ => then_report(request, || call("crm__find")),
    });
    (world, fails_after)
}

#[test]
fn a_retry_of_a_new_request_that_failed_early_gets_no_older_response() {
    let (world, fails_after) = failing();
    Client::Counting.asks(&world, 0, &json!({}));
    world.run_for(5 * MINUTE_MS);
    fails_after.set(Some((0, 429)));
    assert_eq!(Client::Counting.asks(&world, 0, &json!({})).status, 429);
    fails_after.take();
    assert_eq!(
        (Client::Counting.asks(&world, 1, &json!({})).is_replayed, calls(&world).len()),
        (false, 2)
    );
}

#[test]
fn a_late_retry_goes_on_from_a_response_that_failed_after_its_call() {
    for stream in [false, true] {
        let ((world, fails_after), body) = (failing(), json!({ "stream": stream }));
        fails_after.set(Some((1, 500)));
        let first = Client::Unmarked.asks(&world, 0, &body);
        assert_eq!(first.json()["status"], "failed");
        fails_after.take();
        world.run_for(MINUTE_MS);
        let again = Client::Unmarked.asks(&world, 1, &body);
        assert_eq!(
            (id_of(&again), again.answer(), calls(&world).len()),
            (id_of(&first), "find ran".into(), 1)
        );
    }
}

/// The client gives up after a while, and the relay may not hear of it, as behind a gateway.
#[test]
fn a_retry_at_any_moment_of_its_original_makes_each_call_once() {
    let mut rng = Rng::with_seed(24);
    for _ in 0..120 {
        let (client, world) = (rng.choice(CLIENTS).unwrap(), two_calls("crm__find"));
        let (body, is_heard) = (json!({ "stream": rng.bool() }), rng.bool());
        let (patience_ms, backoff_ms) = (rng.u64(1..2000), rng.choice([1, 500, 2000]).unwrap());
        world.store_delay_ms.set(rng.choice([0, 40, 150]).unwrap());
        let case = format!(
            "{client:?} {body} {is_heard} {patience_ms} {backoff_ms} {:?}",
            world.store_delay_ms
        );
        client.begins(&world, 0);
        let first = start(&world, &body);
        world.run_for(patience_ms);
        if is_heard {
            world.last_request().abort();
        }
        world.run_for(backoff_ms);
        let mut again = client.asks(&world, 1, &body);
        // A stream that has begun under its own id can only name the one that overtook it.
        if again.code() == "already_ran" && body["stream"] == true {
            assert!(again.text.contains(&id_of(&first.borrow())) || is_heard, "{case}");
            again = client.asks(&world, 2, &body);
        }
        assert_eq!(
            calls(&world),
            [json!(["find", { "id": "1" }]), json!(["find", { "id": "2" }])],
            "{case}"
        );
        assert_eq!(again.answer(), "find ran | find ran", "{case}");
        world.store_delay_ms.set(0);
        assert_eq!(world.get(&path(&id_of(&again))).json(), again.json(), "{case}");
    }
}

/// Returns whether the request made that many calls to the store.
fn survives(
    fault: Fault,
    calls_before: usize,
    client: Client,
    (kind, asks): (&Value, bool),
) -> bool {
    let case = format!("{fault:?} at {calls_before} of {kind}, {client:?}, asks: {asks}");
    let (world, mut body) = (two_calls(if asks { "crm__pay" } else { "crm__find" }), kind.clone());
    if asks {
        let asked = ask(&world, json!({}));
        let approval = decision(&asked.items("mcp_approval_request")[0]["id"], true);
        body = with(body, json!({ "previous_response_id": id_of(&asked), "input": [approval] }));
    }
    if world.with_fault(calls_before, fault, || client.asks(&world, 0, &body)).is_none() {
        return false;
    }
    world.run_for(2000);
    let again = client.asks(&world, 1, &body);
    let sent = calls(&world);
    assert!(
        sent.iter().all(|call| sent.iter().filter(|other| *other == call).count() == 1),
        "{case}"
    );
    if again.status != 200 {
        assert_eq!((again.code(), sent.len()), (json!("approval_spent"), 0), "{case}");
        return true;
    }
    world.run_for(15_000);
    let stored = world.get(&path(&id_of(&again)));
    // A result can be kept only by a host that lives, in a store that comes back.
    let may_lose = [Fault::Killed, Fault::Outage, Fault::Down].contains(&fault);
    for call in &sent {
        let shown = stored.items("mcp_call");
        let arguments = call[1].to_string();
        let item = shown.iter().rfind(|item| item["arguments"] == arguments);
        let status = item.map(|item| item["status"].as_str().unwrap());
        assert!(
            status == Some("completed") || (may_lose && status == Some("incomplete")),
            "{case}: {stored:?}"
        );
    }
    // A background response that has failed is given again as it is.
    assert!(
        stored.json()["status"] == "completed" || kind["background"] == true,
        "{case}: {stored:?}"
    );
    true
}

#[test]
fn no_fault_at_any_step_and_retry_sends_a_call_twice_or_loses_its_result() {
    let mut rng = Rng::with_seed(24);
    for kind in [json!({}), json!({ "stream": true }), json!({ "background": true })] {
        for (fault, asks) in FAULTS
            .into_iter()
            .chain([Fault::Killed])
            .flat_map(|fault| [(fault, false), (fault, true)])
        {
            let mut client = || rng.choice(CLIENTS).unwrap();
            let steps = (0..).take_while(|step| survives(fault, *step, client(), (&kind, asks)));
            assert!(steps.count() >= 4);
        }
    }
}
