//! Merges a response's final output with the items that were streamed.

use super::ids::Ids;
use super::output::{Item, Output};
use crate::json::Raw;

impl Output {
    /// Takes the terminal event's items as the truth, but keeps each streamed item that they omit.
    pub fn reconcile(&mut self, finals: Vec<Item>) {
        let handed_on = self.text();
        let streamed = std::mem::take(&mut self.items);
        let counterparts = counterparts(&streamed, &finals);
        let mut finals = finals.into_iter().enumerate().peekable();
        let fresh_text = std::mem::take(&mut self.fresh_text);
        let was_revised = self.was_revised;
        for (item, counterpart) in streamed.into_iter().zip(counterparts) {
            let Some(counterpart) = counterpart else {
                self.items.push(item);
                continue;
            };
            let mut item = Some(item);
            while let Some((index, last)) = finals.next_if(|(index, _)| *index <= counterpart) {
                self.items.push(
                    item.take_if(|_| index == counterpart).unwrap_or_else(|| Item::new(Raw::NULL)),
                );
                self.replace(self.items.len() - 1, last);
            }
        }
        finals.for_each(|(_, last)| _ = self.push(last));
        let text = self.text();
        let added = text.strip_prefix(&handed_on);
        self.was_revised = was_revised || added.is_none();
        self.fresh_text = fresh_text + added.unwrap_or_default();
        self.changes.mark(0);
        self.changes.is_text_rewritten = true;
    }
}

/// For each streamed item, the final item with its id or else, as ids can change, the next of its type.
fn counterparts(streamed: &[Item], finals: &[Item]) -> Vec<Option<usize>> {
    let mut by_id = Ids::default();
    finals.iter().enumerate().for_each(|(index, item)| by_id.set(&item.id, index));
    let same_id =
        |item: &Item| by_id.get(&item.id).filter(|index| finals[*index].kind == item.kind);
    let mut is_taken = vec![false; finals.len()];
    streamed.iter().filter_map(same_id).for_each(|index| is_taken[index] = true);
    let mut searched = Ids::default();
    let next_of_kind = |item: &Item| {
        same_id(item).or_else(|| {
            let from = searched.get(&item.kind).unwrap_or(0);
            let found = (from..finals.len())
                .find(|index| !is_taken[*index] && finals[*index].kind == item.kind);
            searched.set(&item.kind, found.map_or(finals.len(), |index| index + 1));
            found
        })
    };
    streamed.iter().map(next_of_kind).collect()
}
