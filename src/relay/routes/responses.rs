//! `POST /v1/responses`.

use std::rc::Rc;

use super::isolate::AuthenticatedRequest;
use crate::config::relay::Route;
use crate::http::Response;
use crate::relay::access::admission::{ResponsesRequest, pinned_response};
use crate::relay::access::context::RequestContext;
use crate::relay::access::retries::{Attempt, RequestIdentity};
use crate::relay::passthrough;
use crate::relay::state::buffers::Buffered;
use crate::relay::tool_loop::{self, LoopRequest};
use crate::relay::upstream::choice::{self, Runner};
use crate::relay::wire::error::ApiError;

pub async fn respond(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let (cache, headers) = (incoming.isolate.cache.clone(), incoming.request.headers.clone());
    let (context, model, body) = read(incoming).await?;
    let upstream = choice::for_model(&context, &model)?;
    let attempt = Attempt::new(&context, RequestIdentity::of(&headers, &body.text));
    let reply = match Runner::of(upstream) {
        Runner::Provider(target) => {
            passthrough::responses::respond(&context, &attempt, (upstream, target), body).await
        }
        Runner::Relay(api) => {
            let request = LoopRequest { context: &context, cache, upstream, api, model };
            tool_loop::respond(request, &attempt, body).await
        }
    };
    Ok(attempt.deliver(reply.unwrap_or_else(Response::from)))
}

/// With the request's model, and its body with the client's pins set.
pub async fn read(
    incoming: AuthenticatedRequest,
) -> Result<(Rc<RequestContext>, String, Buffered), ApiError> {
    let context = incoming.enter(Route::Responses).await?;
    let mut body = context.read_request(&incoming.request.headers, incoming.request.body).await?;
    body.text = pinned_response(&context.caller.client, body.text)?;
    Ok((context, ResponsesRequest::model_in(&body.text)?.into(), body))
}
