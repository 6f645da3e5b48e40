//! The one redirect that is followed: Starlette and others answer `/mcp` with a 307 to `/mcp/`.

use url::Url;

use crate::config::parse_url;

use crate::http::{Host, Request, Response};

/// Fetches, and follows one 307 or 308 that adds or removes a final slash. Any other is returned.
pub async fn fetch_following_slash(host: &dyn Host, request: Request) -> Result<Response, String> {
    let response = host.fetch(request.clone()).await?;
    let Some(url) = slash_target(&request.url, &response) else { return Ok(response) };
    drop(response);
    host.fetch(Request { url, ..request }).await
}

/// The target is made from `url` and never taken from the server, so a credential goes nowhere new.
pub fn slash_target(url: &str, response: &Response) -> Option<String> {
    if !matches!(response.status, 307 | 308) {
        return None;
    }
    let mut own = parse_url(url).ok()?;
    let named = own.join(response.headers.get("location")?).ok()?;
    let adds_slash = |from: &Url, to: &Url| to.path().strip_suffix('/') == Some(from.path());
    // Behind a proxy that ends TLS, a server believes that its own scheme is http.
    let is_same_server = (named.scheme() == own.scheme() || named.scheme() == "http")
        && (named.host_str(), named.port()) == (own.host_str(), own.port());
    let keeps_query = named.query().is_none() || named.query() == own.query();
    if !(is_same_server && keeps_query && (adds_slash(&own, &named) || adds_slash(&named, &own))) {
        return None;
    }
    own.set_path(named.path());
    Some(own.into())
}
