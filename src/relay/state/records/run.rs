//! The records of a response that is under way.

use super::record::{Kind, Record, json_text};
use crate::json::{Fields, Json, object};

/// Under a response's id, for as long as its run shows signs of life. The run writes only while it is
/// there, so once it is gone, what is stored is final.
pub struct RunLease {
    /// Random, since a retry can take the response over from a run that has stalled.
    pub holder: String,
    /// For a background response: the order to settle it, which its host's alarm gives if this expires.
    pub if_lapsed: Option<String>,
}

impl Record for RunLease {
    const TABLE: &'static str = "lease";

    fn read(fields: &Fields) -> Option<Self> {
        let if_lapsed = json_text(fields.get("if_lapsed"));
        Some(Self { holder: fields.string("holder").into(), if_lapsed })
    }

    fn write(&self) -> Json<'_> {
        object! { "holder": &self.holder, "if_lapsed": self.if_lapsed.as_ref().map(Json::trusted) }
    }

    fn label(&self) -> Option<(Kind, Option<u64>)> {
        Some((Kind::Lease, None))
    }
}

/// A stretch of a background response's event stream.
pub struct Events {
    pub stream: String,
    /// Whether more will be added to it. Its place is then the last, so that a rewrite moves no index.
    pub is_open: bool,
    /// The `sequence_number` of its first event, and the one after its last.
    pub first: u64,
    pub next: u64,
}

impl Events {
    /// Each event as it is sent, with its number.
    pub fn blocks(&self) -> impl Iterator<Item = (u64, &str)> {
        (self.first..).zip(self.stream.split_inclusive("\n\n"))
    }
}

impl Record for Events {
    const TABLE: &'static str = "events";

    fn read(fields: &Fields) -> Option<Self> {
        let stream = fields.get("stream").str()?.into();
        let (first, next) = (fields.get("first").u64()?, fields.get("next").u64()?);
        Some(Self { stream, first, next, is_open: false })
    }

    fn write(&self) -> Json<'_> {
        object! { "stream": &self.stream, "first": self.first, "next": self.next }
    }

    fn label(&self) -> Option<(Kind, Option<u64>)> {
        Some((Kind::Events, Some(if self.is_open { u32::MAX.into() } else { self.next })))
    }
}

/// A background response of the tool loop that may still be running.
pub struct Slot {
    pub response_id: String,
}

impl Record for Slot {
    const TABLE: &'static str = "slot";

    fn read(fields: &Fields) -> Option<Self> {
        Some(Self { response_id: fields.get("response_id").str()?.into() })
    }

    fn write(&self) -> Json<'_> {
        object! { "response_id": &self.response_id }
    }

    fn label(&self) -> Option<(Kind, Option<u64>)> {
        Some((Kind::Slot, None))
    }
}

/// A provider's background response whose end has not been seen, and which an erasure must cancel.
pub struct ProviderRun {
    pub response_id: String,
    pub upstream: Option<String>,
}

impl Record for ProviderRun {
    const TABLE: &'static str = "provider_run";

    fn read(fields: &Fields) -> Option<Self> {
        let upstream = fields.get("upstream").str().map(String::from);
        Some(Self { response_id: fields.get("response_id").str()?.into(), upstream })
    }

    fn write(&self) -> Json<'_> {
        object! { "response_id": &self.response_id, "upstream": self.upstream.as_ref() }
    }

    fn label(&self) -> Option<(Kind, Option<u64>)> {
        Some((Kind::ProviderRun, None))
    }
}
