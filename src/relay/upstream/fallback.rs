//! The models that can serve one model request: the one that was asked for, then its fallbacks.

use super::api::Prompt;
use super::model::{Model, Rejection, Reply};
use crate::config::quoted;
use crate::relay::wire::error::{ApiError, Code};

pub struct Models {
    pub first: Model,
    pub fallbacks: Vec<Model>,
}

/// A reply, and the place in the order of the model that gave it.
pub struct Attempt {
    pub reply: Reply,
    pub place: usize,
}

impl Models {
    pub fn at(&self, place: usize) -> &Model {
        place.checked_sub(1).and_then(|index| self.fallbacks.get(index)).unwrap_or(&self.first)
    }

    /// Whether the model after `place` should be asked, given that nothing has been shown.
    pub fn goes_on_after(&self, place: usize, failure: &ApiError) -> bool {
        is_outage(failure) && place < self.fallbacks.len()
    }

    /// Asks each model from `place` on, until one is available. `prompt` is what a given model gets.
    pub async fn send<'a>(
        &'a self,
        mut place: usize,
        prompt: impl Fn(&'a Model) -> Prompt<'a>,
    ) -> Result<Attempt, Rejection> {
        let (mut outage, mut causes) = (None, Vec::new());
        loop {
            let (model, is_last) = (self.at(place), place >= self.fallbacks.len());
            let mut rejection = match ask(model, &prompt(model), is_last).await {
                Ok(reply) => return Ok(Attempt { reply, place }),
                Err(rejection @ Rejection::Budget(_)) => return Err(rejection),
                Err(rejection) => rejection,
            };
            causes.push(format!("{} failed: {}", quoted(&model.name), rejection.message()));
            let is_down = is_outage(&rejection.to_api_error());
            // A fallback that the request cannot be sent to is passed over, and the outage stands.
            let is_unfit = place > 0 && !is_down && matches!(rejection, Rejection::Relay(_));
            let mut rejection = outage.take().filter(|_| is_unfit).unwrap_or(rejection);
            if is_last || !(is_down || is_unfit) {
                if causes.len() > 1 {
                    *rejection.message() = causes.join(" Then ");
                }
                return Err(rejection);
            }
            (outage, place) = (Some(rejection), place + 1);
        }
    }
}

/// llama.cpp closes a connection that it said it would keep, so the last model gets a second try,
/// unless its provider may have run a tool.
async fn ask(model: &Model, prompt: &Prompt<'_>, is_last: bool) -> Result<Reply, Rejection> {
    match model.send(prompt).await {
        Err(rejection)
            if rejection.is_lost_connection() && is_last && prompt.provider_tools.is_empty() =>
        {
            model.send(prompt).await
        }
        sent => sent,
    }
}

fn is_outage(failure: &ApiError) -> bool {
    let is_other_fault = matches!(
        failure.code,
        Code::RelayMisconfigured | Code::UpstreamRedirect | Code::UpstreamTooLarge
    );
    matches!(failure.status, 408 | 429 | 500..) && !is_other_fault
}
