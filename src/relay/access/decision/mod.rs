//! The one decision on a call. The tool loop and `/mcp` both ask it, and send only what it returns.
//!
//! A call passes the guards that `decide.rs` lists, and then the `authorize` hook. Only the rules can
//! give more than `require_approval` does.

mod arguments;
mod authorize;
mod conditions;
mod decide;
mod guard;
mod listing;
mod pins;
mod rules;
mod unlisted;
mod verdict;

pub use decide::{decide, decide_by_config};
pub use listing::{best_access, is_visible, needs_definition, needs_listing, relevant};
pub use pins::hide_pinned;
pub use verdict::{Decision, Reason, Verdict};
