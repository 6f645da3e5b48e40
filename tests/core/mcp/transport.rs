use mcpwire::http::{CookieJar, Headers, Request};
use mcpwire::mcp::{Error, ProtocolFamily, fetch_following_slash};
use serde_json::json;

use super::server::{Reply, Server, URL, pay};

#[test]
fn only_a_final_slash_is_followed_and_only_on_the_given_url() {
    let slashed = Some("https://crm.test/mcp/");
    for (url, status, location, target) in [
        (URL, 307, "/mcp/", slashed),
        (URL, 308, "https://crm.test/mcp/", slashed),
        (URL, 307, "http://crm.test/mcp/", slashed),
        ("https://crm.test/mcp/", 308, "/mcp", Some(URL)),
        ("https://crm.test/mcp?k=1", 307, "/mcp/?k=1", Some("https://crm.test/mcp/?k=1")),
        (URL, 301, "/mcp/", None),
        (URL, 307, "/mcp", None),
        (URL, 307, "/mcp/v2", None),
        (URL, 307, "/mcp/?to=x", None),
        (URL, 307, "https://other.test/mcp/", None),
        (URL, 307, "https://crm.test:8443/mcp/", None),
        ("http://crm.test/mcp", 307, "https://crm.test/mcp/", None),
    ] {
        let server =
            Server::new(move |_| Some(Reply::plain(status, "").header("location", location)));
        let body = Some(json!({ "id": 5 }).to_string());
        let request =
            Request { method: "POST".into(), url: url.into(), headers: Headers::default(), body };
        assert_eq!(server.run(fetch_following_slash(&*server, request)).unwrap().status, status);
        let followed: Vec<_> =
            server.all("POST").into_iter().skip(1).map(|seen| (seen.url, seen.id)).collect();
        assert_eq!(
            followed,
            Vec::from_iter(target.map(|url| (url.into(), json!(5)))),
            "{location}"
        );
    }
}

#[test]
fn the_client_remembers_the_slash_and_follows_no_circle() {
    let to = |location| Reply::plain(307, "").header("location", location);
    let server = Server::new(move |seen| (seen.url == URL).then(|| to("/mcp/")));
    assert!(server.call().is_ok());
    assert_eq!(server.seen.borrow().iter().filter(|seen| seen.url == URL).count(), 1);
    let circle = Server::new(move |seen| Some(to(if seen.url == URL { "/mcp/" } else { "/mcp" })));
    assert_eq!(circle.connect().err(), Some(Error::Redirect));
}

#[test]
fn cookies_go_back_beside_the_configured_ones_until_the_session_is_closed() {
    let server = Server::on("notifications/initialized", |_| {
        Reply::plain(202, "")
            .header("set-cookie", "lb=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT; Path=/")
            .header("set-cookie", "lbcors=a=b; Secure")
    });
    let configured = Headers::default().with("cookie", "key=k; lb=0");
    let client = server.connect_with(configured, ProtocolFamily::Handshake).unwrap();
    server.run(pay(&client)).unwrap();
    server.run(client.close().unwrap());
    for method in ["tools/call", "DELETE"] {
        assert_eq!(server.all(method)[0].headers.get("cookie"), Some("key=k; lb=1; lbcors=a=b"));
    }
}

#[test]
fn a_late_refusal_of_the_probe_does_not_move_the_session() {
    let opened = json!({ "protocolVersion": "2025-11-25" });
    let server = Server::new(move |seen| match seen.method.as_str() {
        "server/discover" => Some(Reply::plain(400, "").header("set-cookie", "lb=1").after(2500)),
        "initialize" => Some(seen.answer(&opened).header("set-cookie", "lb=2")),
        "notifications/initialized" => Some(Reply::plain(202, "").after(1000)),
        _ => None,
    });
    server.call().unwrap();
    assert_eq!(server.all("tools/call")[0].headers.get("cookie"), Some("lb=2"));
}

#[test]
fn a_cookie_can_be_replaced_and_removed_and_the_jar_is_bounded() {
    let sent = |lines: Vec<String>| {
        let (mut jar, mut request) = (CookieJar::default(), Headers::default());
        let lines = lines.into_iter().map(|line| ("set-cookie".into(), line));
        jar.keep(&Headers(lines.collect()), 1_800_000_000_000);
        jar.add_to(&mut request);
        request.get("cookie").unwrap_or_default().to_owned()
    };
    let lines = [
        "a=1",
        "b=1",
        "c=1",
        "a=2",
        "b=; Max-Age=0",
        "c=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT",
        "d=é",
        "nameless",
    ];
    assert_eq!(sent(lines.map(String::from).into()), "a=2");
    assert!(sent((0..9000).map(|index| format!("{index}=")).collect()).len() < 8000);
}
