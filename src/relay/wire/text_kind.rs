//! The kinds of text that a model writes, and how each is spelt in items and events.

use super::event::Event;
use super::item::ItemKind;
use crate::json::{Json, Raw, object};

#[derive(Clone, Copy, PartialEq)]
pub enum TextKind {
    Text,
    Refusal,
    Reasoning,
    Summary,
}

struct Spelling {
    part_type: &'static str,
    /// The field of the part, and of the last event, that holds the text.
    field: &'static str,
    delta: Event,
    done: Event,
}

impl TextKind {
    fn spelling(self) -> Spelling {
        let (part_type, field, delta, done) = match self {
            Self::Text => ("output_text", "text", Event::TextDelta, Event::TextDone),
            Self::Refusal => ("refusal", "refusal", Event::RefusalDelta, Event::RefusalDone),
            Self::Reasoning => {
                ("reasoning_text", "text", Event::ReasoningDelta, Event::ReasoningDone)
            }
            Self::Summary => ("summary_text", "text", Event::SummaryDelta, Event::SummaryDone),
        };
        Spelling { part_type, field, delta, done }
    }

    const ALL: [Self; 4] = [Self::Text, Self::Refusal, Self::Reasoning, Self::Summary];

    /// The kind whose deltas are events of this type.
    pub fn of_delta(event_type: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.spelling().delta.name() == event_type)
    }

    /// The kind of a part, and its text.
    pub fn of_part(part: Raw<'_>) -> Option<(Self, Raw<'_>)> {
        let kind =
            Self::ALL.into_iter().find(|kind| part.get("type").is(kind.spelling().part_type))?;
        Some((kind, part.get(kind.spelling().field)))
    }

    /// The field of an event that gives the place of its part.
    pub fn index_field(self) -> &'static str {
        if self == Self::Summary { "summary_index" } else { "content_index" }
    }

    pub fn item_kind(self) -> ItemKind {
        if matches!(self, Self::Text | Self::Refusal) {
            ItemKind::Message
        } else {
            ItemKind::Reasoning
        }
    }

    /// The item's list that its part is in.
    pub fn list(self) -> &'static str {
        if self == Self::Summary { "summary" } else { "content" }
    }

    pub fn part<'a>(self, text: &'a str, annotations: &'a [String]) -> Json<'a> {
        let Spelling { part_type, field, .. } = self.spelling();
        let part = self.with_logprobs(object! { "type": part_type }.with(field, text));
        if self == Self::Text {
            part.with("annotations", Json::list(annotations.iter().map(Json::trusted)))
        } else {
            part
        }
    }

    pub fn opening_event(self) -> (Event, Json<'static>) {
        let event = if self == Self::Summary { Event::SummaryPartAdded } else { Event::PartAdded };
        (event, self.payload("part", self.part("", &[])))
    }

    pub fn delta_event(self, delta: &str) -> (Event, Json<'_>) {
        (self.spelling().delta, self.with_logprobs(self.payload("delta", delta.into())))
    }

    pub fn closing_events<'a>(self, text: &'a str, part: Json<'a>) -> [(Event, Json<'a>); 2] {
        let Spelling { field, done, .. } = self.spelling();
        let part_done =
            if self == Self::Summary { Event::SummaryPartDone } else { Event::PartDone };
        [
            (done, self.with_logprobs(self.payload(field, text.into()))),
            (part_done, self.payload("part", part)),
        ]
    }

    fn payload<'a>(self, key: &'static str, value: Json<'a>) -> Json<'a> {
        object! {}.and(self.index_field(), 0_u64.into()).and(key, value)
    }

    fn with_logprobs(self, fields: Json) -> Json {
        if self == Self::Text { fields.and("logprobs", Vec::new().into()) } else { fields }
    }
}
