//! `/v1/connections`: a user's own accounts at the servers that have `oauth`.

use std::rc::Rc;

use futures_util::future::try_join_all;

use super::isolate::AuthenticatedRequest;
use crate::config::quoted;
use crate::config::relay::Route;
use crate::http::Response;
use crate::json::{Json, object};
use crate::mcp::oauth::Scopes;
use crate::relay::access::connections::Account;
use crate::relay::access::context::RequestContext;
use crate::relay::access::grant;
use crate::relay::wire::error::ApiError;
use crate::relay::wire::request::body_object;

/// They serve every route, so any of the client's will do.
async fn enter(incoming: &AuthenticatedRequest) -> Result<Rc<RequestContext>, ApiError> {
    incoming
        .enter(incoming.caller.client.routes().first().copied().unwrap_or(Route::Responses))
        .await
}

fn describe<'a>(label: &'a str, scopes: Option<&'a Scopes>) -> Json<'a> {
    object! {
        "server_label": label,
        "status": if scopes.is_some() { "connected" } else { "not_connected" },
        "scopes": Json::list(scopes.into_iter().flat_map(Scopes::iter)),
    }
}

pub async fn list(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let context = enter(&incoming).await?;
    let servers = context.config.servers.iter();
    let servers = servers.filter(|server| {
        server.oauth.is_some() && context.caller.client.may_use(&server.server_label)
    });
    let entries = servers.map(async |server| {
        // One server's unset variable must not hide the others. Connecting it gives the cause.
        let scopes = match Account::configured(&context, server) {
            Ok(account) => account.scopes().await?,
            Err(_) => None,
        };
        Ok::<_, ApiError>(describe(&server.server_label, scopes.as_ref()).into_owned())
    });
    Ok(Response::json(
        200,
        object! { "object": "list", "data": try_join_all(entries).await? }.to_text(),
    ))
}

pub async fn change(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let (context, label) = (enter(&incoming).await?, incoming.segments.concat());
    let server = grant::configured(&context, &label)?;
    if server.oauth.is_none() {
        return Err(ApiError::invalid(
            "server_label",
            format!("The server {} has no `oauth`.", quoted(&label)),
        ));
    }
    let account = Account::configured(&context, &server)?;
    // A code works once, and a revocation has several steps, so a hang-up stops neither.
    let reply = match incoming.request.method.as_str() {
        "POST" => object! { "authorization_url": account.begin_login().await? },
        "PUT" => {
            let body =
                context.read_request(&incoming.request.headers, incoming.request.body).await?;
            let missing = || {
                ApiError::invalid(
                    "callback_url",
                    "Give `callback_url`: the whole address that the user came back to.",
                )
            };
            let address = body_object(&body.text)?
                .get("callback_url")
                .str()
                .ok_or_else(missing)?
                .into_owned();
            describe(&label, Some(&context.hooks.finish(account.finish_login(address)).await?))
                .into_owned()
        }
        _ => describe(&label, None)
            .with("revoked", context.hooks.finish(account.disconnect()).await?),
    };
    Ok(Response::json(200, reply.to_text()))
}
