//! What a run writes to the store, and when.
//!
//! A run that shows its id before it ends holds a lease, and writes only while that lasts. So a reader
//! who finds no lease knows that the run is over, whether it ended, was cancelled or died.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{self, AbortHandle, abortable};
use futures_util::lock::Mutex;
use indexmap::IndexMap;

use super::event_queue::EventQueue;
use crate::json::Fields;
use crate::relay::access::command::{Action, InternalCommand};
use crate::relay::access::context::RequestContext;
use crate::relay::state::records::{Record, ResponseRecord, RunLease};
use crate::relay::state::store::{Key, Operation, Row, Store, is_erased, is_lease_lost, tail};
use crate::relay::wire::error::ApiError;

const LEASE_MS: u64 = 15_000;
const STREAM_PULSE_MS: u32 = 4000;
/// A background run logs its events this often, and with none to log renews its lease at every fifth.
const LOG_PULSE_MS: u32 = 200;
const IDLE_PULSES: u32 = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    Stream,
    Background,
}

#[derive(Clone, Copy, PartialEq)]
enum WriteKind {
    /// Writes what has been noted, if anything.
    Flush,
    /// The same, and makes sure that the run may go on.
    CheckIn,
    Close,
}

pub struct ResponseWriter {
    context: Rc<RequestContext>,
    pub id: String,
    pub is_stored: bool,
    pub delivery: Delivery,
    pub events: RefCell<EventQueue>,
    /// By a name for each row, since a row may be noted again before it is written.
    noted: RefCell<IndexMap<String, Operation>>,
    has_lease: Cell<bool>,
    /// When the last write began that showed that the run may go on.
    confirmed_at: Cell<u64>,
    /// How the last write went, once it has been made. The lock keeps the writes in order.
    closed: Mutex<Option<Result<(), ApiError>>>,
}

/// Keeps a run's lease until it is dropped.
pub struct LeaseHeartbeat(Option<(AbortHandle, oneshot::Receiver<ApiError>)>);

/// Whether the run has been told to stop, as opposed to the store having failed it.
pub fn is_stop(error: &ApiError) -> bool {
    is_erased(error) || is_lease_lost(error)
}

/// It ends as the previous response's does, which keeps a conversation in one shard.
pub fn new_response_id(context: &RequestContext, request: &Fields) -> String {
    let (mut random, previous) =
        (context.platform.random_id(), request.string("previous_response_id"));
    random.truncate(random.len().saturating_sub(tail(&previous).len()));
    format!("resp_{random}{}", tail(&previous))
}

pub fn is_stored(context: &RequestContext, request: &Fields) -> bool {
    !request.get("store").is_false() && context.config.store_conversations != Some(false)
}

impl ResponseWriter {
    pub fn new(
        context: &Rc<RequestContext>,
        id: String,
        is_stored: bool,
        delivery: Delivery,
    ) -> Rc<Self> {
        Rc::new(Self {
            context: context.clone(),
            id,
            is_stored,
            delivery,
            events: RefCell::default(),
            noted: RefCell::default(),
            has_lease: Cell::new(false),
            confirmed_at: Cell::new(0),
            closed: Mutex::default(),
        })
    }

    /// Whether it is stored as it goes, so that an id is stored before it is shown.
    pub fn is_live(&self) -> bool {
        self.is_stored && self.delivery != Delivery::Whole
    }

    /// For writes that belong to this response.
    pub fn store(&self) -> Store {
        let store = self.context.store.of_response(&self.id);
        if self.has_lease.get() { store.while_leased() } else { store }
    }

    pub fn note(&self, name: &str, write: Operation) {
        self.noted.borrow_mut().insert(name.into(), write);
    }

    pub async fn flush(self: &Rc<Self>) -> Result<(), ApiError> {
        let is_settled = self.noted.borrow().is_empty()
            && self
                .closed
                .try_lock()
                .is_some_and(|closed| closed.as_ref().is_none_or(Result::is_ok));
        if self.is_live() && !is_settled { self.start(WriteKind::Flush).await } else { Ok(()) }
    }

    pub fn flush_and_renew(self: &Rc<Self>) -> impl Future<Output = Result<(), ApiError>> + use<> {
        self.start(WriteKind::CheckIn)
    }

    /// Checks in before something is sent, unless it has only just done so. A background run's store is at hand.
    pub async fn ensure_not_cancelled(self: &Rc<Self>) -> Result<(), ApiError> {
        const RECENT_MS: u64 = 50;
        let is_recent = self.context.platform.now() < self.confirmed_at.get() + RECENT_MS;
        if is_recent && self.delivery != Delivery::Background {
            Ok(())
        } else {
            self.flush_and_renew().await
        }
    }

    /// Starts the last write. `response` is None if it is not to be stored.
    pub fn close(
        self: &Rc<Self>,
        response: Option<ResponseRecord>,
    ) -> impl Future<Output = Result<(), ApiError>> + use<> {
        const BACKGROUND_TRIES: usize = 5;
        response
            .iter()
            .for_each(|response| self.note(&self.id, Operation::put(&self.id, response)));
        let writer = self.clone();
        self.context.hooks.finish(async move {
            let mut closed = writer.closed.lock().await;
            let mut result = writer.write(WriteKind::Close).await;
            // No client waits to be told of a failure, and only the store can pass the answer on.
            for _ in 1..if writer.delivery == Delivery::Background { BACKGROUND_TRIES } else { 1 } {
                if result.as_ref().is_err_and(|error| !is_stop(error)) {
                    writer.context.platform.sleep(1000).await;
                    result = writer.write(WriteKind::Close).await;
                }
            }
            // A write that was made, and then made again, finds the lease gone by its own doing.
            if let Some(own) = response.filter(|_| result.as_ref().is_err_and(is_lease_lost)) {
                let stored = writer.context.store.get::<ResponseRecord>(&writer.id).await;
                if stored.is_ok_and(|stored| {
                    stored.is_some_and(|stored| stored.encode() == own.encode())
                }) {
                    result = Ok(());
                }
            }
            writer.has_lease.set(writer.has_lease.get() && result.is_err());
            writer.release();
            closed.insert(result).clone()
        })
    }

    /// It runs apart from its caller, who may hold the lock's next waiter and not be polled.
    fn start(
        self: &Rc<Self>,
        kind: WriteKind,
    ) -> impl Future<Output = Result<(), ApiError>> + use<> {
        let writer = self.clone();
        self.context.hooks.finish(async move {
            match &*writer.closed.lock().await {
                Some(result) => result.clone(),
                None => writer.write(kind).await,
            }
        })
    }

    async fn write(&self, kind: WriteKind) -> Result<(), ApiError> {
        if self.delivery == Delivery::Background
            && let Some(events) = self.events.borrow_mut().take()
        {
            let name = format!("{}/{}", events.first, self.id);
            self.note(&name, Operation::put(&name, &events));
        }
        let mut writes = if self.is_live() || kind == WriteKind::Close {
            self.noted.take()
        } else {
            IndexMap::new()
        };
        let lease = Key::of::<RunLease>(&self.id);
        let upkeep = match kind {
            WriteKind::Flush if writes.is_empty() => None,
            WriteKind::Close => self.is_live().then(|| Operation::delete(lease)),
            _ if self.is_live() => Some(Operation::Put(lease, self.lease())),
            _ => Some(Operation::MayWrite(lease)),
        };
        let began =
            if upkeep.is_some() { self.context.platform.now() } else { self.confirmed_at.get() };
        let written = self.store().run(writes.values().cloned().chain(upkeep).collect()).await;
        match written {
            Ok(_) => {
                self.has_lease.set(self.is_live());
                self.confirmed_at.set(began);
            }
            Err(_) => {
                writes.extend(self.noted.take());
                self.noted.replace(writes);
            }
        }
        written.map(drop)
    }

    fn lease(&self) -> Row {
        let settling = || InternalCommand::new(&self.context, Action::Settle, &self.id).to_text();
        let if_lapsed = (self.delivery == Delivery::Background).then(settling);
        Row::of(&RunLease { if_lapsed }).until(self.context.platform.now() + LEASE_MS)
    }

    /// Gives up the lease without an ending, which the next reader then writes. If this fails, it expires.
    fn release(&self) {
        if self.has_lease.take() {
            drop(self.context.store.run(vec![Operation::delete(Key::of::<RunLease>(&self.id))]));
        }
    }

    /// It runs apart from the run, which stands still while a client is slow to read.
    pub fn heartbeat(self: &Rc<Self>) -> LeaseHeartbeat {
        if !self.is_live() {
            return LeaseHeartbeat(None);
        }
        let (writer, (stop, stopped)) = (self.clone(), oneshot::channel());
        let is_logged = self.delivery == Delivery::Background;
        let (beating, handle) = abortable(async move {
            let mut idle = 0;
            loop {
                writer
                    .context
                    .platform
                    .sleep(if is_logged { LOG_PULSE_MS } else { STREAM_PULSE_MS })
                    .await;
                idle += 1;
                if is_logged && idle < IDLE_PULSES && writer.events.borrow().is_empty() {
                    continue;
                }
                idle = 0;
                if let Some(error) = writer.flush_and_renew().await.err().filter(is_stop) {
                    return stop.send(error);
                }
            }
        });
        self.context.platform.finish_anyway(beating.map(drop).boxed_local());
        LeaseHeartbeat(Some((handle, stopped)))
    }
}

impl Drop for ResponseWriter {
    fn drop(&mut self) {
        self.release();
    }
}

impl LeaseHeartbeat {
    /// Ends if the run is told to stop.
    pub async fn stopped(&mut self) -> ApiError {
        if let Some((_, stopped)) = &mut self.0
            && let Ok(error) = stopped.await
        {
            return error;
        }
        future::pending().await
    }
}

impl Drop for LeaseHeartbeat {
    fn drop(&mut self) {
        self.0.iter().for_each(|(beating, _)| beating.abort());
    }
}
