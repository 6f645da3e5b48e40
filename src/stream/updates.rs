//! From one snapshot to the next, so that following a long reply does not cost the square of its length.
//!
//! An update is `{grow, kept, tail}`. `grow` has a path and an addition for each string or list that
//! only grew. `tail` is a snapshot of the items from the first that changed, and `kept` says how much
//! of each list, and whether the text, goes before it.

use super::changes::{Changes, Destination};
use super::formats::Format;
use super::output::Item;
use super::reply::Reply;
use super::snapshot::{Counts, all_items, snapshot_from, text_of};
use crate::json::{Json, Raw, object};

/// The counts before each item that a UI has, and after the last.
pub struct Shown(Vec<Counts>);

impl Default for Shown {
    fn default() -> Self {
        Self(vec![[0; 3]])
    }
}

impl Shown {
    pub fn update(&mut self, replies: &[&Reply], changes: Changes, added_text: &str) -> String {
        let (current, earlier) = match replies.split_last() {
            Some((last, earlier)) => (last.output.items.len(), earlier),
            None => (0, replies),
        };
        let start: usize = earlier.iter().map(|reply| reply.output.items.len()).sum();
        let is_first = self.0.len() == 1;
        let is_text_kept = !changes.is_text_rewritten && !is_first;
        let from = changes.from.or((!is_text_kept).then_some(current));
        let items = if from.is_some() { all_items(replies) } else { Vec::new() };
        let from = from.map(|from| {
            with_their_calls(&items, (start + from.min(current)).min(self.0.len() - 1))
        });

        let mut grow = Vec::new();
        for (Destination { position, channel, part }, addition) in changes.growth {
            let counts = self
                .0
                .get(start + position..=start + position + 1)
                .filter(|_| from.is_none_or(|from| start + position < from));
            let Some(&[[item, _, call], [next_item, _, next_call]]) = counts else { continue };
            if next_item == item {
                continue;
            }
            let mut path = vec!["output".into(), item.into()];
            if let Some((list, _)) = channel.part {
                path.push(list.into());
                path.push(part.into());
            } else if channel.item == "mcp_call" && next_call > call {
                grow.push(growth(
                    vec!["mcp_calls".into(), call.into()],
                    channel.field,
                    addition.clone(),
                ));
            }
            grow.push(growth(path, channel.field, addition));
        }
        let Some(from) = from else {
            grow.push(growth(Vec::new(), "text", added_text.into()));
            return object! { "grow": grow }.to_text();
        };
        self.0.truncate(from + 1);
        let [output, tool_lists, mcp_calls] = self.0.last().copied().unwrap_or_default();
        let kept = object! { "text": is_text_kept, "output": output, "tool_lists": tool_lists, "mcp_calls": mcp_calls };
        let text = if is_text_kept { added_text } else { &text_of(replies) };
        let tail = snapshot_from(replies, items.get(from..).unwrap_or_default(), text, &mut self.0);
        object! { "grow": grow, "kept": kept, "tail": Json::trusted(tail) }.to_text()
    }
}

fn growth<'a>(mut path: Vec<Json<'a>>, field: &'a str, addition: Json<'a>) -> Json<'a> {
    path.push(field.into());
    vec![path.into(), addition].into()
}

/// Where a result is an item of its own, it changes its call, which must be sent again.
fn with_their_calls(items: &[&Item], mut from: usize) -> usize {
    let mut position = items.len();
    while position > from {
        position -= 1;
        let json = items[position].json.to_text();
        if let Some(id) = Format::answered_call(items[position], Raw::trusted(&json)) {
            from = items[..from].iter().position(|call| call.id == id).unwrap_or(from);
        }
    }
    from
}
