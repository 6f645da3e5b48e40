//! `POST /v1/responses/compact`.

use super::isolate::AuthenticatedRequest;
use super::responses;
use crate::http::Response;
use crate::relay::passthrough;
use crate::relay::tool_loop::{self, LoopRequest};
use crate::relay::upstream::choice::{self, Runner};
use crate::relay::wire::error::ApiError;

pub async fn respond(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let cache = incoming.isolate.cache.clone();
    let (context, model, body) = responses::read(incoming).await?;
    let upstream = choice::for_model(&context, &model)?;
    match Runner::of(upstream) {
        Runner::Provider(_) => passthrough::responses::compact(&context, upstream, body).await,
        Runner::Relay(api) => {
            tool_loop::compact(LoopRequest { context: &context, cache, upstream, api, model }, body)
                .await
        }
    }
}
