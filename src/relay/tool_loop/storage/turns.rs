//! A stored conversation. Each turn holds only what it added, and the store walks them in one call.

use std::collections::HashSet;

use super::read::StoredResponse;
use super::version_1;
use crate::json::Raw;
use crate::relay::access::context::RequestContext;
use crate::relay::access::input::Previous;
use crate::relay::state::records::{Content, ItemOrigin, ItemRecord, Progress, Record, Tombstone};
use crate::relay::state::store::Key;
use crate::relay::wire::error::{ApiError, Code};
use crate::relay::wire::item::ItemKind;

const PARAM: &str = "previous_response_id";

/// The items that a request goes on from, each as JSON text: all of this response's, and of those before it.
pub async fn conversation(
    context: &RequestContext,
    id: &str,
    mut previous: Previous,
) -> Result<Vec<String>, ApiError> {
    let unknown = || ApiError::not_stored(PARAM, "response");
    if previous.record.origin != ItemOrigin::Relay {
        return Err(unknown());
    }
    if previous.record.progress != Progress::Ended {
        // SDKs send a request again after a 409, by which time a hang-up has been heard of.
        if StoredResponse::load(context, id).await?.is_some_and(|stored| stored.is_running()) {
            return Err(ApiError::new(
                409,
                Code::ResponseInProgress,
                "That response has not ended yet.",
            )
            .at(PARAM));
        }
        previous = Previous::load(context, id, true).await?.ok_or_else(unknown)?;
    }
    drop(previous.record);
    items_of(context, turns(context, previous.chain)?).await
}

/// The same without the response's own output.
pub(super) async fn input(context: &RequestContext, id: &str) -> Result<Vec<String>, ApiError> {
    let found = Previous::load(context, id, true).await?;
    let Previous { record, chain } =
        found.ok_or_else(|| ApiError::unknown_id("response_id", "response"))?;
    if let Some(all) = record.conversation {
        return Ok(version_1::split(id, &all)
            .0
            .into_iter()
            .map(|item| item.text().into())
            .collect());
    }
    let mut turns = turns(context, chain)?;
    if let Some(own) = turns.last_mut() {
        own.truncate(1);
    }
    items_of(context, turns).await
}

/// A turn that was deleted has no content.
fn turns(context: &RequestContext, chain: Option<String>) -> Result<Vec<Vec<Content>>, ApiError> {
    match chain.as_deref().map(Raw::trusted) {
        Some(chain) if chain.is_list() => {
            let turn = |rows: Raw| {
                let rows = rows.items().map(Raw::string).filter(|row| !Tombstone::is(row));
                rows.map(|row| Content::decode(&row)).collect()
            };
            chain.items().map(turn).collect()
        }
        Some(word) if word.text() == "too_large" => {
            Err(ApiError::conversation_too_large(context.limits().max_body_bytes))
        }
        _ => {
            let message = "An earlier turn of that conversation is no longer in the store. Send the history whole.";
            Err(ApiError::new(404, Code::NotFound, message).at(PARAM))
        }
    }
}

async fn items_of(
    context: &RequestContext,
    turns: Vec<Vec<Content>>,
) -> Result<Vec<String>, ApiError> {
    let mut has_gaps = turns.iter().any(Vec::is_empty);
    let (mut items, mut references) = (Vec::new(), Vec::new());
    for Content(content) in turns.into_iter().flatten() {
        if !content.starts_with('[') {
            items.push(Some(content));
            continue;
        }
        for item in Raw::trusted(&content).items() {
            let fields = item.fields();
            let is_reference = ItemKind::of(&fields) == ItemKind::Reference;
            references
                .extend(is_reference.then(|| (items.len(), fields.string("id").into_owned())));
            items.push((!is_reference).then(|| item.text().into()));
        }
    }
    let keys = references.iter().map(|(_, id)| Key::of::<ItemRecord>(id));
    for ((place, id), stored) in references.iter().zip(context.store.load(keys.collect()).await?) {
        items[*place] = stored
            .as_deref()
            .map(ItemRecord::decode)
            .transpose()?
            .and_then(|record| record.item(id));
        has_gaps |= items[*place].is_none();
    }
    let mut items: Vec<_> = items.into_iter().flatten().collect();
    if has_gaps {
        drop_halves(&mut items);
    }
    Ok(items)
}

/// A model server refuses an output whose call is missing, and the relay a call that was never answered.
/// The calls of the last turn are for the next request to answer.
fn drop_halves(items: &mut Vec<String>) {
    let parts: Vec<_> = items
        .iter()
        .map(|item| Raw::trusted(item).fields())
        .map(|item| (ItemKind::of(&item), item.string("call_id").into_owned()))
        .collect();
    let ids_of = |wanted: fn(ItemKind) -> bool| -> HashSet<_> {
        parts.iter().filter(|(kind, _)| wanted(*kind)).map(|(_, id)| id).collect()
    };
    let (calls, outputs) = (ids_of(ItemKind::is_client_call), ids_of(ItemKind::is_tool_output));
    let last_input = parts.iter().rposition(|(kind, _)| kind.is_tool_output()).unwrap_or(0);
    let mut whole = parts.iter().enumerate().map(|(place, (kind, id))| match kind {
        _ if kind.is_tool_output() => calls.contains(id),
        _ if kind.is_client_call() => outputs.contains(id) || place >= last_input,
        _ => true,
    });
    items.retain(|_| whole.next().unwrap_or(true));
}
