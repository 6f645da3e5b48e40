//! A run's hold on its response. It writes only while that lasts, so a reader who finds no lease
//! knows that the run is over, whether it ended, was cancelled or died.

use std::cell::Cell;
use std::rc::Rc;

use crate::relay::access::command::{Action, InternalCommand};
use crate::relay::access::context::RequestContext;
use crate::relay::state::records::{ResponseRecord, RunLease};
use crate::relay::state::store::{Key, Operation, Row, Store};
use crate::relay::wire::error::ApiError;

const LASTS_MS: u64 = 15_000;
const RENEWED_AFTER_MS: u64 = 3500;
/// A call is sent within this time of the start of a write that allowed it.
pub const SEND_WINDOW_MS: u32 = 500;

pub struct Lease {
    context: Rc<RequestContext>,
    response_id: String,
    record: RunLease,
    /// While it is held, when it was last renewed.
    pub renewed_at: Cell<Option<u64>>,
}

/// Follows the write that stops a run. After it, the run sends no call that it had been allowed before.
pub async fn outlast_sends(context: &RequestContext) {
    context.platform.sleep(SEND_WINDOW_MS).await;
}

impl Lease {
    pub fn new(context: &Rc<RequestContext>, response_id: &str, is_background: bool) -> Self {
        let settling = || InternalCommand::new(context, Action::Settle, response_id).to_text();
        Self {
            context: context.clone(),
            response_id: response_id.into(),
            record: RunLease {
                holder: context.platform.random_id(),
                if_lapsed: is_background.then(settling),
            },
            renewed_at: Cell::default(),
        }
    }

    pub fn is_held(&self) -> bool {
        self.renewed_at.get().is_some()
    }

    /// For writes that belong to the response.
    pub fn store(&self) -> Store {
        let store = self.context.store.of_response(&self.response_id);
        if self.is_held() { store.while_leased(Some(&self.record)) } else { store }
    }

    pub fn key(&self) -> Key {
        Key::of::<RunLease>(&self.response_id)
    }

    /// The write that takes or renews it, if one is due.
    pub fn renewal(&self, now: u64) -> Option<Operation> {
        let is_due = self.renewed_at.get().is_none_or(|then| now >= then + RENEWED_AFTER_MS);
        is_due.then(|| Operation::Put(self.key(), self.row(now)))
    }

    /// Takes it for a response whose run is over. False if the response is no longer `stored`.
    pub async fn take_over(&self, stored: &str) -> Result<bool, ApiError> {
        let now = self.context.platform.now();
        let taking = self.store().run(vec![
            Operation::Swap { key: self.key(), from: None, to: self.row(now) },
            Operation::Get(Key::of::<ResponseRecord>(&self.response_id)),
        ]);
        // The store may act and its reply be lost. Giving up a lease that is another's does nothing.
        self.renewed_at.set(Some(now));
        Ok(matches!(&taking.await?[..], [None, Some(found)] if found == stored))
    }

    /// If the run wrote no ending, the next reader does. If this fails, the lease expires.
    pub fn release(&self) {
        if self.is_held() {
            drop(self.store().run(vec![Operation::delete(self.key())]));
            self.renewed_at.set(None);
        }
    }

    fn row(&self, now: u64) -> Row {
        Row::of(&self.record).until(now + LASTS_MS)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}
