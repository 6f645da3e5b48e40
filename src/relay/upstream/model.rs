//! One model, as one request uses it: sends a prompt, adapts to a refusal, and reads the reply.

use std::rc::Rc;

use futures_util::StreamExt;

use super::api::{
    Choice, Entry, Fault, ModelApi, ModelRequest, ModelTurn, Piece, Prompt, TurnReader, Warning,
};
use super::failure::ModelError;
use super::provider;
use super::quirks::{KnownQuirks, Quirk};
use crate::config::relay::Upstream;
use crate::http::{Body, Headers, Response};
use crate::json::{Json, Raw, object};
use crate::relay::access::context::RequestContext;
use crate::relay::access::spending::{Reservation, Spender};
use crate::relay::wire::error::{ApiError, Code};
use crate::relay::wire::tokens::Tokens;
use crate::stream::GRACE_MS;
use crate::stream::sse::{self, Event, Framer};

/// A server names one objection at a time, and each costs a request.
const MOST_ADAPTATIONS: usize = 8;

pub struct Model {
    pub context: Rc<RequestContext>,
    upstream: Upstream,
    pub api: &'static dyn ModelApi,
    pub name: String,
    /// Names the upstream and the model together.
    pub origin: String,
    /// The request's fields that this upstream is to get, as a JSON object.
    settings: String,
    known_quirks: Rc<KnownQuirks>,
}

/// A reply that has begun well.
pub struct Reply {
    response: Response,
    reader: Box<dyn TurnReader>,
    reservation: Reservation,
    pub warnings: Vec<Warning>,
}

pub enum Rejection {
    /// With the headers of its reply.
    Model(Box<ModelError>, Headers),
    Relay(ApiError),
    /// It is used up, or its store failed. No other model would fare better.
    Budget(ApiError),
}

impl Model {
    pub fn new(
        context: &Rc<RequestContext>,
        (upstream, api): (&Upstream, &'static dyn ModelApi),
        name: &str,
        settings: String,
        known_quirks: &Rc<KnownQuirks>,
    ) -> Self {
        let origin = Json::list([upstream.name(), name]).to_text();
        let (context, upstream, known_quirks) =
            (context.clone(), upstream.clone(), known_quirks.clone());
        Self { context, upstream, api, name: name.into(), origin, settings, known_quirks }
    }

    /// A prompt with no tools, format or limit.
    pub fn prompt<'a>(&'a self, entries: &'a [Entry]) -> Prompt<'a> {
        Prompt {
            model: &self.name,
            origin: &self.origin,
            settings: Raw::trusted(&self.settings),
            entries,
            functions: Vec::new(),
            provider_tools: Vec::new(),
            choice: Choice::None,
            format: Raw::NULL,
            max_output_tokens: None,
        }
    }

    pub async fn send(&self, prompt: &Prompt<'_>) -> Result<Reply, Rejection> {
        let mut quirks = self.known_quirks.recall(&self.origin, &self.context.owner.key());
        let known = quirks.len();
        let spender =
            Spender { upstream: self.upstream.name().into(), model: Some(self.name.clone()) };
        let reserving = self.context.meter.reserve(spender, prompt.estimate());
        let mut reservation = reserving.await.map_err(Rejection::Budget)?;
        loop {
            let ModelRequest { path, body, warnings } = self.api.request(prompt, &quirks)?;
            let request = provider::request(
                &self.context,
                &self.upstream,
                "POST",
                path,
                Some(body.to_text()),
            )?;
            let response = reservation.covering(provider::send(&self.context, request)).await?;
            if response.is_success() {
                quirks.drain(known..).for_each(|quirk| self.remember(quirk));
                return Ok(Reply {
                    response,
                    reader: self.api.reader(&quirks),
                    reservation,
                    warnings,
                });
            }
            let text = provider::error_text(&self.context, response.body).await;
            let error = ModelError::new(Some(response.status), &text, &self.context.secrets);
            let may_adapt = error.may_be_about_shape() && quirks.len() - known < MOST_ADAPTATIONS;
            if !may_adapt || !self.adapt(prompt, &error, &mut quirks, &body.to_text()) {
                return Err(Rejection::Model(error.into(), response.headers));
            }
        }
    }

    /// Adds the first quirk that the error suggests and that changes the request.
    fn adapt(
        &self,
        prompt: &Prompt,
        error: &ModelError,
        quirks: &mut Vec<Quirk>,
        sent: &str,
    ) -> bool {
        self.api.diagnose(prompt, error).into_iter().any(|quirk| {
            quirks.push(quirk);
            let helps = self
                .api
                .request(prompt, quirks)
                .is_ok_and(|changed| changed.body.to_text() != sent);
            quirks.truncate(quirks.len() - usize::from(!helps));
            helps
        })
    }

    fn remember(&self, quirk: Quirk) {
        self.known_quirks.remember(&self.origin, &self.context.owner.key(), quirk);
    }

    /// Passes each piece to `show` as it arrives. An error from `show` stops the reading.
    pub async fn read<Stop: From<ApiError>>(
        &self,
        Reply { response, mut reader, reservation, .. }: Reply,
        mut show: impl FnMut(Piece) -> Result<(), Stop>,
    ) -> Result<ModelTurn, Stop> {
        let mut pieces = Vec::new();
        if response.headers.has_type("json") {
            let timeout_ms = self.context.limits().upstream_timeout_ms;
            let body = provider::read(&self.context, response.body, timeout_ms).await?;
            reader.whole(&body.text, &mut pieces).map_err(|error| self.failed(error))?;
        } else {
            self.read_events(response.body, &mut *reader, &mut show).await?;
        }
        let turn = reader.finish(&mut pieces);
        let usage = turn.as_ref().ok().map(|turn| turn.usage);
        // A server that counts only the prompt has not said what the reply cost.
        let usage = usage.filter(|usage| usage.output > 0);
        reservation.settle(usage.and_then(|usage| Tokens::reported(usage.input, usage.output)));
        pieces.into_iter().try_for_each(show)?;
        let mut turn = turn.map_err(|refusal| ApiError {
            message: self.context.secrets.scrub_error(&refusal.message),
            ..refusal
        })?;
        if let Some(quirk) = turn.quirk.take() {
            self.remember(quirk);
        }
        Ok(turn)
    }

    async fn read_events<Stop: From<ApiError>>(
        &self,
        mut body: Body,
        reader: &mut dyn TurnReader,
        show: &mut impl FnMut(Piece) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let context = &self.context;
        let timeout_ms = context.limits().upstream_timeout_ms;
        let (mut framer, mut pieces) =
            (Framer::new(context.limits().max_event_bytes as usize), Vec::new());
        let mut take = |block: &[u8]| {
            let block = sse::decode(block);
            let goes_on = match (sse::last_field(&block, "error"), Event::parse(&block)) {
                // llama.cpp reports a failure in a field of its own.
                (Some(error), _) => Err(Fault(error.into())),
                (None, Event { name, data: Some(data) }) if !data.trim().is_empty() => {
                    reader.event(name, data.trim(), &mut pieces)
                }
                _ => Ok(true),
            };
            pieces.drain(..).try_for_each(&mut *show)?;
            goes_on.map_err(|error| Stop::from(self.failed(error)))
        };
        while let Some(chunk) = context
            .within(timeout_ms, body.next())
            .await
            .ok_or_else(|| provider::timed_out(timeout_ms))?
        {
            let chunk = chunk.map_err(|cause| provider::broken(context, &cause))?;
            let mut rest = chunk.as_slice();
            while let Some(block) =
                framer.next(&mut rest).map_err(|_| provider::too_large(context))?
            {
                if !take(&block)? {
                    // Reading to the end keeps the connection for the next round.
                    context.within(GRACE_MS.unsigned_abs(), body.next()).await;
                    return Ok(());
                }
            }
        }
        // Some servers end without the last blank line, and some label a JSON body as a stream.
        match sse::decode(framer.pending()).trim() {
            "data: [DONE]" => take(b"data: [DONE]\n\n").map(drop),
            body if body.starts_with('{') => {
                reader.whole(body, &mut pieces).map_err(|error| self.failed(error))?;
                pieces.into_iter().try_for_each(show)
            }
            _ => Ok(()),
        }
    }

    fn failed(&self, Fault(text): Fault) -> ApiError {
        ModelError::new(None, &text, &self.context.secrets).into()
    }
}

impl Rejection {
    pub fn to_api_error(&self) -> ApiError {
        match self {
            Self::Model(error, _) => ModelError::clone(error).into(),
            Self::Relay(refusal) | Self::Budget(refusal) => refusal.clone(),
        }
    }

    pub fn message(&mut self) -> &mut String {
        match self {
            Self::Model(error, _) => &mut error.message,
            Self::Relay(refusal) | Self::Budget(refusal) => &mut refusal.message,
        }
    }

    pub fn is_lost_connection(&self) -> bool {
        matches!(self, Self::Relay(refusal) if refusal.code == Code::UpstreamUnreachable)
    }
}

impl From<ApiError> for Rejection {
    fn from(refusal: ApiError) -> Self {
        Self::Relay(refusal)
    }
}

/// Keeps the model's status and `Retry-After`.
impl From<Rejection> for Response {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Model(error, headers) => {
                let body = object! { "error": error.to_json() }.to_text();
                provider::error_reply(error.http_status(), body, &headers)
            }
            Rejection::Relay(refusal) | Rejection::Budget(refusal) => refusal.into(),
        }
    }
}
