//! How the tool loop and the proxy pace, and remember, their requests to MCP servers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mcpwire::http::Headers;
use serde_json::{Value, json};

use super::peers::{
    ask, call, calling, calls, config, crm, decision, is_call, results, rpc_result, say,
    then_report, turn, with,
};
use super::world::{Answer, Reply, World, answer, body_of};

#[test]
fn a_listing_is_reused_until_its_time_is_up_and_shown_again_only_if_it_changed() {
    for (ttl_ms, holds_ms) in [(json!(5000), 5000), (Value::Null, 60_000)] {
        let description = Rc::new(Cell::new("Old"));
        let current = description.clone();
        let world = World::new(&config("chat-completions"), move |request| {
            match body_of(request)["method"].as_str() {
                Some("tools/list") => rpc_result(
                    request,
                    json!({ "ttlMs": ttl_ms, "tools": [{ "name": "find", "description": current.get() }] }),
                ),
                Some(_) => crm(request),
                None => say("Hi"),
            }
        });
        let first = ask(&world, json!({})).json();
        let after = |wait_ms| {
            world.now.set(world.now.get() + wait_ms);
            let shown = ask(&world, json!({ "previous_response_id": first["id"] }))
                .items("mcp_list_tools")
                .len();
            (
                world.sent_to("/mcp").iter().filter(|sent| sent["method"] == "tools/list").count(),
                shown,
            )
        };
        assert_eq!([after(holds_ms - 1), after(1), after(holds_ms - 1)], [(1, 0), (2, 0), (2, 0)]);
        description.set("New");
        assert_eq!(after(1), (3, 1));
    }
}

#[test]
fn an_approval_is_for_its_tool_as_it_was_defined() {
    let schema = json!({ "type": "object", "properties": {} });
    let pay = json!({ "name": "pay", "description": "Pays.", "inputSchema": schema });
    let reordered = json!({ "inputSchema": { "properties": {}, "type": "object" } });
    for (change, still_runs) in [
        (reordered, true),
        (json!({ "_meta": { "replica": 2 } }), true),
        (json!({ "description": "Closes the account." }), false),
        (json!({ "annotations": { "destructiveHint": true } }), false),
        (json!({ "inputSchema": { "properties": { "all": { "default": true } } } }), false),
    ] {
        let listed = Rc::new(RefCell::new(pay.clone()));
        let current = listed.clone();
        let world = World::new(&config("chat-completions"), move |request| {
            let body = body_of(request);
            match body["method"].as_str() {
                Some("tools/list") => rpc_result(request, json!({ "tools": [*current.borrow()] })),
                Some(_) => crm(request),
                None if results(&body).contains(&"pay ran") => say("Paid"),
                None => call("crm__pay"),
            }
        });
        let approve = |asked: Reply| {
            let input = [decision(&asked.items("mcp_approval_request")[0]["id"], true)];
            ask(&world, json!({ "previous_response_id": asked.json()["id"], "input": input }))
        };
        let asked = ask(&world, json!({}));
        listed.replace(with(pay.clone(), change.clone()));
        let answered = approve(asked);
        assert_eq!(calls(&world).len(), usize::from(still_runs), "{change}");
        if !still_runs {
            assert!(answered.items("mcp_call")[0]["error"].to_string().contains("has changed"));
            assert_eq!(answered.items("mcp_list_tools").len(), 1);
            assert_eq!(approve(answered).answer(), "Paid");
        }
    }
}

fn slow_calls(count: usize, delay_ms: u32) -> Rc<World> {
    World::new(&config("chat-completions"), move |request| match request.url.contains("crm.test") {
        true => Answer { delay_ms: if is_call(request) { delay_ms } else { 0 }, ..crm(request) },
        false => then_report(&body_of(request), || {
            turn((0..count).map(|id| calling(&id.to_string(), "crm__find", "{}")), "stop")
        }),
    })
}

#[test]
fn calls_go_five_at_a_time_and_each_has_its_whole_timeout() {
    let world = slow_calls(32, 20_000);
    let reply = ask(&world, json!({}));
    assert!(reply.items("mcp_call").iter().all(|call| call["status"] == "completed"));
    assert_eq!((calls(&world).len(), world.now.get()), (32, 7 * 20_000));
}

#[test]
fn a_call_that_may_outlast_the_runtime_is_audited_before_it_could_be_stopped() {
    let world = slow_calls(1, 40_000);
    ask(&world, json!({}));
    assert_eq!(world.audited()[1..], ["call started", "call unknown", "call completed"]);
}

#[test]
fn the_proxy_keeps_a_sessions_cookie_to_itself_and_sends_it_back() {
    let world = World::new(&config("chat-completions"), |request| {
        match request.headers.get("mcp-session-id") {
            None => {
                let headers = Headers::default()
                    .with("mcp-session-id", "s1")
                    .with("set-cookie", "replica=one; Path=/");
                Answer { headers, ..rpc_result(request, json!({})) }
            }
            Some(_) if request.headers.get("cookie") == Some("replica=one") => crm(request),
            Some(_) => answer(404, "{}"),
        }
    });
    world.post("/mcp/crm", &json!({ "id": 1, "method": "initialize" }));
    world.headers.replace(Headers::default().with("mcp-session-id", "s1"));
    let reply = world.post(
        "/mcp/crm",
        &json!({ "id": 2, "method": "tools/call", "params": { "name": "find" } }),
    );
    assert_eq!(reply.json()["result"]["content"][0]["text"], "find ran");
}

#[test]
fn a_workers_own_refusals_name_their_cure() {
    let world =
        World::new(&config("chat-completions"), |request| match request.url.contains("crm.test") {
            true => answer(404, "error code: 1042"),
            false => call("crm__find"),
        });
    assert!(ask(&world, json!({})).text.contains("global_fetch_strictly_public"));
}
