//! `/v1/agents/sessions`, and the paths under it.

use super::isolate::AuthenticatedRequest;
use crate::config::relay::Route;
use crate::http::Response;
use crate::relay::access::admission::pinned_session;
use crate::relay::passthrough::agents::{Session, create};
use crate::relay::wire::error::ApiError;
use crate::relay::wire::request::Incoming;

pub async fn respond(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let context = incoming.enter(Route::Agents).await?;
    let Incoming { method, query, headers, body, .. } = incoming.request;
    let find = |id, suffix| Session::find(context.clone(), id, suffix, &query);
    let segments: Vec<_> = incoming.segments.iter().map(String::as_str).collect();
    match (method.as_str(), segments.as_slice()) {
        ("POST", []) => {
            let mut body = context.read_request(&headers, body).await?;
            body.text = pinned_session(&context.caller.client, body.text)?;
            create(context, body).await
        }
        ("GET", [id]) => find(id, "").await?.read(false).await,
        ("DELETE", [id]) => find(id, "").await?.delete().await,
        ("GET", [id, "items"]) => find(id, "/items").await?.read(false).await,
        ("GET", [id, "events"]) => find(id, "/events").await?.read(true).await,
        ("POST", [id, "events"]) => {
            let session = find(id, "/events").await?;
            let body = context.read_request(&headers, body).await?;
            session.post_events(body, headers.get("idempotency-key")).await
        }
        _ => Err(ApiError::no_route()),
    }
}
