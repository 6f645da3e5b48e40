//! A server's session belongs to the client and user that opened it, and keeps its replica.

use crate::config::is_secret_name;
use crate::http::{CookieJar, Headers};
use crate::relay::access::context::RequestContext;
use crate::relay::state::records::McpSession;
use crate::relay::state::store::Operation;
use crate::relay::wire::error::ApiError;

const SESSION: &str = "mcp-session-id";

/// Checks the owner of the session that a request names, and adds its cookies to `outgoing`.
pub async fn resume(
    context: &RequestContext,
    label: &str,
    outgoing: &mut Headers,
) -> Result<(), ApiError> {
    let Some(id) = outgoing.get(SESSION) else { return Ok(()) };
    let session = context.store.get::<McpSession>(&format!("{label}/{id}")).await?;
    let cookies = session.ok_or_else(|| ApiError::unknown_id("Mcp-Session-Id", "session"))?.cookies;
    let cookies = cookies.iter().flat_map(|cookies| cookies.split("; "));
    jar(context, cookies).add_to(outgoing);
    Ok(())
}

/// Stores a session that a reply opens.
pub async fn note(
    context: &RequestContext,
    label: &str,
    sent: &Headers,
    reply: &Headers,
) -> Result<(), ApiError> {
    let Some(id) = reply.get(SESSION).filter(|id| Some(*id) != sent.get(SESSION)) else {
        return Ok(());
    };
    // The store holds no credential, and a balancer's cookie is none.
    let is_credential = |line: &str| {
        is_secret_name(line.split('=').next().unwrap_or(line)) || context.secrets.are_in(line)
    };
    let mut kept = Headers::default();
    jar(context, reply.all("set-cookie").filter(|line| !is_credential(line))).add_to(&mut kept);
    let session = McpSession { cookies: kept.get("cookie").map(String::from) };
    context.store.run(vec![Operation::put(&format!("{label}/{id}"), &session)]).await.map(drop)
}

fn jar<'a>(context: &RequestContext, lines: impl Iterator<Item = &'a str>) -> CookieJar {
    let mut jar = CookieJar::default();
    jar.keep(
        &Headers(lines.map(|line| ("set-cookie".into(), line.into())).collect()),
        context.platform.now(),
    );
    jar
}
