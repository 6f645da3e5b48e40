//! A call's arguments must be one JSON object that every parser reads alike.

use super::guard::{ProposedCall, Refusal};
use super::verdict::{Decision, Reason};
use crate::json::{Raw, Unreadable, check_keys_throughout};

pub fn guard(_: &ProposedCall, decision: &mut Decision) -> Result<(), Refusal> {
    let arguments =
        read(&decision.arguments).map_err(|problem| (Reason::Arguments(problem), None))?;
    decision.arguments = arguments.text().into();
    Ok(())
}

/// With a key twice, a person could approve one value and the server use the other.
fn read(text: &str) -> Result<Raw<'_>, Unreadable> {
    let arguments = Raw::parse(text)?;
    if !arguments.is_object() {
        return Err(Unreadable::WrongType("an object"));
    }
    check_keys_throughout(arguments).map(|()| arguments)
}
