//! The network and the clock, which the runtime supplies.

use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture, ready, select};

use super::message::{Request, Response};

pub type Task<T> = LocalBoxFuture<'static, T>;

pub trait Host {
    /// Follows no redirect. Dropping the future aborts the request.
    fn fetch(&self, request: Request) -> Task<Result<Response, String>>;
    /// The IP addresses that `fetch` could reach by this name. None are given where the runtime
    /// cannot know them.
    fn resolve(&self, _name: &str) -> Task<Result<Vec<String>, String>> {
        ready(Ok(Vec::new())).boxed_local()
    }
    fn sleep(&self, milliseconds: u32) -> Task<()>;
    /// Milliseconds since 1970.
    fn now(&self) -> u64;
}

/// The future's output, or `None` if the time runs out first.
pub async fn within<T>(
    host: &dyn Host,
    milliseconds: u32,
    future: impl Future<Output = T>,
) -> Option<T> {
    // Made only if the future has to wait.
    let timer = async { host.sleep(milliseconds).await };
    select(pin!(future), pin!(timer))
        .map(|first| if let Either::Left((output, _)) = first { Some(output) } else { None })
        .await
}

/// Whether a failed fetch certainly sent nothing. Only Node says so.
pub fn never_connected(cause: &str) -> bool {
    ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"].iter().any(|code| cause.contains(code))
}
