//! One try at a request. Of those that are the same request, only the first to claim it may act.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt, stream};

use super::identity::{QUICK_RETRY_MS, RequestIdentity};
use crate::http::Response;
use crate::relay::access::context::RequestContext;
use crate::relay::state::records::{Record, RequestStage, ServedRequest};
use crate::relay::state::store::{Key, Operation, Row};
use crate::relay::wire::error::{ApiError, Code};

pub struct Attempt {
    context: Rc<RequestContext>,
    pub identity: RequestIdentity,
    began: u64,
    state: RefCell<State>,
    has_failed: Cell<bool>,
    is_delivered: Cell<bool>,
}

enum State {
    /// With the record that the store had, which is of an earlier request with the same body.
    Unclaimed(Option<ServedRequest>),
    /// The store has been asked to put the second record in the place of the first.
    Claiming(Option<ServedRequest>, ServedRequest),
    Held(ServedRequest),
    /// It is a retry, and has its original's record.
    Retrying(ServedRequest),
    Refused(ApiError),
}

pub fn already_ran(response_id: Option<&str>) -> ApiError {
    let response = response_id.map(|id| format!(" as {id}")).unwrap_or_default();
    let message = format!(
        "This repeats a request that has already run{response}, and may have called a tool. Its \
         response cannot be given again. To run it once more, send a new `Idempotency-Key`."
    );
    ApiError::new(400, Code::AlreadyRan, message)
}

impl Attempt {
    pub fn new(context: &Rc<RequestContext>, identity: RequestIdentity) -> Rc<Self> {
        let (began, state) = (context.platform.now(), State::Unclaimed(None).into());
        Rc::new(Self {
            context: context.clone(),
            identity,
            began,
            state,
            has_failed: Cell::default(),
            is_delivered: Cell::default(),
        })
    }

    /// The request that this one is a retry of, if it is one.
    pub async fn original(&self) -> Result<Option<ServedRequest>, ApiError> {
        if !self.identity.may_be_retry() {
            return Ok(None);
        }
        let found = self.context.store.get::<ServedRequest>(&self.identity.id).await?;
        let original = self.judge(found.clone())?;
        self.has_failed.set(false);
        self.state.replace(original.clone().map_or(State::Unclaimed(found), State::Retrying));
        Ok(original)
    }

    fn judge(&self, found: Option<ServedRequest>) -> Result<Option<ServedRequest>, ApiError> {
        match found.filter(|found| self.identity.repeats(found, self.began)) {
            Some(found) if found.body_digest != self.identity.body_digest => {
                let message = "This `Idempotency-Key` was used for a request with another body.";
                Err(ApiError::new(400, Code::IdempotencyKeyReused, message))
            }
            original => Ok(original),
        }
    }

    /// The write that claims the request, unless that is settled. Its answer is for [`Attempt::confirm`].
    pub fn claim(&self, response_id: Option<&str>) -> Option<Operation> {
        let mut state = self.state.borrow_mut();
        if let State::Unclaimed(before) = &mut *state {
            let retried_at = self.identity.may_be_retry().then_some(self.began);
            let own = ServedRequest {
                mark: self.context.platform.random_id(),
                body_digest: self.identity.body_digest.clone(),
                response_id: response_id.map(String::from),
                stage: RequestStage::Running,
                delivered_at: None,
                retried_at: retried_at.max(before.as_ref().and_then(|before| before.retried_at)),
            };
            *state = State::Claiming(before.take(), own);
        }
        let State::Claiming(before, own) = &*state else { return None };
        Some(self.swap(before.as_ref(), own))
    }

    /// Takes what the store found. A record of an earlier request is replaced with one more write.
    pub async fn confirm(&self, mut found: Option<String>) {
        const MOST_RACES: usize = 20;
        for _ in 0..MOST_RACES {
            let Some(claim) = self.settle(found.take()) else { return };
            match self.context.store.run(vec![claim]).await {
                Ok(mut answers) => found = answers.pop().flatten(),
                Err(error) => {
                    self.forget().await;
                    return drop(self.state.replace(State::Refused(error)));
                }
            }
        }
        self.settle(found);
    }

    /// Gives the next claim to try, if this one met a record that does not stand in its way.
    fn settle(&self, found: Option<String>) -> Option<Operation> {
        let mut state = self.state.borrow_mut();
        let State::Claiming(before, own) = &*state else { return None };
        let response_id = own.response_id.clone();
        let is_won =
            [before.as_ref(), Some(own)].iter().any(|known| known.map(Record::encode) == found);
        let found = found.as_deref().map(ServedRequest::decode).transpose();
        *state = match found.and_then(|found| Ok((self.judge(found.clone())?, found))) {
            _ if is_won => State::Held(own.clone()),
            Ok((None, found)) => State::Unclaimed(found),
            Ok((Some(original), _)) => State::Refused(already_ran(original.response_id.as_deref())),
            Err(error) => State::Refused(error),
        };
        drop(state);
        self.claim(response_id.as_deref())
    }

    /// Fails unless this attempt holds the claim, and so may act.
    pub fn ensure_first(&self) -> Result<(), ApiError> {
        match &*self.state.borrow() {
            State::Held(_) | State::Retrying(_) => Ok(()),
            State::Refused(error) => Err(error.clone()),
            _ => {
                let message = "Too many requests with this same body are under way.";
                Err(ApiError::new(503, Code::Overloaded, message).retry_after(1))
            }
        }
    }

    /// Whether another try at the same request claimed it first.
    pub fn was_overtaken(&self) -> bool {
        matches!(&*self.state.borrow(), State::Refused(error) if error.code == Code::AlreadyRan)
    }

    /// Starts to change the record. If that fails, a retry is refused or replayed for longer.
    pub fn amend(&self, change: &dyn Fn(&mut ServedRequest)) -> impl Future<Output = ()> + use<> {
        let writing = match &mut *self.state.borrow_mut() {
            State::Held(record) | State::Claiming(_, record) | State::Retrying(record) => {
                let before = record.clone();
                change(record);
                let is_changed = record.encode() != before.encode();
                is_changed.then(|| self.context.store.run(vec![self.swap(Some(&before), record)]))
            }
            _ => None,
        };
        OptionFuture::from(writing).map(drop)
    }

    fn is_retrying(&self) -> bool {
        matches!(&*self.state.borrow(), State::Retrying(_))
    }

    /// This attempt changed nothing after all, so the same request may be made again.
    pub fn forget(&self) -> impl Future<Output = ()> + use<> {
        let is_own = !self.is_retrying();
        self.amend(&|record| {
            if is_own {
                record.stage = RequestStage::Harmless;
            }
        })
    }

    /// A failure is no delivery, since a client may wait for a long time before it tries again.
    pub fn note_failure(&self) {
        self.has_failed.set(true);
    }

    /// A later retry does not move the time, or a client that repeats itself would never be served.
    pub fn mark_delivered(&self) {
        if self.has_failed.get() {
            return;
        }
        self.is_delivered.set(true);
        let now = self.context.platform.now();
        drop(self.amend(&|record| {
            if record.stage != RequestStage::Harmless {
                record.delivered_at.get_or_insert(now);
            }
        }));
    }

    /// Marks the reply as delivered once its client has taken all of it.
    pub fn deliver(self: Rc<Self>, mut response: Response) -> Response {
        if response.is_event_stream() {
            let marking = stream::once(async move { self.mark_delivered() });
            response.body = response.body.chain(marking.filter_map(async |()| None)).boxed_local();
        } else if !matches!(response.status, 408 | 409 | 429 | 500..) {
            self.mark_delivered();
        }
        response
    }

    fn swap(&self, from: Option<&ServedRequest>, to: &ServedRequest) -> Operation {
        let ends_by = self.began + u64::from(self.context.limits().run_timeout_ms);
        Operation::Swap {
            key: Key::of::<ServedRequest>(&self.identity.id),
            from: from.map(Record::encode),
            to: Row::of(to).until(ends_by + self.identity.lifetime_ms()),
        }
    }
}

/// A new request that failed before it claimed anything will be retried. That retry must not get the
/// response of an earlier request with the same body, unless that is so recent that it may be its own retry.
impl Drop for Attempt {
    fn drop(&mut self) {
        let is_unclaimed = matches!(self.state.get_mut(), State::Unclaimed(_));
        if !self.identity.is_first() || !is_unclaimed || self.is_delivered.get() {
            return;
        }
        let (store, id, began) = (self.context.store.clone(), self.identity.id.clone(), self.began);
        drop(self.context.hooks.finish(async move {
            let found = store.get::<ServedRequest>(&id).await?;
            let earlier = found.filter(|found| {
                found.delivered_at.is_some_and(|then| then + QUICK_RETRY_MS <= began)
            });
            let retiring = earlier.map(|earlier| {
                let from = Some(earlier.encode());
                let to = Row::of(&ServedRequest { stage: RequestStage::Harmless, ..earlier });
                // A swap never shortens a row's life.
                Operation::Swap { key: Key::of::<ServedRequest>(&id), from, to: to.until(0) }
            });
            store.run(retiring.into_iter().collect()).await
        }));
    }
}
