//! Streamed replies: bytes in, a snapshot out. Chunk boundaries never change a result.

mod agents;
mod anthropic;
mod exchange;
mod failure;
mod follow_up;
mod ids;
mod limits;
mod output;
mod pattern;
mod reader;
mod reconcile;
mod reply;
mod responses;
mod snapshot;
pub mod sse;
mod usage;
mod whole;

pub use exchange::{Exchange, GRACE_MS, Step};
pub use failure::{Failure, Fault};
pub use follow_up::follow_up;
pub use limits::Limits;
pub use reader::Reader;
pub use reply::{Phase, Status};
pub use usage::add_usage;
