//! What can be decided of a tool before any call.

use std::collections::HashSet;

use super::guard::{ProposedCall, Refusal};
use super::verdict::{Decision, Reason};
use super::{pins, rules, unlisted};
use crate::config::call_rule::CallAccess;
use crate::config::{Access, Drift};
use crate::mcp::Tool;
use crate::relay::access::context::RequestContext;
use crate::relay::access::grant::Grant;
use crate::relay::state::audit::{AuditEntry, Outcome};
use crate::relay::state::platform::Hook;

pub fn guard(call: &ProposedCall, _: &mut Decision) -> Result<(), Refusal> {
    let least = call.definitions().map(|tool| is_visible(call.context, call.grant, tool)).min();
    if least == Some(true) { Ok(()) } else { Err((Reason::NoSuchTool, None)) }
}

/// Whether a call must be decided by what the server lists now, as its name is too little.
pub fn needs_definition(context: &RequestContext, grant: &Grant) -> bool {
    let config = &context.config;
    config.lock.is_some() || grant.policy.reads_annotations() || config.has_pins_on(grant.label())
}

/// Whether a call cannot be decided without the server's listing.
pub fn needs_listing(context: &RequestContext, grant: &Grant) -> bool {
    needs_definition(context, grant)
        || unlisted::has_guarded_tools(&context.config, grant.label())
        || context.platform.has_hook(Hook::Authorize)
}

/// The part of a listing by which every call is decided as it would be by the whole.
pub fn relevant(context: &RequestContext, grant: &Grant, mut listing: Vec<Tool>) -> Vec<Tool> {
    let allowed = listing.iter().filter(|tool| {
        grant.policy.visible.admits_name(&tool.name)
            && grant.policy.access(&tool.outline()) != Access::Hidden
    });
    let names = allowed.chain(pins::witnesses(context, grant, &listing)).map(|tool| &*tool.name);
    let guarded = unlisted::guarded_names(&context.config, grant.label());
    let names: HashSet<_> = names.chain(guarded).map(String::from).collect();
    listing.retain(|tool| names.contains(&tool.name));
    listing
}

/// Whether the filter and the lock show a tool. Drift from the lock is audited.
pub fn is_visible(context: &RequestContext, grant: &Grant, tool: &Tool) -> bool {
    if grant.policy.access(&tool.outline()) == Access::Hidden {
        return false;
    }
    let Some(lock) = &context.config.lock else { return true };
    let outcome = match tool.parsed().map(|tool| lock.drift(grant.label(), &tool)) {
        Some(None) => return true,
        Some(Some(Drift::New)) => Outcome::New,
        Some(Some(Drift::Changed)) | None => Outcome::Changed,
    };
    context.audit.note(AuditEntry::drift(grant.label(), &tool.name, outcome));
    false
}

/// The most that any call to a visible tool can get.
pub fn best_access(context: &RequestContext, grant: &Grant, tool: &Tool) -> CallAccess {
    let rules = rules::of_tool(&context.config, grant.label(), &tool.name);
    rules::best(&rules, rules::approval(&grant.policy, tool))
        .min(rules::approval(&grant.own_policy, tool))
}
