//! An approval's life, as one table. Nothing here reads the store or the clock.
//!
//! ```text
//!             ┌─ approve ─> Approved ── run ─> Run
//! Requested ──┼─ deny ────> Denied
//!      ^      └─ time ────> Expired
//!      └── reopen, from Approved or Denied, by the request that answered it
//! ```

use crate::relay::state::records::Stage;

/// What a request says to an approval request that it has in its conversation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Approve,
    Deny,
    /// The conversation goes on with no answer to it.
    Silence,
}

impl Reply {
    pub fn of(approves: bool) -> Self {
        if approves { Self::Approve } else { Self::Deny }
    }
}

/// Where an answer stands in its request. SDKs send old answers again with each later turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    Last,
    /// Other items follow, so it may be new or old.
    Followed,
    /// Its own call follows, so it is old.
    BeforeItsCall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transition {
    Becomes(Stage),
    /// Nothing changes and nothing runs, and the request goes on.
    Stays,
    AlreadyAnswered,
    TooLate,
    NeedsAnswer,
}

pub fn judge(stage: Stage, is_late: bool, reply: Reply, position: Position) -> Transition {
    use Stage::{Approved, Denied, Expired, Requested};
    match (stage, is_late, reply, position) {
        (_, _, _, Position::BeforeItsCall) => Transition::Stays,

        (Requested, false, Reply::Approve, _) => Transition::Becomes(Approved),
        (Requested, false, Reply::Deny, _) => Transition::Becomes(Denied),
        (Requested, false, Reply::Silence, _) => Transition::NeedsAnswer,

        (Requested | Expired, true, Reply::Approve, Position::Last) => Transition::TooLate,
        (Requested, true, _, _) => Transition::Becomes(Expired),

        (_, _, Reply::Silence, _) | (_, _, _, Position::Followed) => Transition::Stays,
        // If an answer was lost on its way, the provider still waits for one.
        (Expired, _, Reply::Deny, _) | (Approved | Denied, true, Reply::Deny, _) => {
            Transition::Stays
        }
        _ => Transition::AlreadyAnswered,
    }
}
