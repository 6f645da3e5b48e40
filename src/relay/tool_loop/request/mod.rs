//! From a request to a run. All that can be refused with an HTTP status happens here.

mod admit;
mod background;
mod compaction;
mod prepare;
mod respond;
mod retry;
mod scope;

pub use admit::LoopRequest;
pub use background::run_in_background;
pub use compaction::compact;
pub use respond::respond;
