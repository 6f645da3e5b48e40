//! A connection in use: refreshing, stepping up, and keeping its tokens secret.

use mcpwire::relay::Platform;
use serde_json::{Value, json};

use super::issuer::{HOUR_MS, OWN, Scene, config, key};
use super::peers::{ask, decision, request, with};
use super::world::{CANARY, FAULTS, Fault, Reply};

fn connected() -> Scene {
    Scene::connected(&config(json!({})))
}

fn call_on_mcp(scene: &Scene) -> Reply {
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "find" } });
    scene.world.post("/mcp/crm", &call)
}

fn approval_of_payment(scene: &Scene) -> Value {
    let asked = ask(&scene.world, json!({ "input": "crm__pay" }));
    json!({ "previous_response_id": asked.json()["id"], "input": [decision(&asked.items("mcp_approval_request")[0]["id"], true)] })
}

fn burst(scene: &Scene) -> Vec<u16> {
    let body = request(json!({ "input": "crm__find" })).to_string();
    scene
        .world
        .send_together(20, "POST", "/v1/responses", body.as_bytes())
        .iter()
        .map(|reply| reply.status)
        .collect()
}

#[test]
fn twenty_requests_at_once_refresh_once_whether_the_token_expired_or_was_refused() {
    let scene = connected();
    scene.world.run_for(HOUR_MS);
    assert_eq!((burst(&scene), scene.issuer.borrow().refreshes()), (vec![200; 20], 1));
    scene.issuer.borrow_mut().access.clear();
    assert_eq!((burst(&scene), scene.issuer.borrow().refreshes()), (vec![200; 20], 2));
    assert_eq!(scene.issuer.borrow().ran.len(), 40);
}

#[test]
fn an_outage_of_the_issuer_is_tried_once_and_costs_no_login() {
    for outage in [
        (503, json!({ "error": "invalid_grant" })),
        (400, json!({ "error": "temporarily_unavailable" })),
        (429, json!("a page")),
    ] {
        let scene = connected();
        scene.issuer.borrow_mut().outage = Some(outage);
        scene.world.run_for(HOUR_MS - 20_000);
        assert_eq!(call_on_mcp(&scene).status, 200, "it has not expired yet");
        scene.world.run_for(20_000);
        scene.issuer.borrow_mut().grants.clear();
        assert_eq!((burst(&scene), scene.issuer.borrow().refreshes()), (vec![502; 20], 1));
        scene.issuer.borrow_mut().outage = None;
        assert_eq!(scene.find().status, 200);
    }
}

#[test]
fn no_fault_at_any_step_of_a_refresh_uses_a_token_twice_or_blocks_for_ever() {
    for fault in FAULTS.into_iter().chain([Fault::Killed]) {
        for calls_before in 0..4 {
            let scene = connected();
            scene.world.run_for(HOUR_MS);
            scene.world.with_fault(calls_before, fault, || call_on_mcp(&scene));
            // Only a rotated token that the store never takes is lost.
            let is_lost = fault == Fault::Down && calls_before == 2;
            assert_eq!(
                scene.find().status,
                if is_lost { 403 } else { 200 },
                "{fault:?} at {calls_before}"
            );
        }
    }
}

#[test]
fn a_token_that_still_works_waits_for_no_dead_host_and_no_slow_issuer() {
    for has_died in [true, false] {
        let scene = connected();
        scene.world.run_for(HOUR_MS - 25_000);
        scene.issuer.borrow_mut().slowness_ms = 20_000;
        if has_died {
            // Its second store call takes the lock.
            scene.world.with_fault(1, Fault::Killed, || call_on_mcp(&scene));
        }
        let body = request(json!({ "input": "crm__find" })).to_string();
        let replies = [(); 3].map(|()| scene.world.start("POST", "/v1/responses", body.as_bytes()));
        scene.world.run_for(2500);
        assert_eq!(replies.map(|reply| reply.borrow().status), [200; 3], "{has_died}");
        assert_eq!(scene.issuer.borrow().ran.len(), 3);
        scene.world.run_for(60_000);
        assert_eq!((scene.find().status, scene.issuer.borrow().refreshes()), (200, 1));
    }
}

#[test]
fn an_approved_call_that_gets_a_401_is_sent_again_once() {
    let scene = connected();
    let approving = approval_of_payment(&scene);
    scene.issuer.borrow_mut().access.clear();
    assert_eq!(ask(&scene.world, approving.clone()).items("mcp_call")[0]["status"], "completed");
    assert_eq!(
        (ask(&scene.world, approving).code(), scene.issuer.borrow().ran.len()),
        (json!("approval_spent"), 1)
    );
}

#[test]
fn an_approval_stays_open_while_its_user_connects_again() {
    for (has_expired, is_optional) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut config =
            with(config(json!({})), json!({ "limits": { "approval_ttl_seconds": 9000 } }));
        config["servers"][0]["required"] = (!is_optional).into();
        let scene = Scene::connected(&config);
        scene.world.run_for(HOUR_MS / 2);
        let approving = approval_of_payment(&scene);
        scene.issuer.borrow_mut().revoke_all();
        scene.world.run_for(if has_expired { HOUR_MS / 2 } else { 0 });
        let refused = ask(&scene.world, approving.clone());
        assert_eq!(
            (
                refused.status,
                refused.code(),
                &refused.json()["error"]["server_label"],
                scene.status()
            ),
            (403, json!("connection_required"), &json!("crm"), json!("not_connected"))
        );
        scene.connect();
        assert_eq!(
            (ask(&scene.world, approving).code(), scene.issuer.borrow().ran.len()),
            (Value::Null, 1)
        );
    }
}

#[test]
fn a_server_that_refuses_every_token_gets_one_refresh_at_a_time_and_can_recover() {
    let scene = connected();
    scene.issuer.borrow_mut().refuses_every_token = true;
    assert_eq!(
        (scene.find().code(), scene.issuer.borrow().refreshes()),
        (json!("connection_required"), 1)
    );
    assert_eq!((scene.find().status, scene.issuer.borrow().refreshes()), (403, 1));
    assert_eq!(scene.status(), "connected", "it may be used again, so it can be disconnected");
    scene.issuer.borrow_mut().refuses_every_token = false;
    scene.world.run_for(30_000);
    assert_eq!((scene.find().status, scene.status()), (200, json!("connected")));
}

#[test]
fn the_next_login_asks_for_the_scopes_that_were_lacking_too() {
    let scene = connected();
    for (needed, granted) in
        [("write", json!(["read", "write"])), ("admin", json!(["read", "write", "admin"]))]
    {
        scene.issuer.borrow_mut().scope_of_calls = Some(needed);
        let failed = ask(&scene.world, json!({ "input": "crm__find", "stream": true }));
        assert_eq!(
            (&failed.json()["status"], failed.code()),
            (&json!("failed"), json!("connection_required"))
        );
        assert_eq!((call_on_mcp(&scene).status, scene.status()), (403, json!("connected")));
        assert_eq!((scene.connect()["scopes"].take(), scene.find().code()), (granted, Value::Null));
    }
    assert_eq!(scene.issuer.borrow().refreshes(), 0);
    assert!(!scene.world.audited().contains(&"call unknown".into()));
}

#[test]
fn an_optional_server_is_skipped_and_its_listing_says_why() {
    let mut config = config(json!({}));
    config["servers"][0]["required"] = false.into();
    let reply = ask(&Scene::new(&config).world, json!({}));
    assert_eq!(reply.answer(), "HI");
    assert!(
        reply.items("mcp_list_tools")[0]["error"]
            .as_str()
            .unwrap()
            .ends_with("(connection_required)")
    );
}

#[test]
fn a_provider_gets_a_token_that_is_fresh_and_works_and_never_the_refresh_token() {
    let mut config = config(json!({}));
    config["upstream"]["target"] = "openai-responses".into();
    let scene = Scene::connected(&config);
    let sent = || {
        assert!(!scene.find().text.contains(CANARY));
        let sent = scene.world.sent_to("/responses").pop().unwrap();
        assert!(!sent.to_string().contains("refresh") && !sent.to_string().contains("oauth"));
        sent["tools"][0]["authorization"].as_str().unwrap().replace(CANARY, "")
    };
    assert_eq!(sent(), "access-1");
    scene.world.run_for(HOUR_MS - 300_000);
    assert_eq!(sent(), "access-2");
    scene.issuer.borrow_mut().access.clear();
    assert_eq!(sent(), "access-3");
    scene.issuer.borrow_mut().revoke_all();
    assert_eq!(scene.find().code(), "connection_required");
}

#[test]
fn a_token_is_not_sent_to_another_url() {
    let scene = connected();
    let callback = scene.consent();
    let mut config = config(json!({}));
    config["servers"][0]["server_url"] = "https://crm.test/moved/mcp".into();
    let moved = scene.redeployed(&config);
    assert_eq!(
        (moved.find().code(), moved.finish(&callback).status),
        (json!("connection_required"), 400)
    );
    assert_eq!((moved.status(), moved.dialled().len()), (json!("not_connected"), 0));
}

#[test]
fn a_wrong_key_opens_nothing_and_harms_nothing_and_a_rotated_one_takes_over() {
    let under = |scene: &Scene, keys: Value| {
        scene.redeployed(&with(config(json!({})), json!({ "encryption_key": keys })))
    };
    let wrong = under(&connected(), json!(key(2)));
    assert!(wrong.find().text.contains("`encryption_key`") && wrong.dialled().is_empty());
    let rotating = under(&wrong, json!([key(2), key(1)]));
    assert_eq!(rotating.find().status, 200);
    assert_eq!(under(&rotating, json!(key(2))).find().status, 200);
    assert_eq!(under(&rotating, json!({ "env": "SHORT" })).find().code(), "relay_misconfigured");
}

#[test]
fn a_row_that_is_copied_to_another_user_does_not_open() {
    let scene = connected();
    let own_rows = || -> Vec<String> { scene.world.rows.borrow().keys().cloned().collect() };
    let before = own_rows();
    scene.world.log_in("bob");
    scene.connect();
    let bobs = own_rows().into_iter().find(|key| !before.contains(key)).unwrap();
    for other in before {
        let value = scene.world.rows.borrow()[&other]["value"].clone();
        scene.world.rows.borrow_mut().get_mut(&bobs).unwrap()["value"] = value;
        assert_eq!(scene.find().code(), "connection_required");
    }
}

#[test]
fn no_token_is_in_a_reply_the_audit_or_a_row() {
    let scene = connected();
    scene.world.run_for(HOUR_MS);
    let mut replies = vec![
        scene.find(),
        call_on_mcp(&scene),
        scene.begin(),
        scene.world.get("/v1/connections"),
        scene.world.get("/v1/relay"),
    ];
    scene.issuer.borrow_mut().revoke_all();
    replies.push(scene.find());
    assert!(
        !format!("{replies:?}{:?}{:?}", scene.world.audit, scene.world.sent_to("/completions"))
            .contains(CANARY)
    );
    assert!(!scene.world.keeps(CANARY) && !scene.world.keeps("auth.test"));
}

#[test]
fn the_credentials_hook_comes_first() {
    let scene = connected();
    scene.issuer.borrow_mut().access.insert("from-the-hook".into(), "read".into());
    scene.world.credentials.replace(Some(r#"{"authorization":"from-the-hook"}"#.into()));
    scene.find();
    scene.world.credentials.replace(Some("null".into()));
    assert_eq!(
        (scene.find().code(), &scene.issuer.borrow().ran[..]),
        (json!("no_credentials"), &["from-the-hook".to_owned()][..])
    );
}

#[test]
fn a_disconnection_during_a_refresh_stands_and_an_erasure_of_responses_loses_no_token() {
    for (target, status, live) in
        [(OWN, "not_connected", 0), ("/v1/responses?all=true", "connected", 1)]
    {
        let scene = connected();
        scene.world.run_for(HOUR_MS);
        scene.world.start("POST", "/v1/responses", request(json!({})).to_string().as_bytes());
        scene.world.run_for(100);
        scene.world.send("DELETE", target, Vec::new());
        assert_eq!((scene.status(), scene.issuer.borrow().refresh.len()), (json!(status), live));
        assert_eq!(scene.find().status == 200, live == 1);
    }
}

#[test]
fn forgetting_a_user_revokes_and_erases_their_connection() {
    let scene = connected();
    let forgetting = scene
        .world
        .delegate("", json!({ "action": "forget", "client": "web", "user": "ann" }).to_string());
    scene
        .world
        .finish_anyway(Box::pin(async { assert_eq!(forgetting.await.unwrap().status, 200) }));
    scene.world.run_for(u64::MAX);
    assert_eq!((scene.status(), scene.issuer.borrow().refresh.len()), (json!("not_connected"), 0));
}

#[test]
fn the_apps_own_token_is_fetched_once_for_all_users_and_never_stepped_up() {
    let own = json!({ "redirect_uri": null, "grant": "client_credentials", "client_id": "app", "client_secret": { "env": "SECRET" } });
    let scene = Scene::new(&config(own));
    assert_eq!(burst(&scene), [200; 20]);
    scene.world.identity.take();
    assert_eq!((call_on_mcp(&scene).status, scene.issuer.borrow().grants.len()), (200, 1));
    scene.issuer.borrow_mut().access.clear();
    assert_eq!((call_on_mcp(&scene).status, scene.begin().status), (200, 400));
    scene.issuer.borrow_mut().scope_of_calls = Some("write");
    assert_eq!(call_on_mcp(&scene).code(), "mcp_server_failed");
    assert_eq!(scene.issuer.borrow().grants, ["client_credentials"; 2]);
}

#[test]
fn a_wrong_secret_in_the_config_ends_no_users_connection() {
    let scene = Scene::connected(&config(
        json!({ "client_id": "app", "client_secret": { "env": "SECRET" } }),
    ));
    scene.world.run_for(HOUR_MS);
    scene.issuer.borrow_mut().outage =
        Some((401, json!({ "error": "invalid_client", "error_description": "canary-SECRET" })));
    let failed = scene.find();
    assert!(
        failed.status == 502
            && failed.text.contains("invalid_client")
            && !failed.text.contains(CANARY)
    );
    scene.issuer.borrow_mut().outage = None;
    assert_eq!(scene.find().status, 200);
}

#[test]
fn a_doubtful_refusal_of_a_refresh_offers_a_login_and_keeps_the_refresh_token() {
    for refusal in [
        (403, json!({ "error": "Forbidden" })),
        (200, json!({ "error": "ratelimited" })),
        (400, json!({ "status": "BAD_REFRESH_TOKEN" })),
        (401, json!("")),
    ] {
        let scene = connected();
        scene.issuer.borrow_mut().outage = Some(refusal);
        scene.world.run_for(HOUR_MS - 20_000);
        assert_eq!(call_on_mcp(&scene).status, 200, "it has not expired yet");
        scene.world.run_for(20_000);
        assert_eq!(scene.find().code(), "connection_required");
        scene.issuer.borrow_mut().outage = None;
        scene.world.run_for(30_000);
        assert_eq!(scene.find().status, 200);
    }
}

#[test]
fn a_scope_that_was_asked_for_and_not_granted_asks_for_no_further_login() {
    let scene = connected();
    scene.issuer.borrow_mut().scope_of_calls = Some("write");
    assert_eq!(scene.find().code(), "connection_required");
    scene.connect();
    scene.issuer.borrow_mut().access.values_mut().for_each(|scope| *scope = "read".into());
    let reply = scene.find();
    assert_eq!(
        (reply.code(), &reply.items("mcp_call")[0]["status"]),
        (Value::Null, &json!("failed"))
    );
}

#[test]
fn an_optional_server_that_lacks_a_scope_says_so_in_the_call() {
    let mut config = config(json!({}));
    config["servers"][0]["required"] = false.into();
    let scene = Scene::connected(&config);
    scene.issuer.borrow_mut().scope_of_calls = Some("write");
    let error = scene.find().items("mcp_call")[0]["error"].take();
    assert!(error["message"].as_str().unwrap().ends_with("(connection_required)"), "{error}");
}

#[test]
fn disconnecting_ends_every_login_whether_replaced_or_under_way() {
    let scene = connected();
    scene.connect();
    let callback = scene.consent();
    assert_eq!(scene.world.send("DELETE", OWN, Vec::new()).json()["revoked"], true);
    assert_eq!(scene.finish(&callback).code(), "invalid_callback");
    assert_eq!((scene.issuer.borrow().refresh.len(), scene.status()), (0, json!("not_connected")));
    assert_eq!(scene.connect()["status"], "connected");
}

#[test]
fn the_app_renews_with_the_scopes_that_it_first_asked_for() {
    let app = json!({ "grant": "client_credentials", "client_id": "app", "client_secret": "s3cret", "redirect_uri": null });
    let scene = Scene::new(&config(app));
    assert_eq!(scene.find().status, 200);
    scene.issuer.borrow_mut().resource = json!({ "scopes_supported": ["read", "admin"] });
    scene.world.run_for(HOUR_MS);
    assert_eq!(scene.find().status, 200);
    assert_eq!(scene.issuer.borrow().access.values().collect::<Vec<_>>(), ["read", "read"]);
}
