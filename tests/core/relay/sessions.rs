//! MCP servers that keep state, change their tools or hang.

use std::cell::Cell;
use std::rc::Rc;

use mcpwire::http::{Headers, Request};
use serde_json::{Value, json};

use super::peers::{
    ask, call, calls, config, crm, decision, is_call, messages, model_requests, request, results,
    rpc_result, say, user, with,
};
use super::stored_responses::{delete, id_of, path};
use super::world::{Answer, World, answer, body_of};

/// A 2025 server. Each call's result is how many its session has had, and the session's id.
pub fn stateful() -> impl FnMut(&Request) -> Answer {
    let mut counts: Vec<u32> = Vec::new();
    move |request| {
        let id = request.headers.get("mcp-session-id").unwrap_or_default();
        let place =
            id.strip_prefix("session-0123456789-").map(|place| place.parse::<usize>().unwrap());
        match (body_of(request)["method"].as_str(), place) {
            (Some("initialize"), _) => {
                let headers = Headers::default()
                    .with("mcp-session-id", format!("session-0123456789-{}", counts.len()));
                counts.push(0);
                let result =
                    json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } });
                Answer { headers, ..rpc_result(request, result) }
            }
            (_, None) => answer(400, "No session"),
            (Some("tools/call"), Some(place)) => {
                counts[place] += 1;
                let text = format!("call {} of {id}", counts[place]);
                rpc_result(request, json!({ "content": [{ "type": "text", "text": text }] }))
            }
            (Some("tools/list"), _) => crm(request),
            _ => answer(202, ""),
        }
    }
}

/// The model calls the tool that the user names, and repeats its result.
fn obey(request: &Value) -> Answer {
    let last = messages(request).last().unwrap();
    let said = last["content"].as_str().unwrap();
    if last["role"] == "user" && said.starts_with("crm__") { call(said) } else { say(said) }
}

fn world_of(config: &Value, mut server: impl FnMut(&Request) -> Answer + 'static) -> Rc<World> {
    let world = World::new(config, move |request| {
        if request.url.contains("crm.test") { server(request) } else { obey(&body_of(request)) }
    });
    world.log_in("ann");
    world
}

fn closed(world: &World) -> Vec<String> {
    let sent = world.sent.borrow();
    let closings = sent.iter().filter(|request| request.method == "DELETE");
    closings.map(|request| request.headers.get("mcp-session-id").unwrap().into()).collect()
}

fn listings(world: &World) -> usize {
    world.sent_to("/mcp").iter().filter(|sent| sent["method"] == "tools/list").count()
}

#[test]
fn a_conversation_keeps_its_session_across_turns_approvals_and_hosts() {
    for stream in [false, true] {
        let world = world_of(&config("chat-completions"), stateful());
        let mut previous = Value::Null;
        let mut go_on = |input: Value| {
            let reply = ask(
                &world,
                json!({ "input": input, "previous_response_id": previous, "stream": stream }),
            );
            previous = id_of(&reply).into();
            assert!(!reply.text.contains("session-"), "{}", reply.text);
            reply
        };
        assert!(go_on("crm__find".into()).answer().starts_with("call 1 "));
        go_on("Thanks".into());
        world.run_for(3_000_000);
        let asked = go_on("crm__pay".into()).items("mcp_approval_request");
        assert!(go_on(json!([decision(&asked[0]["id"], true)])).answer().starts_with("call 2 "));
        assert!(ask(&world, json!({ "input": "crm__find" })).answer().starts_with("call 1 "));
        assert!(
            closed(&world).is_empty()
                && !json!(*world.audit.borrow()).to_string().contains("session-")
        );
    }
}

#[test]
fn a_client_that_keeps_the_history_keeps_the_session_and_nobody_else_gets_it() {
    let world = world_of(&config("chat-completions"), stateful());
    let first = ask(&world, json!({ "input": "crm__find", "store": false }));
    let input =
        [vec![user("crm__find")], first.items("mcp_call"), vec![user("crm__find")]].concat();
    let go_on = || ask(&world, json!({ "input": input, "store": false })).answer()[..6].to_owned();
    assert_eq!(go_on(), "call 2");
    world.credentials.replace(Some(json!({ "authorization": "of-another-tenant" }).to_string()));
    assert_eq!(go_on(), "call 1");
    world.credentials.take();
    world.log_in("bob");
    assert_eq!(go_on(), "call 1");
}

#[test]
fn a_session_is_closed_when_it_had_no_call_or_its_conversation_is_erased() {
    let world = world_of(&config("chat-completions"), stateful());
    ask(&world, json!({}));
    let [first, _] = [(); 2].map(|()| ask(&world, json!({ "input": "crm__find" })));
    assert_eq!(closed(&world), ["session-0123456789-0"]);
    delete(&world, &path(&id_of(&first)));
    assert_eq!(closed(&world)[1..], ["session-0123456789-1"]);
    delete(&world, "/v1/responses?all=true");
    assert_eq!(closed(&world)[2..], ["session-0123456789-2"]);
    assert!(!world.keeps("session-"));
}

#[test]
fn a_listing_is_shared_only_if_its_server_calls_it_public() {
    for (scope, expected) in [("private", 2), ("public", 1)] {
        let world =
            world_of(&config("chat-completions"), move |request| match body_of(request)["method"]
                .as_str()
            {
                Some("tools/list") => rpc_result(
                    request,
                    json!({ "cacheScope": scope, "tools": [{ "name": "find" }] }),
                ),
                _ => crm(request),
            });
        for user in ["ann", "ann", "bob"] {
            world.log_in(user);
            assert_eq!(ask(&world, json!({ "store": false })).items("mcp_list_tools").len(), 1);
        }
        assert_eq!((listings(&world), world.rows.borrow().len()), (expected, 0));
    }
}

#[test]
fn tools_that_a_call_adds_are_offered_in_the_same_response() {
    let has_more = Cell::new(false);
    let world = world_of(&config("chat-completions"), move |request| {
        let body = body_of(request);
        if is_call(request) {
            has_more.set(true);
            let notice = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
            let result = json!({ "jsonrpc": "2.0", "id": body["id"], "result": { "content": [] } });
            answer(200, format!("data: {notice}\n\ndata: {result}\n\n"))
        } else if body["method"] == "tools/list" && !has_more.get() {
            rpc_result(request, json!({ "tools": [{ "name": "find" }] }))
        } else {
            crm(request)
        }
    });
    let reply = ask(&world, json!({ "input": "crm__find" }));
    let offered =
        model_requests(&world).into_iter().map(|sent| sent["tools"].as_array().unwrap().len());
    assert_eq!((offered.collect::<Vec<_>>(), reply.items("mcp_list_tools").len()), (vec![1, 2], 2));
}

#[test]
fn a_call_that_is_turned_away_for_its_headers_is_decided_and_sent_again_once() {
    for (refusals, new_name, sent, has_run) in
        [(1, "find", 2, true), (9, "find", 2, false), (1, "other", 1, false)]
    {
        let seen = Cell::new(0);
        let world = world_of(&config("chat-completions"), move |request| {
            let body = body_of(request);
            seen.update(|count| count + u32::from(is_call(request)));
            if is_call(request) && seen.get() <= refusals {
                let error = json!({ "code": -32020, "message": "Header mismatch" });
                answer(400, json!({ "jsonrpc": "2.0", "id": body["id"], "error": error }))
            } else if body["method"] == "tools/list" && seen.get() > 0 {
                rpc_result(request, json!({ "tools": [{ "name": new_name }] }))
            } else {
                crm(request)
            }
        });
        ask(&world, json!({ "input": "crm__find" }));
        let told = results(model_requests(&world).last().unwrap()).concat();
        assert_eq!((calls(&world).len(), told == "find ran"), (sent, has_run), "{told}");
    }
}

#[test]
fn an_optional_server_that_hangs_stalls_one_turn_and_comes_back_by_itself() {
    let mut config = config("chat-completions");
    config["servers"][0] = with(config["servers"][0].take(), json!({ "required": false }));
    let world = world_of(&config, {
        let tries = Cell::new(0);
        move |request| {
            tries.update(|count| count + 1);
            Answer { delay_ms: if tries.get() <= 2 { 900_000 } else { 0 }, ..crm(request) }
        }
    });
    let answers_at_once = || {
        let reply = world.at_once("POST", "/v1/responses", &request(json!({})));
        world.run_for(130_000);
        (reply.status == 200).then(|| reply.items("mcp_list_tools")[0]["error"].is_null())
    };
    assert_eq!([(); 3].map(|()| answers_at_once()), [None, Some(false), Some(true)]);
}

#[test]
fn no_call_is_sent_in_a_new_session_after_an_erasure_has_returned() {
    let (mut server, is_lost) = (stateful(), Cell::new(false));
    let world = world_of(&config("chat-completions"), move |request| {
        if is_call(request) && !is_lost.replace(true) {
            return answer(404, "Session not found");
        }
        Answer { delay_ms: if is_lost.get() { 1000 } else { 0 }, ..server(request) }
    });
    let body = request(json!({ "input": "crm__find" }));
    world.at_once("POST", "/v1/responses", &body);
    assert_eq!(delete(&world, "/v1/responses?all=true").status, 200);
    world.run_for(u64::MAX);
    assert_eq!(
        (
            calls(&world).len(),
            world.sent_to("/mcp").iter().filter(|sent| sent["method"] == "initialize").count()
        ),
        (1, 2)
    );
}
