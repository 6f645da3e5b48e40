//! The app's `authorize` hook, which can only tighten. Whatever goes wrong with it refuses the call.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use super::verdict::{Decision, Reason, Verdict};
use crate::config::call_rule::CallAccess;
use crate::json::{
    Json, Raw, Unreadable, check_folded_keys_throughout, loose_name, object, quote_inexact_numbers,
    schema,
};
use crate::mcp::Tool;
use crate::relay::access::context::RequestContext;
use crate::relay::state::audit::DecidedBy;
use crate::relay::state::platform::Hook;

const MALFORMED: &str = "The `authorize` hook must return `{access, reason?}` or undefined.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    access: CallAccess,
    reason: Option<String>,
}

pub async fn tighten(
    context: &RequestContext,
    label: &str,
    tool: &Tool,
    decision: Decision,
) -> Decision {
    let access = match decision.verdict {
        Verdict::Runs if context.platform.has_hook(Hook::Authorize) => CallAccess::Runs,
        Verdict::Asks if context.platform.has_hook(Hook::Authorize) => CallAccess::Asks,
        _ => return decision,
    };
    let by = Some(DecidedBy::Authorize);
    let reason = match ask(context, label, tool, Raw::trusted(&decision.arguments), access).await {
        Ok(None) => return decision,
        Ok(Some(answer)) if answer.access >= access => return decision,
        Ok(Some(Answer { access: CallAccess::Asks, .. })) => {
            return Decision { verdict: Verdict::Asks, by, ..decision };
        }
        Ok(Some(Answer { reason: Some(reason), .. })) if !reason.trim().is_empty() => {
            Reason::Stated(context.secrets.scrub_text(&reason).into())
        }
        Ok(Some(_)) => Reason::not_called("The app refuses this call."),
        Err(reason) => reason,
    };
    decision.refused(reason, by)
}

async fn ask(
    context: &RequestContext,
    label: &str,
    tool: &Tool,
    arguments: Raw<'_>,
    access: CallAccess,
) -> Result<Option<Answer>, Reason> {
    check_spelling(tool, arguments).map_err(Reason::Arguments)?;
    let call = object! {
        "client": &context.owner.client,
        "user": context.owner.user.as_ref(),
        "claims": context.caller.claims().or(Raw::trusted("{}")),
        "server_label": label,
        "tool": &tool.name,
        "arguments": Json::trusted(quote_inexact_numbers(arguments)),
        "access": json!(access),
    };
    let answer = context.hooks.ask(Hook::Authorize, call.to_text()).await;
    let answer = answer.map_err(|failure| Reason::not_called(&failure.message))?;
    // serde would take a list for the fields in order.
    let read = |text: String| serde_json::from_str(&text).ok().filter(|_| text.starts_with('{'));
    answer.map(|text| read(text).ok_or_else(|| Reason::not_called(MALFORMED))).transpose()
}

/// The hook would read `max_amount`, and a lenient server `Max_Amount` or `maxAmount`.
fn check_spelling(tool: &Tool, arguments: Raw) -> Result<(), Unreadable> {
    check_folded_keys_throughout(arguments)?;
    let declared: HashSet<_> = schema::names(tool.input_schema()).collect();
    let lookalikes: HashSet<_> = declared.iter().map(|name| loose_name(name)).collect();
    let mut keys = arguments.entries().map(|(key, _)| key);
    let misspelt =
        keys.find(|key| !declared.contains(key) && lookalikes.contains(&loose_name(key)));
    misspelt.map_or(Ok(()), |key| Err(Unreadable::AmbiguousKey(key.into())))
}
