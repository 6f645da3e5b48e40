//! `/mcp/{label}`.

use super::isolate::AuthenticatedRequest;
use crate::config::relay::Route;
use crate::http::Response;
use crate::relay::passthrough::proxy;
use crate::relay::wire::error::ApiError;

pub async fn respond(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let context = incoming.enter(Route::Mcp).await?;
    proxy::respond(context, &incoming.segments.concat(), incoming.request).await
}
