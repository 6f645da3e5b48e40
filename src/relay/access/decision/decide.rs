//! From a call as it was made to what becomes of it.

use super::guard::{Guard, ProposedCall};
use super::verdict::{Decision, Verdict};
use super::{arguments, authorize, listing, pins, rules, unlisted};
use crate::mcp::Tool;
use crate::relay::access::context::RequestContext;
use crate::relay::access::grant::Grant;

/// In order. The first to refuse a call ends it.
const GUARDS: [Guard; 5] =
    [listing::guard, unlisted::guard, arguments::guard, pins::guard, rules::guard];

/// `listing` is all that the server lists, or only this tool's name if that settles it.
pub async fn decide(
    context: &RequestContext,
    grant: &Grant,
    listing: &[Tool],
    name: &str,
    arguments: &str,
) -> Decision {
    let decision = decide_by_config(context, grant, listing, name, arguments);
    match listing.iter().find(|tool| tool.name == name) {
        Some(tool) => authorize::tighten(context, grant.label(), tool, decision).await,
        None => decision,
    }
}

/// All but the hook: for a call that [`decide`] has just let run, against a newer listing.
pub fn decide_by_config(
    context: &RequestContext,
    grant: &Grant,
    listing: &[Tool],
    name: &str,
    arguments: &str,
) -> Decision {
    let mut decision = Decision { verdict: Verdict::Asks, arguments: arguments.into(), by: None };
    let call = ProposedCall { context, grant, listing, name };
    match GUARDS.iter().try_for_each(|guard| guard(&call, &mut decision)) {
        Ok(()) => decision,
        Err((reason, by)) => decision.refused(reason, by),
    }
}
