//! Calls out to the app's hooks and bindings. Whatever goes wrong, the request is refused.

use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;

use super::platform::{Hook, Platform};
use crate::http::within;
use crate::relay::wire::error::{ApiError, Code};

#[derive(Clone)]
pub struct Hooks {
    pub platform: Rc<dyn Platform>,
    pub timeout_ms: u32,
}

impl Hooks {
    /// Starts work that runs to its end even if the client hangs up, and gives its result if not.
    pub fn finish<T: 'static, Work: Future<Output = Result<T, ApiError>> + 'static>(
        &self,
        work: Work,
    ) -> impl Future<Output = Result<T, ApiError>> + use<T, Work> {
        let (sender, receiver) = oneshot::channel();
        self.platform.finish_anyway(work.map(|result| _ = sender.send(result)).boxed_local());
        let stopped =
            |_| Err(ApiError::new(500, Code::RelayFailed, "The runtime stopped the relay."));
        receiver.map(move |result| result.unwrap_or_else(stopped))
    }

    /// Starts the call now, so that it is made even if nobody waits for the answer.
    pub fn ask(
        &self,
        hook: Hook,
        argument: String,
    ) -> impl Future<Output = Result<Option<String>, ApiError>> + use<> {
        let Self { platform, timeout_ms } = self.clone();
        let call = platform.call(hook, argument);
        async move {
            let failure = match within(&*platform, timeout_ms, call).await {
                Some(Ok(answer)) => return Ok(answer),
                // An app's own error may quote a secret that the relay has never seen.
                Some(Err(cause)) if hook == Hook::Store => format!("failed: {cause}"),
                Some(Err(_)) => "threw an error".to_owned(),
                None => format!("did not answer within {timeout_ms} ms"),
            };
            let (status, code, subject) = match hook {
                Hook::Store => (503, Code::StoreFailed, "store".into()),
                Hook::RateLimit => (503, Code::RateLimiterFailed, "rate limiter".into()),
                _ => (500, Code::HookFailed, format!("`{}` hook", hook.name())),
            };
            Err(ApiError::new(status, code, format!("The relay's {subject} {failure}.")))
        }
    }
}
