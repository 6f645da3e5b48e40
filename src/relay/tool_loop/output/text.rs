//! What the model writes, as items and their deltas.

use super::response::{Output, Stop};
use crate::relay::wire::text_kind::TextKind;
use crate::json::{Json, object};
use crate::relay::tool_loop::conversation::OpaqueState;
use crate::relay::tool_loop::storage::Delivery;
use crate::relay::wire::event::Event;
use crate::relay::wire::item::ItemKind;

impl Output {
    pub fn write(&mut self, kind: TextKind, delta: &str) -> Result<(), Stop> {
        if delta.is_empty() {
            return Ok(());
        }
        if self.open_text.as_ref().is_none_or(|(open, ..)| *open != kind) {
            if self.items.len() >= self.context.limits().max_items as usize {
                return Err(Stop::Incomplete("max_items"));
            }
            let index = self.add_written(kind.item_kind());
            let (event, payload) = kind.opening_event();
            self.emit_for(index, event, payload);
            self.open_text = Some((kind, index, String::new()));
        }
        if let Some((_, index, text)) = &mut self.open_text {
            text.push_str(delta);
            let index = *index;
            self.emit_delta(index, kind, delta);
        }
        Ok(())
    }

    fn add_written(&mut self, kind: ItemKind) -> usize {
        let fields = object! { "status": "in_progress", "content": Vec::new() };
        let fields = match kind {
            ItemKind::Message => fields.with("role", "assistant"),
            _ => fields.with("summary", Json::List(Vec::new())),
        };
        self.add(kind, self.new_id(kind), fields)
    }

    pub fn annotate(&mut self, annotation: String) {
        let Some((TextKind::Text, index, _)) = &self.open_text else { return };
        let payload = object! { "content_index": 0_u64, "annotation_index": self.annotations.len(), "annotation": Json::trusted(&annotation) };
        self.emit_for(*index, Event::AnnotationAdded, payload);
        self.annotations.push(annotation);
    }

    /// The item of a tool that the provider ran, under an id of the relay's.
    pub fn provider_item(&mut self, item: &str) -> Result<(), Stop> {
        if self.items.len() >= self.context.limits().max_items as usize {
            return Err(Stop::Incomplete("max_items"));
        }
        let item = Json::trusted(self.context.secrets.scrub_result(item).into_owned());
        let index = self.add(ItemKind::Other, self.new_id(ItemKind::Other), item);
        self.close(index);
        Ok(())
    }

    /// Takes back the text that is being written. In a stream its deltas have gone, so its item ends empty.
    pub fn retract_text(&mut self) {
        match &mut self.open_text {
            Some((_, _, text)) if self.writer.delivery != Delivery::Whole => text.clear(),
            open => self.items.truncate(open.take().map_or(usize::MAX, |(_, index, _)| index)),
        }
    }

    /// Puts a turn's model state on its reasoning item, or on a new one if that has ended.
    pub fn carry_state(&mut self, state: &OpaqueState) {
        let encoded = state.encode(&self.writer.id);
        OpaqueState::record_id(&encoded).iter().for_each(|id| self.store_state(id));
        match &self.open_text {
            Some((kind, index, _)) if kind.item_kind() == ItemKind::Reasoning => {
                self.set(*index, "encrypted_content", encoded)
            }
            _ => {
                let index = self.add_written(ItemKind::Reasoning);
                self.set(index, "encrypted_content", encoded);
                self.set(index, "status", "completed");
                self.close(index);
            }
        }
    }
}
