//! Requests and headers, to and from the runtime's own types. Nothing here waits.

use gloo_net::http::{Method, RequestBuilder};
use js_sys::{Array, Uint8Array};
use web_sys::{AbortSignal, RequestRedirect};

use crate::http::{Headers, Request};

pub fn to_js_request(request: &Request, signal: &AbortSignal) -> Result<web_sys::Request, String> {
    let method = Method::from_bytes(request.method.as_bytes());
    let builder = RequestBuilder::new(&request.url)
        .method(method.map_err(|_| "the method is not valid")?)
        .headers(to_js_headers(&request.headers)?)
        .redirect(RequestRedirect::Manual)
        .abort_signal(Some(signal));
    // As bytes, since a string would bring a `content-type` of its own.
    let built = match &request.body {
        Some(body) => builder.body(Uint8Array::from(body.as_bytes())),
        None => builder.build(),
    };
    match built {
        Ok(built) => Ok(built.into()),
        Err(gloo_net::Error::JsError(error)) => Err(error.message),
        Err(gloo_net::Error::GlooError(message)) => Err(message),
    }
}

pub fn to_js_headers(headers: &Headers) -> Result<gloo_net::http::Headers, String> {
    let raw = gloo_net::http::Headers::new().into_raw();
    for (name, value) in &headers.0 {
        // The runtime's own message would quote the value.
        raw.set(name, value).map_err(|_| format!("the header `{name}` is not valid"))?;
    }
    Ok(gloo_net::http::Headers::from_raw(raw))
}

/// Each `set-cookie` stays a header of its own.
pub fn from_js_headers(headers: gloo_net::http::Headers) -> Headers {
    // `entries` would call JavaScript seven times for each. No name or value can hold a line feed.
    let text = String::from(Array::from(&headers.into_raw()).flat(1).join("\n"));
    let (mut lines, mut pairs) = (text.split('\n'), Vec::new());
    while let (Some(name), Some(value)) = (lines.next(), lines.next()) {
        pairs.push((name.into(), value.into()));
    }
    Headers(pairs)
}
