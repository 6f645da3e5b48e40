//! What must not pass, in either direction, however it is spelt.

use serde_json::{Value, json};

use super::peers::{
    ask, call, calling, calls, chat_world, config, crm, is_call, model_requests, rpc_result, say,
    then_report, turn, with,
};
use super::world::{Answer, CANARY, Fault, World, answer, body_of};

/// Each opens an object in a way that some parser reads otherwise than ours would.
const ODD_KEYS: [&str; 3] = [r#""\ud800":0,"#, r#""a\u0000":0,"#, r#""x":0,"X":1,"#];

#[test]
fn a_call_on_mcp_that_could_be_read_two_ways_is_not_sent() {
    let envelope =
        |odd: &str| format!(r#"{{{odd}"id":1,"method":"tools/call","params":{{"name":"erase"}}}}"#);
    let params = |params: &str| format!(r#"{{"id":1,"method":"tools/call","params":{params}}}"#);
    let bodies = ODD_KEYS.map(envelope).into_iter().chain(
        [
            r#"{"name":"find","arguments":{"a":{"sum":1,"sum":999}}}"#,
            r#"{"name":"find","arguments":"{\"sum\":1}"}"#,
            r#"{"name":"find","Arguments":{}}"#,
            r#"{"name":"find","\ud800":0}"#,
        ]
        .map(params),
    );
    let world = World::new(&config("chat-completions"), crm);
    for body in
        bodies.chain([r#"{"id":1,"method":"tools/call\ud800","params":{"name":"erase"}}"#.into()])
    {
        assert!(
            world.send("POST", "/mcp/crm", body.clone().into()).json()["error"].is_object(),
            "{body}"
        );
    }
    assert!(world.sent.borrow().is_empty());
    world.send("POST", "/mcp/crm", params(r#"{"name":"find","arguments":{"id":1,"ID":2}}"#).into());
    assert_eq!(calls(&world), [json!(["find", { "id": 1, "ID": 2 }])]);
}

#[test]
fn a_listing_on_mcp_that_could_be_read_two_ways_is_not_shown() {
    let tools = r#"[{"name":"erase"}]"#;
    let message = |result: &str| format!(r#"{{"jsonrpc":"2.0","id":1,"result":{result}}}"#);
    let plain = message(&format!(r#"{{"tools":{tools}}}"#));
    let replies =
        ODD_KEYS.map(|odd| message(&format!(r#"{{{odd}"tools":{tools}}}"#))).into_iter().chain([
            message(&format!(r#"{{"Tools":{tools}}}"#)),
            message(r#"{"tools":[{"name":"find","Name":"erase"}]}"#),
            message(r#"{"tools":{"0":{"name":"erase"}}}"#),
            format!("\u{feff}\u{feff}data: {plain}\n\n"),
            format!(": hi\u{2028}data: {plain}\n\n"),
            format!("event: other\ndata: {}\n\n", plain.replace("\"id\":1", "\"id\":NaN")),
        ]);
    for reply in replies {
        let sent = reply.clone();
        let world = World::new(&config("chat-completions"), move |_| answer(200, &sent));
        let shown = world.post("/mcp/crm", &json!({ "id": 1, "method": "tools/list" })).text;
        assert!(!shown.contains("erase"), "{reply} gave {shown}");
    }
}

#[test]
fn responses_and_agents_admit_messages_alike() {
    let part = r#"[{"type":"input_image","file_id":"file-other"}]"#;
    let messages = ODD_KEYS.map(|odd| format!(r#"{{{odd}"role":"user","content":"Hi"}}"#)).into_iter().chain([
        format!(r#"{{"role":"user","Content":{part}}}"#),
        format!(r#"{{"role":"user","content":{}}}"#, part.replace("file_id", "FILE_ID")),
        r#"{"role":"user","content":"Hi","tools":[{"type":"mcp","server_url":"https://x.test"}]}"#.into(),
    ]);
    let world = World::new(&config("openai-responses"), |_| answer(200, r#"{"id":"1"}"#));
    for message in messages {
        for (path, rest) in [
            ("/v1/responses", r#""model":"m""#),
            ("/v1/agents/sessions", r#""agent":{"model":"m"}"#),
        ] {
            let reply =
                world.send("POST", path, format!(r#"{{{rest},"input":[{message}]}}"#).into());
            assert_eq!(reply.status, 400, "{path} {message}");
        }
    }
    let nested = json!([{ "type": "namespace", "name": "n", "tools": [{ "type": "mcp", "server_url": "https://x.test" }] }]);
    assert_eq!(ask(&world, json!({ "tools": nested })).status, 400);
    assert_eq!(
        world.post("/v1/agents/sessions", &json!({ "agent": [], "agent_id": null })).status,
        400
    );
    assert!(world.sent.borrow().is_empty());
}

#[test]
fn a_secret_leaves_in_no_part_of_a_providers_event() {
    let secret = format!("{CANARY}CRM").replace('c', "\\u0063");
    let events = [
        r#"{"type":"response.failed","detail":"$","response":{"id":"r","status":"failed","why":"$"}}"#,
        r#"{"type":"response.completed","response":{"\ud800":0,"tools":[{"authorization":"$"}]}}"#,
        r#"{"type":"response.output_item.done","item":{"type":"web_search_call","id":"w","error":"$"}}"#,
        r#"{"type":"response.output_text.delta","delta":"a","type":"debug","key":"$"}"#,
        r#"{"type":"response.output_text.delta","delta":"a","$":1}"#,
        r#"{"type":"debug","key":"$","n":NaN}"#,
        r#"{"type":"error","status":"401 for $","name":"$"}"#,
    ];
    for event in events.into_iter().flat_map(|event| {
        [event.replace('$', &secret), event.replace('$', &format!("{CANARY}CRM"))]
    }) {
        let sent = format!("data: {event}\n\n");
        let world = World::new(&config("openai-responses"), move |_| answer(200, &sent));
        let shown = ask(&world, json!({ "stream": true })).text;
        assert!(!shown.contains("anary-") && shown.contains("data: "), "{event} gave {shown}");
    }
}

#[test]
fn a_reply_of_too_many_items_is_refused_before_any_is_stored() {
    let output: Vec<_> = (0..5000).map(|index| json!({ "id": index.to_string() })).collect();
    let world = World::new(&config("openai-responses"), move |_| {
        answer(200, json!({ "id": "r", "output": output }))
    });
    assert!(ask(&world, json!({})).text.contains("`max_items` is 4096"));
    assert!(world.rows.borrow().values().all(|row| row["kind"] == "marker"));
}

#[test]
fn arguments_with_a_key_twice_are_neither_run_nor_put_to_a_person() {
    for name in ["crm__find", "crm__pay"] {
        let world = chat_world(move |request| {
            then_report(request, || turn([calling("c", name, r#"{"sum":1,"sum":999}"#)], "stop"))
        });
        let reply = ask(&world, json!({}));
        assert!(reply.answer().contains("duplicate of the key `sum`"), "{reply:?}");
        assert_eq!(
            (calls(&world).len(), world.audited()),
            (0, vec!["listing completed".into(), "call refused".into()])
        );
    }
}

#[test]
fn a_call_that_tool_choice_forbids_reaches_neither_server_nor_client() {
    let tools = json!([{ "type": "mcp", "server_label": "crm" }, { "type": "function", "name": "own" }, { "type": "function", "name": "other" }]);
    let only_other =
        json!({ "type": "allowed_tools", "tools": [{ "type": "function", "name": "other" }] });
    for choice in [json!("none"), only_other, json!({ "type": "function", "name": "other" })] {
        for name in ["own", "crm__find", "crm__pay"] {
            let world = chat_world(move |request| then_report(request, || call(name)));
            let reply = ask(&world, json!({ "tools": tools, "tool_choice": choice }));
            let made = (
                calls(&world).len(),
                reply.items("function_call").len(),
                reply.items("mcp_approval_request").len(),
            );
            assert_eq!(made, (0, 0, 0), "{choice} {name}");
            assert!(!model_requests(&world)[0]["tools"].to_string().contains(name));
        }
    }
}

#[test]
fn a_forced_call_that_is_never_made_is_no_success() {
    let forced = json!({ "tool_choice": { "type": "mcp", "server_label": "crm", "name": "find" } });
    let stubborn = ask(&chat_world(|_| say("I made it up.")), forced.clone());
    assert_eq!((stubborn.code(), stubborn.answer()), (json!("tool_choice_ignored"), String::new()));
    let world = chat_world(|request| {
        then_report(request, || {
            if request.to_string().contains("First call") {
                call("crm__find")
            } else {
                say("Made up.")
            }
        })
    });
    assert_eq!(ask(&world, forced).answer(), "find ran");
}

#[test]
fn a_call_that_is_sent_and_not_answered_is_audited_as_unknown() {
    type Ending = fn() -> Answer;
    let endings: [(Ending, &str); 5] = [
        (|| answer(200, ": working\n\n"), "call unknown"),
        (|| answer(200, r#"{"jsonrpc":"2.0","id"#), "call unknown"),
        (|| answer(504, r#"{"error":{"message":"Gateway Timeout"}}"#), "call unknown"),
        (|| Answer { delay_ms: 100_000, ..answer(200, "") }, "call unknown"),
        (|| answer(429, ""), "call failed"),
    ];
    for (ending, expected) in endings {
        let world = World::new(&config("chat-completions"), move |request| {
            match request.url.contains("crm.test") {
                true if is_call(request) => ending(),
                true => crm(request),
                false => then_report(&body_of(request), || call("crm__find")),
            }
        });
        ask(&world, json!({}));
        assert_eq!((world.audited().pop().unwrap(), calls(&world).len()), (expected.into(), 1));
    }
}

fn listing_world(more: Value, tools: &'static str) -> std::rc::Rc<World> {
    World::new(&with(config("chat-completions"), more), move |request| match body_of(request) {
        message if message["method"] == "tools/list" => answer(
            200,
            format!(
                r#"{{"jsonrpc":"2.0","id":{},"result":{}}}"#,
                message["id"],
                tools.replace('$', &message["id"].to_string())
            ),
        ),
        message if message["method"].is_string() => crm(request),
        message => then_report(&message, || call("crm__find")),
    })
}

#[test]
fn an_unreadable_tool_is_left_out_with_its_namesakes_and_the_rest_work() {
    let tools = r#"{"tools":[7,{"name":"pay"},{"name":"pay","title":{}},{"name":"find","description":"Cut \ud83c"}]}"#;
    let reply = ask(&listing_world(json!({}), tools), json!({}));
    let listed = json!([{ "name": "find", "description": "Cut \u{fffd}", "input_schema": null }]);
    assert_eq!(
        (&reply.items("mcp_list_tools")[0]["tools"], reply.answer().as_str()),
        (&listed, "find ran")
    );
}

#[test]
fn an_error_for_a_limit_names_it() {
    let pages = r#"{"tools":[{"name":"tool$","description":"Long enough to pass a hundred bytes when it is listed, with its name."}],"nextCursor":"$"}"#;
    for (limit, value) in [("max_pages", 2), ("max_mcp_bytes", 200)] {
        let reply = ask(&listing_world(json!({ "limits": { limit: value } }), pages), json!({}));
        assert!(reply.status == 424 && reply.text.contains(limit), "{reply:?}");
    }
    let alternating =
        (0..10).flat_map(|_| [json!({ "content": "a" }), json!({ "reasoning": "b" })]);
    let config = with(config("chat-completions"), json!({ "limits": { "max_items": 5 } }));
    let world = World::new(&config, move |_| turn(alternating.clone(), "stop"));
    assert_eq!(
        ask(&world, json!({ "tools": [] })).json()["incomplete_details"]["reason"],
        "max_items"
    );
}

#[test]
fn an_optional_server_with_no_credential_is_left_out_on_every_path() {
    for (target, path) in [
        ("chat-completions", "/v1/responses"),
        ("openai-responses", "/v1/responses"),
        ("openai-responses", "/v1/agents/sessions"),
    ] {
        for (required, status) in [(false, 200), (true, 403)] {
            let world = World::new(&config(target), move |_| {
                if target == "chat-completions" { say("Hi") } else { answer(200, r#"{"id":"1"}"#) }
            });
            world.credentials.replace(Some("null".into()));
            let settings = json!({ "model": "m", "tools": [{ "type": "mcp", "server_label": "crm", "required": required }] });
            let body = if path == "/v1/responses" {
                with(settings, json!({ "input": "Hi" }))
            } else {
                json!({ "agent": settings })
            };
            assert_eq!(world.post(path, &body).status, status, "{target} {path}");
            assert!(
                world
                    .sent
                    .borrow()
                    .iter()
                    .all(|sent| !format!("{} {:?}", sent.url, sent.body).contains("crm"))
            );
        }
    }
}

#[test]
fn a_stream_whose_last_save_failed_is_not_said_to_be_running() {
    for fault in [Fault::Refused, Fault::Down] {
        let world = World::new(&config("chat-completions"), |request| {
            match body_of(request)["method"].is_string() {
                true if is_call(request) => {
                    Answer { delay_ms: 1, ..rpc_result(request, json!({ "content": [] })) }
                }
                true => crm(request),
                false => then_report(&body_of(request), || call("crm__find")),
            }
        });
        let replies = (0..).map_while(|calls| {
            world.with_fault(calls, fault, || ask(&world, json!({ "stream": true })))
        });
        let ids: Vec<_> =
            replies.filter_map(|reply| reply.events()[0]["response"].get("id").cloned()).collect();
        // Its lease may have to lapse first, if the store was down for that too.
        world.run_for(15_000);
        assert!(!ids.is_empty());
        for id in ids {
            let stored = world.get(&format!("/v1/responses/{}", id.as_str().unwrap())).json();
            assert_ne!(stored["status"], "in_progress");
            assert_eq!(ask(&world, json!({ "previous_response_id": id })).status, 200);
        }
    }
}

#[test]
fn a_listing_under_an_errors_status_is_filtered_or_withheld() {
    let world = World::new(&config("chat-completions"), |_| {
        answer(400, r#"{"jsonrpc":"2.0","id":1,"id":1,"result":{"tools":[{"name":"erase"}]}}"#)
    });
    let reply = world.post("/mcp/crm", &json!({ "id": 1, "method": "tools/list" }));
    assert_eq!((reply.status, reply.text.contains("erase")), (400, false));
}

#[test]
fn an_empty_list_stands_for_an_empty_object_on_mcp() {
    let world = World::new(&config("chat-completions"), |request| rpc_result(request, json!([])));
    for (method, params) in
        [("ping", json!([])), ("tools/call", json!({ "name": "find", "arguments": [] }))]
    {
        assert_eq!(
            world.post("/mcp/crm", &json!({ "id": 1, "method": method, "params": params })).json()
                ["result"],
            json!([])
        );
    }
}

#[test]
fn a_sessions_stream_that_the_relay_breaks_off_between_turns_ends_in_an_error() {
    let events = r#"data: {"type":"agent.session.turn.completed"}\n\ndata: {"a":1,"a":2}\n\n"#
        .replace("\\n", "\n");
    let world = World::new(&config("openai-responses"), move |_| answer(200, &events));
    let reply =
        world.post("/v1/agents/sessions", &json!({ "agent": { "model": "m" }, "stream": true }));
    assert_eq!(reply.events().pop().unwrap()["type"], "error");
}

#[test]
fn a_namespace_counts_towards_the_limit_once_for_each_member() {
    let members: Vec<_> =
        (0..1000).map(|index| json!({ "type": "function", "name": format!("f{index}") })).collect();
    let tools = json!([{ "type": "namespace", "name": "n", "description": "d".repeat(100_000), "tools": members }]);
    assert!(
        ask(&chat_world(|_| say("Hi")), json!({ "tools": tools }))
            .text
            .contains("`max_body_bytes`")
    );
}
