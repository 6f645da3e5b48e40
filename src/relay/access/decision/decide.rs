//! From a call as it was made to what becomes of it.

use super::listing::{approval, is_visible};
use super::verdict::{Decision, Reason, Verdict};
use super::{authorize, pins, rules, unlisted};
use crate::config::Policy;
use crate::config::call_rule::CallAccess;
use crate::json::{Raw, Unreadable, check_keys_throughout, schema};
use crate::mcp::Tool;
use crate::relay::access::context::RequestContext;
use crate::relay::access::grant::Grant;
use crate::relay::state::audit::DecidedBy;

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
    // A server can list a name twice, and a call might reach either.
    let definitions: Vec<_> = listing.iter().filter(|tool| tool.name == name).collect();
    if definitions.iter().map(|tool| is_visible(context, grant, tool)).min() != Some(true) {
        return decision.refused(Reason::NoSuchTool, None);
    }
    if let Some((reason, by)) = unlisted::refusal(&context.config, grant.label(), listing, name) {
        return decision.refused(reason, Some(by));
    }
    let pinned = match read_arguments(arguments) {
        Ok(arguments) => pins::apply(context, grant, listing, name, arguments),
        Err(problem) => return decision.refused(Reason::Arguments(problem), None),
    };
    decision.arguments = match pinned {
        Ok(pinned) => pinned.into(),
        Err((cause, pin)) => {
            return decision.refused(Reason::not_called(&cause), Some(DecidedBy::Pin(pin)));
        }
    };

    let least = |policy: &Policy| {
        definitions.iter().map(|tool| approval(policy, tool)).min().unwrap_or_default()
    };
    let rules = rules::of_tool(&context.config, grant.label(), name);
    let ruled = definitions.iter().filter(|_| !rules.is_empty());
    let declared = ruled.flat_map(|tool| schema::names(tool.input_schema())).collect();
    let ruling = match rules::apply(
        &rules,
        Raw::trusted(&decision.arguments),
        &declared,
        least(&grant.policy),
    ) {
        Ok(ruling) => ruling,
        Err((problem, rule)) => {
            return decision.refused(Reason::Arguments(problem), Some(DecidedBy::Rule(rule)));
        }
    };
    let access = ruling.access.min(least(&grant.own_policy));
    let verdict = match access {
        CallAccess::Runs => Verdict::Runs,
        CallAccess::Asks => Verdict::Asks,
        CallAccess::Refused => Verdict::Refused(Reason::Stated(ruling.reason())),
    };
    let by =
        ruling.rule.filter(|_| access == ruling.access).map(|(index, _)| DecidedBy::Rule(index));
    Decision { verdict, by, ..decision }
}

/// With a key twice, a person could approve one value and the server use the other.
fn read_arguments(text: &str) -> Result<Raw<'_>, Unreadable> {
    let arguments = Raw::parse(text)?;
    if !arguments.is_object() {
        return Err(Unreadable::WrongType("an object"));
    }
    check_keys_throughout(arguments).map(|()| arguments)
}
