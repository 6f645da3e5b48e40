//! What a retry is answered with.

use futures_util::{StreamExt, stream};

use crate::http::Response;
use crate::json::Raw;
use crate::relay::wire::event::event_stream;
use crate::relay::wire::replay::response_events;

/// `response` is a whole one, as JSON text.
pub fn replay(response: String, wants_stream: bool) -> Response {
    as_replay(if wants_stream {
        event_stream(stream::iter([Ok(response_events(Raw::trusted(&response)))]).boxed_local())
    } else {
        Response::json(200, response)
    })
}

pub fn as_replay(mut response: Response) -> Response {
    response.headers.set("idempotent-replayed", "true");
    response
}

/// How long to wait before each look at an original that is still running. A Worker counts each
/// look as a subrequest, so the pauses grow.
pub fn pauses(total_ms: u32) -> impl Iterator<Item = u32> {
    const LONGEST_MS: u32 = 2000;
    let growing = std::iter::successors(Some(100), |last| Some(LONGEST_MS.min(last + last / 2)));
    [0].into_iter().chain(growing).scan(total_ms, |left_ms, pause_ms| {
        *left_ms = left_ms.checked_sub(pause_ms)?;
        Some(pause_ms)
    })
}
