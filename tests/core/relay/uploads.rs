//! One party's stalled uploads leave room for the others.

use std::rc::Rc;

use futures_util::{StreamExt, stream};
use mcpwire::http::Headers;
use serde_json::json;

use super::peers::{ask, config, say, with};
use super::world::World;

const BODY: usize = 8000;

fn world(clients: &[&str]) -> Rc<World> {
    let clients: Vec<_> = clients.iter().map(|name| json!({ "name": name })).collect();
    let limits = json!({ "max_body_bytes": BODY, "max_buffered_bytes": 4 * BODY });
    let more = json!({ "clients": clients, "limits": limits });
    World::new(&with(config("chat-completions"), more), |_| say("Hello"))
}

/// Announces a whole body, and sends only a part. Returns whether the relay waits for the rest.
fn stall(world: &Rc<World>, client: &str, user: Option<&str>, bytes: usize) -> bool {
    world.identity.replace(Some(json!({ "client": client, "user": user })));
    world.headers.replace(Headers::default().with("content-length", BODY.to_string()));
    let body = stream::iter([Ok(vec![b' '; bytes])]).chain(stream::pending());
    let reply = world.start_upload("POST", "/v1/responses", body.boxed_local());
    world.run_for(0);
    world.headers.take();
    reply.borrow().status == 0
}

fn status(world: &Rc<World>, client: &str, user: Option<&str>) -> u16 {
    world.identity.replace(Some(json!({ "client": client, "user": user })));
    let request = json!({ "model": "m", "input": "x".repeat(BODY / 10) });
    world.at_once("POST", "/v1/responses", &request).status
}

#[test]
fn bytes_that_were_only_announced_take_no_room() {
    let world = world(&["web"]);
    assert!((0..40).all(|_| stall(&world, "web", None, 1)));
    assert_eq!(status(&world, "web", None), 200);
}

#[test]
fn no_client_or_user_can_take_all_the_room() {
    for (clients, hog, others) in [
        (&["web", "batch"][..], ("batch", None), &[("web", None)][..]),
        (&["web"], ("web", Some("eve")), &[("web", Some("ada")), ("web", None)]),
        (&["web", "batch"], ("web", Some("eve")), &[("web", Some("ada")), ("batch", None)]),
    ] {
        let world = world(clients);
        for bytes in [BODY - 1, BODY / 10, 10] {
            while stall(&world, hog.0, hog.1, bytes) {}
        }
        assert_eq!(status(&world, hog.0, hog.1), 503);
        assert!(
            others.iter().all(|(client, user)| status(&world, client, *user) == 200),
            "{hog:?}"
        );
        world.run_for(30_000);
        assert_eq!(status(&world, hog.0, hog.1), 200);
    }
}

#[test]
fn a_client_with_nobody_beside_it_has_all_the_room() {
    let world = world(&["web"]);
    assert!((0..4).all(|_| stall(&world, "web", None, BODY - 1)));
    assert_eq!(ask(&world, json!({})).code(), "overloaded");
}
