//! A response of store version 1, which is one list of all the items of its conversation.

use crate::json::{Fields, Json, Raw};
use crate::relay::state::records::{ItemRecord, OpenApproval, Tombstone};
use crate::relay::state::store::{Key, Operation, Row, tail};
use crate::relay::tool_loop::output::new_response;
use crate::relay::wire::item::ItemKind;

/// Splits off the response's own output: the last items, whose ids end as its own does.
pub fn split<'a>(id: &str, conversation: &'a str) -> (Vec<Raw<'a>>, Vec<Raw<'a>>) {
    let mut items: Vec<_> = Raw::trusted(conversation).items().collect();
    let last_input = items.iter().rposition(|item| !item.get("id").string().ends_with(tail(id)));
    let output = items.split_off(last_input.map_or(0, |last| last + 1));
    (items, output)
}

/// Its settings, time and ending were not kept, so they are the defaults and what its output shows.
pub fn fields(id: &str, output: &[String]) -> Json<'static> {
    let is_cut = output.is_empty()
        || output.iter().any(|item| Raw::trusted(item).get("status").is("incomplete"));
    let response = new_response(id, 0, &Fields::default(), Json::List(Vec::new()));
    response.with("model", "").with("status", if is_cut { "incomplete" } else { "completed" })
}

/// The writes that erase its output's own records.
pub fn erasure(output: &[String]) -> Vec<Operation> {
    let writes = output.iter().flat_map(|item| {
        let item = Raw::trusted(item).fields();
        let (id, is_approval) =
            (item.string("id"), ItemKind::of(&item) == ItemKind::McpApprovalRequest);
        let own = Key::of::<ItemRecord>(&id);
        let own = if is_approval {
            Operation::Put(own, Row::of(&Tombstone { order: None }))
        } else {
            Operation::delete(own)
        };
        [
            own,
            Operation::delete(Key::of::<OpenApproval>(&id)),
            Operation::delete(Key::named("draft", &id)),
        ]
    });
    writes.collect()
}
