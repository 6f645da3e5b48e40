//! One user's budget in the store: a counter for each UTC day, of the tokens used and reserved.

use std::cell::RefCell;
use std::rc::Rc;

use crate::config::relay::Budget;
use crate::relay::state::store::{Key, Operation, Store};
use crate::relay::wire::error::{ApiError, Code};

pub const DAY_MS: u64 = 24 * 60 * 60 * 1000;

pub struct Ledger {
    store: Rc<Store>,
    tokens_per_day: u64,
    /// Refunds that wait to go with the next call to the store.
    refunds: RefCell<Vec<Operation>>,
}

pub fn is_exhausted(error: &ApiError) -> bool {
    error.code == Code::InsufficientQuota
}

impl Ledger {
    pub fn new(store: Rc<Store>, Budget { tokens_per_day }: Budget) -> Self {
        Self { store, tokens_per_day, refunds: RefCell::default() }
    }

    /// Adds the tokens if the day's count is under the budget, in one atomic step.
    pub fn reserve(
        &self,
        day: u64,
        tokens: u64,
    ) -> impl Future<Output = Result<(), ApiError>> + use<> {
        let (mut operations, most) = (self.refunds.take(), self.tokens_per_day);
        operations.push(add(day, tokens.cast_signed(), Some(most)));
        let adding = self.store.run(operations);
        async move {
            let found = adding.await?.pop().flatten().and_then(|count| count.parse::<u64>().ok());
            let unreadable = || {
                ApiError::new(
                    503,
                    Code::StoreFailed,
                    "The relay's store gave no count for the budget.",
                )
            };
            if found.ok_or_else(unreadable)? < most {
                return Ok(());
            }
            let message = format!(
                "This user's budget of {most} tokens a day is used up, or held by requests under way. It is renewed at 00:00 UTC."
            );
            Err(ApiError::new(429, Code::InsufficientQuota, message))
        }
    }

    /// Changes a reservation into what was used. More than was reserved is charged at once.
    pub fn settle(&self, day: u64, reserved: u64, used: u64) {
        if used != reserved {
            self.refunds.borrow_mut().push(add(
                day,
                used.cast_signed() - reserved.cast_signed(),
                None,
            ));
        }
        if used > reserved {
            drop(self.flush());
        }
    }

    /// If the store fails now, the estimate stays charged.
    pub fn flush(&self) -> impl Future<Output = ()> + use<> {
        let adding = self.store.run(self.refunds.take());
        async move { _ = adding.await }
    }
}

fn add(day: u64, amount: i64, limit: Option<u64>) -> Operation {
    // It outlasts its day, for the requests that began before midnight.
    Operation::Add {
        key: Key::named("budget", &day.to_string()),
        amount,
        limit,
        expires_at: (day + 2) * DAY_MS,
    }
}
