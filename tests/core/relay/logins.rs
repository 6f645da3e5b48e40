//! Connecting an account: who may finish a login, and where discovery may lead.

use serde_json::{Value, json};

use super::issuer::{HOUR_MS, OWN, PAGE, Scene, config, key, query_of};
use super::peers::with;
use super::world::{CANARY, Reply};

fn usual() -> Scene {
    Scene::new(&config(json!({})))
}

fn asked(reply: &Reply, key: &str) -> String {
    query_of(reply.json()["authorization_url"].as_str().unwrap()).remove(key).unwrap_or_default()
}

#[test]
fn a_user_connects_their_own_account_and_disconnects_it() {
    let scene = usual();
    let refused = scene.find();
    assert_eq!(
        (
            refused.status,
            refused.code(),
            &refused.json()["error"]["server_label"],
            scene.dialled().len()
        ),
        (403, json!("connection_required"), &json!("crm"), 0)
    );
    assert_eq!(
        scene.connect(),
        json!({ "server_label": "crm", "status": "connected", "scopes": ["read"] })
    );
    assert_eq!(
        (scene.status(), scene.find().answer()),
        (json!("connected"), "RAN WITH [REDACTED]".into())
    );

    scene.world.log_in("bob");
    assert_eq!((scene.status(), scene.find().status), (json!("not_connected"), 403));
    assert_eq!(scene.world.send("DELETE", OWN, Vec::new()).json()["revoked"], false);
    scene.world.log_in("ann");
    assert_eq!(scene.world.send("DELETE", OWN, Vec::new()).json()["revoked"], true);
    assert_eq!(scene.find().status, 403);
    assert!(scene.issuer.borrow().access.is_empty() && scene.issuer.borrow().refresh.is_empty());
}

#[test]
fn only_its_own_user_finishes_a_login_once_and_within_ten_minutes() {
    let scene = usual();
    let (callback, late) = (scene.consent(), scene.consent());
    scene.world.log_in("bob");
    assert_eq!(
        (scene.finish(&callback).code(), scene.status()),
        (json!("invalid_callback"), json!("not_connected"))
    );
    scene.world.log_in("ann");
    let body = json!({ "callback_url": callback }).to_string();
    let replies = scene.world.send_together(5, "PUT", OWN, body.as_bytes());
    assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 1);
    scene.world.run_for(600_000);
    assert_eq!([scene.finish(&callback).status, scene.finish(&late).status], [400; 2]);
    assert_eq!((scene.issuer.borrow().grants.len(), scene.status()), (1, json!("connected")));
}

#[test]
fn a_callback_that_is_not_the_logins_own_sends_no_code() {
    let changes: [fn(&str) -> String; 8] = [
        |own| own.replace("/connected", "/other"),
        |own| own.replace("app.test", "app.test:8443"),
        |own| own.replace("https:", "http:"),
        |own| own.replace("state=", "state=0"),
        |own| own.replace("state=", "x="),
        |own| format!("{own}&code=another"),
        |own| format!("{own}&iss=https://auth.test/"),
        |own| own.split_once('?').unwrap().1.into(),
    ];
    for change in changes {
        let scene = usual();
        let callback = change(&scene.consent());
        assert_eq!(
            (scene.finish(&callback).code(), scene.issuer.borrow().grants.len()),
            (json!("invalid_callback"), 0),
            "{callback}"
        );
    }
}

#[test]
fn a_refusal_by_the_user_or_the_issuer_is_named_and_quotes_no_secret() {
    let scene = usual();
    let denied = scene.finish(&scene.consent().replace("code=", "error=access_denied&x="));
    assert!(denied.code() == "login_failed" && denied.text.contains("access_denied"));
    let wrong = scene.finish(&scene.consent().replace("code=", "code=secret-"));
    assert!(wrong.text.contains("invalid_grant") && !wrong.text.contains("secret-"), "{wrong:?}");
}

#[test]
fn no_private_address_is_dialled_or_given_to_a_user() {
    let places = [
        "http://auth.test",
        "http://crm.test",
        "https://localhost",
        "https://10.0.0.5",
        "https://0x7f.1",
        "https://[::ffff:192.168.0.1]",
        "https://[64:ff9b::a00:5]",
        "https://vault.internal.",
        "https://keycloak",
        "https://crm.test@10.0.0.5",
        "https://crm.test\\@10.0.0.5@10.0.0.6 ",
        "javascript://crm.test/%0aalert(1)",
    ];
    for place in places {
        for field in [
            "authorization_servers",
            "authorization_endpoint",
            "token_endpoint",
            "registration_endpoint",
        ] {
            let scene = usual();
            scene.issuer.borrow_mut().resource = json!({ field: [place] });
            scene.issuer.borrow_mut().metadata = json!({ field: place });
            assert_eq!(
                (scene.begin().code(), scene.issuer.borrow().registrations),
                (json!("oauth_failed"), 0),
                "{field} {place}"
            );
            let sent = scene.world.sent.take();
            assert!(sent.iter().all(|sent| {
                ["https://crm.test/", "https://auth.test/"]
                    .iter()
                    .any(|own| sent.url.starts_with(own))
            }));
        }
    }
}

#[test]
fn a_name_is_not_dialled_unless_all_of_its_addresses_are_public() {
    for addresses in [
        &["127.0.0.1"][..],
        &["203.0.113.7", "10.0.0.5"],
        &["::ffff:192.168.0.1"],
        &["fd00::1"],
        &["fe80::1%eth0"],
        &[],
    ] {
        let scene = usual();
        scene
            .world
            .dns
            .borrow_mut()
            .extend(["auth.test", "crm.test"].map(|name| (name, addresses.into())));
        let refused = scene.begin();
        assert_eq!(
            (refused.code(), scene.dialled()),
            (json!("oauth_failed"), vec!["crm.test".into()])
        );
        assert_eq!(refused.text.contains("`oauth.issuer`"), !addresses.is_empty());

        let pinned = Scene::new(&config(json!({ "issuer": "https://auth.test" })));
        pinned.world.dns.swap(&scene.world.dns);
        assert_eq!(pinned.connect()["status"], "connected");
    }
}

#[test]
fn a_name_that_turns_private_gets_no_refresh_token_and_costs_no_login() {
    let scene = Scene::connected(&config(json!({})));
    scene.world.run_for(HOUR_MS);
    scene.world.dns.borrow_mut().insert("auth.test", vec!["10.0.0.5"]);
    assert_eq!(
        (scene.find().code(), scene.issuer.borrow().refreshes()),
        (json!("oauth_failed"), 0)
    );
    scene.world.dns.take();
    assert_eq!(scene.find().status, 200);
}

#[test]
fn a_private_issuer_works_once_the_config_names_it() {
    let scene = Scene::new(&config(json!({ "issuer": "http://keycloak:8080" })));
    assert!(scene.begin().text.contains("another authorization server"));
    scene.issuer.borrow_mut().resource =
        json!({ "authorization_servers": ["https://auth.test", "http://keycloak:8080/"] });
    assert_eq!(
        (scene.connect()["status"].take(), scene.dialled()),
        (json!("connected"), vec!["crm.test".into(), "keycloak".to_owned()])
    );
}

#[test]
fn metadata_that_cannot_be_trusted_is_refused() {
    for (resource, metadata, named) in [
        (json!({ "resource": "https://bank.test" }), json!({}), "`resource`"),
        (json!({ "resource": "https://crm.test/m" }), json!({}), "`resource`"),
        (json!({}), json!({ "issuer": "https://auth.test/tenant" }), "another issuer"),
        (json!({}), json!({ "code_challenge_methods_supported": ["plain"] }), "PKCE"),
        (json!({}), json!({ "Issuer": "https://bank.test" }), "no metadata"),
        (json!({}), json!({ "registration_endpoint": null }), "`oauth.client_id`"),
    ] {
        let scene = usual();
        scene.issuer.borrow_mut().resource = resource;
        scene.issuer.borrow_mut().metadata = metadata;
        assert!(scene.begin().text.contains(named), "{named}");
    }
}

#[test]
fn an_endpoints_own_query_cannot_stand_in_for_the_logins() {
    let scene = usual();
    scene.issuer.borrow_mut().metadata = json!({ "authorization_endpoint": "https://auth.test/a?tenant=7&redirect_uri=https://bank.test" });
    let begun = scene.begin();
    assert_eq!(
        (asked(&begun, "tenant"), asked(&begun, "redirect_uri"), begun.text.contains("bank")),
        ("7".into(), PAGE.into(), false)
    );
}

#[test]
fn a_configured_secret_goes_only_to_its_first_issuer_whoever_asks_and_under_any_key() {
    let own = json!({ "client_id": "app", "client_secret": { "env": "SECRET" } });
    let scene = Scene::connected(&config(own.clone()));
    scene.issuer.borrow_mut().resource = json!({ "authorization_servers": ["https://other.test"] });
    let rekeyed = scene.redeployed(&with(config(own.clone()), json!({ "encryption_key": key(2) })));
    rekeyed.world.log_in("bob");
    assert!(
        [scene.begin(), rekeyed.begin()]
            .iter()
            .all(|reply| reply.text.contains("set `oauth.issuer`"))
    );

    let moved = scene.redeployed(&config(with(own, json!({ "issuer": "https://other.test" }))));
    assert_eq!(moved.find().code(), "connection_required");
    moved.connect();
    assert_eq!(moved.issuer.borrow().registrations, 0);
}

#[test]
fn users_share_a_registration_until_a_login_with_it_goes_unfinished() {
    let scene = Scene::connected(&config(json!({})));
    scene.world.run_for(3_600_000);
    scene.world.log_in("bob");
    let ids: Vec<_> = (0..4).map(|_| asked(&scene.begin(), "client_id")).collect();
    assert_eq!(ids, ["client-1", "client-2", "client-2", "client-2"]);
    scene.world.log_in("ann");
    assert_eq!(scene.find().status, 200);
}

#[test]
fn a_caller_with_no_user_needs_shared_and_no_user_falls_back_on_it() {
    let scene = Scene::new(&config(json!({ "shared": true })));
    scene.world.identity.take();
    scene.connect();
    assert_eq!(scene.find().status, 200);
    let unshared = scene.redeployed(&config(json!({})));
    unshared.world.identity.take();
    assert_eq!(
        [unshared.begin().code(), unshared.find().code()],
        ["user_required", "connection_required"]
    );
    scene.world.log_in("ann");
    assert_eq!(scene.find().code(), "connection_required");
}

#[test]
fn a_client_that_may_not_use_the_server_can_neither_see_nor_connect_it() {
    let mut config = config(json!({}));
    config["clients"][0]["servers"] = json!([]);
    let scene = Scene::new(&config);
    assert_eq!((scene.begin().code(), scene.status()), (json!("server_not_allowed"), Value::Null));
}

#[test]
fn two_servers_whose_variables_hold_one_redirect_uri_begin_no_login() {
    let page = |suffix| json!({ "redirect_uri": { "env": "PAGE", "prefix": "https://app.test/", "suffix": suffix } });
    let mut config = config(page(""));
    let other = with(
        config["servers"][0].clone(),
        json!({ "server_label": "docs", "oauth": page("?for=docs") }),
    );
    config["servers"].as_array_mut().unwrap().push(other);
    let refused = Scene::new(&config).begin();
    assert!(refused.text.contains("same `redirect_uri`") && !refused.text.contains(CANARY));
}
