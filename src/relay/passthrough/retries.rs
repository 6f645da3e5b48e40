//! Retries where the provider runs the tools. The relay cannot hold a call back there, so a request
//! that lets one run is claimed before it is sent.

use std::rc::Rc;

use super::stored::AtProvider;
use crate::config::Policy;
use crate::http::{Response, read_text};
use crate::json::Raw;
use crate::relay::access::context::RequestContext;
use crate::relay::access::retries::{Attempt, already_ran, as_replay, pauses, replay};
use crate::relay::state::records::{Record, RequestStage, ResponseRecord, ServedRequest};
use crate::relay::wire::error::ApiError;

/// Whether a tool that is not marked read-only could run with nobody asked.
pub fn lets_a_tool_act(Policy { visible, unasked, .. }: &Policy) -> bool {
    [visible, unasked].iter().all(|tools| !tools.is_nothing() && tools.read_only != Some(true))
}

pub async fn claim(context: &RequestContext, attempt: &Attempt) -> Result<(), ApiError> {
    let mut found = context.store.run(attempt.claim(None).into_iter().collect()).await?;
    attempt.confirm(found.pop().flatten()).await;
    attempt.ensure_first()
}

/// The reply for a retry, once its original has ended. None if the request is new.
pub async fn answer(
    context: &Rc<RequestContext>,
    attempt: &Attempt,
    wants_stream: bool,
) -> Result<Option<Response>, ApiError> {
    let mut known_id = None;
    for pause_ms in pauses(context.limits().upstream_timeout_ms) {
        if pause_ms > 0 {
            context.platform.sleep(pause_ms).await;
        }
        let Some(ServedRequest { stage, response_id, .. }) = attempt.original().await? else {
            return Ok(None);
        };
        known_id = response_id;
        let Some(id) = &known_id else {
            if stage == RequestStage::Running { continue } else { break }
        };
        let stored = context.store.get::<ResponseRecord>(id).await?;
        let Some(record) = stored.filter(|record| record.shown.is_some()) else { break };
        let (is_background, text) = (record.is_background(), record.encode());
        let response = AtProvider { context: context.clone(), id: id.clone(), record, text };
        if is_background {
            let query = if wants_stream { "stream=true" } else { "" };
            return response.retrieve(query).await.map(|reply| Some(as_replay(reply)));
        }
        // A provider may not know a response until it has ended.
        if stage == RequestStage::Running {
            continue;
        }
        let whole = read_whole(response).await.unwrap_or_default();
        match &*Raw::parse(&whole).unwrap_or_default().get("status").string() {
            "completed" | "incomplete" => return Ok(Some(replay(whole, wants_stream))),
            "queued" | "in_progress" => {}
            _ => break,
        }
    }
    Err(already_ran(known_id.as_deref()))
}

async fn read_whole(response: AtProvider) -> Option<String> {
    let reply = response.retrieve("").await.ok().filter(Response::is_success)?;
    read_text(reply.body, usize::MAX).await.ok()
}
