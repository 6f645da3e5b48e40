//! What is stored of a provider's item.

use crate::json::{Object, Raw};
use crate::relay::state::records::{ItemDetail, ItemOrigin, ItemRecord};
use crate::relay::state::store::{Operation, digest};
use crate::relay::wire::item::{Item, ItemKind};

/// The write that makes an id its owner's, with what a later request is checked against.
/// None if the id `is_known` and there is nothing to add.
pub fn item_write(
    origin: &ItemOrigin,
    id: &str,
    item: &Item,
    (is_known, is_done): (bool, bool),
    max_items: u32,
) -> Option<Operation> {
    let detail = match item.kind {
        ItemKind::McpCall if is_done => item
            .fields
            .get("approval_request_id")
            .str()
            .map(|request| ItemDetail::Answers(request.into())),
        ItemKind::McpListTools if is_done => {
            listing_digest(&item.fields, max_items).map(ItemDetail::ProviderListing)
        }
        _ => None,
    };
    match detail {
        Some(detail) => Some(Operation::put(id, &ItemRecord::of(origin, detail))),
        None => {
            (!is_known).then(|| Operation::put_new(id, &ItemRecord::of(origin, ItemDetail::None)))
        }
    }
}

/// Covers all that a provider's filter and approval setting read from a listing, and is stored.
/// None for a listing that the provider might read another way.
pub fn listing_digest(item: &Object, max_items: u32) -> Option<String> {
    const HINTS: [&str; 2] = ["read_only", "readOnlyHint"];
    let mut tools = Vec::new();
    if !item.get("tools").is_list() {
        return None;
    }
    for tool in item.get("tools").items() {
        let tool = Object::read(tool).and_then(|tool| tool.spelt(&["name", "annotations"])).ok()?;
        let hints =
            Object::optional(tool.get("annotations")).and_then(|hints| hints.spelt(&HINTS)).ok()?;
        let [snake_case, camel_case] = HINTS.map(|hint| hints.get(hint));
        let is_flag = |hint: Raw| hint.is_null() || hint.is_true() || hint.is_false();
        if !is_flag(snake_case) || !is_flag(camel_case) || tools.len() >= max_items as usize {
            return None;
        }
        tools.push((tool.name("name").ok()??, snake_case.is_true(), camel_case.is_true(), false));
    }
    Some(digest(&serde_json::json!([item.name("server_label").ok()??, tools]).to_string()))
}
