//! Tells a retry from a new request. No SDK sends an idempotency key, and all of them retry.

mod attempt;
mod identity;
mod reply;

pub use attempt::{Attempt, already_ran};
pub use identity::RequestIdentity;
pub use reply::{as_replay, pauses, replay};
