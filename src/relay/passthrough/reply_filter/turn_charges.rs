//! The cost of an Agents session's turns. The request that begins a turn reserves for it, and
//! whichever request first learns of its end settles that, once.

use std::rc::Rc;

use crate::json::Raw;
use crate::relay::access::context::RequestContext;
use crate::relay::access::spending::Spender;
use crate::relay::state::records::{HeldTokens, Noted, Record};
use crate::relay::state::store::{Key, Operation};
use crate::relay::wire::error::ApiError;
use crate::relay::wire::provider_reply::ProviderEvent;
use crate::relay::wire::tokens::Tokens;

pub struct EndedTurn {
    id: String,
    status: String,
    used: Tokens,
    /// A subagent's turn has no reservation of its own.
    pub is_root: bool,
}

impl EndedTurn {
    /// None without usage, which leaves the estimate charged.
    pub fn of(event: &ProviderEvent) -> Option<Self> {
        let kind = event.fields.string("type");
        let (turn, fields) = (event.fields.get("turn"), &event.fields);
        let status = kind.strip_prefix("agent.session.turn.")?;
        Self::read(turn, status, fields.get("turn_id"), fields.get("usage"))
    }

    /// From a session's list of turns.
    pub fn listed(turn: Raw) -> Option<Self> {
        Self::read(turn, &turn.get("status").string(), Raw::NULL, Raw::NULL)
    }

    fn read(turn: Raw, status: &str, id: Raw, usage: Raw) -> Option<Self> {
        let [own_id, own_usage, subagent] = turn.pick(["id", "usage", "subagent_id"]);
        Some(Self {
            id: id.or(own_id).str()?.into(),
            status: ["completed", "failed", "cancelled"]
                .contains(&status)
                .then_some(status)?
                .into(),
            used: Tokens::read(usage.or(own_usage))?,
            is_root: subagent.is_null(),
        })
    }

    /// Returns false if it had been charged before.
    pub async fn charge(
        self,
        context: Rc<RequestContext>,
        session_id: String,
        spender: Spender,
    ) -> Result<bool, ApiError> {
        let (store, noted) = (&context.store, Noted { mark: context.platform.random_id() });
        let claim = Operation::put_new(&format!("usage/{session_id}/{}", self.id), &noted);
        if store
            .run(vec![claim])
            .await?
            .pop()
            .flatten()
            .is_some_and(|first| first != noted.encode())
        {
            return Ok(false);
        }
        let take = (self.is_root && context.meter.has_budget())
            .then(|| Operation::Take(Key::of::<HeldTokens>(&session_id)));
        // If it cannot be read, it stays charged beside the usage.
        let held = store.run(take.into_iter().collect()).await.unwrap_or_default().pop().flatten();
        context.meter.name(&self.id);
        context.meter.charge(
            &spender,
            held.and_then(|held| HeldTokens::decode(&held).ok()),
            self.used,
        );
        context.meter.close(&self.status).await;
        Ok(true)
    }
}

/// Adds to the reservation of a turn whose end its reader did not wait for, if that is still held.
pub async fn hold_more(
    context: Rc<RequestContext>,
    session_id: String,
    tokens: u64,
) -> Result<(), ApiError> {
    let Some(held) = context.store.get::<HeldTokens>(&session_id).await? else { return Ok(()) };
    let (before, raised) = (held.encode(), HeldTokens { tokens: held.tokens + tokens, ..held });
    let raising = Operation::swap(&session_id, Some(before.clone()), &raised);
    if context.store.run(vec![raising]).await?.pop().flatten() == Some(before) {
        context.meter.hold_more(held.day, tokens);
    }
    Ok(())
}
