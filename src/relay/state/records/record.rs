//! What all records share.

use crate::json::{Fields, Json, Raw, object};
use crate::relay::wire::error::{ApiError, Code};

const VERSION: u64 = 2;

/// What the store must know of a row to walk, list, erase and evict. `src/js/worker/store/table.ts` has them too.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Response,
    Content,
    Approval,
    Lease,
    Events,
    Slot,
    ProviderRun,
    Session,
    Marker,
    Counter,
    Connection,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Response => "response",
            Self::Content => "content",
            Self::Approval => "approval",
            Self::Lease => "lease",
            Self::Events => "events",
            Self::Slot => "slot",
            Self::ProviderRun => "provider_run",
            Self::Session => "session",
            Self::Marker => "marker",
            Self::Counter => "counter",
            Self::Connection => "connection",
        }
    }
}

pub trait Record: Sized {
    const TABLE: &'static str;

    fn read(fields: &Fields) -> Option<Self>;
    /// A field that is null is left out.
    fn write(&self) -> Json<'_>;

    /// Its kind, and its place among the rows of that kind.
    fn label(&self) -> Option<(Kind, Option<u64>)> {
        None
    }

    /// The id of the record of the same table that it follows.
    fn parent(&self) -> Option<String> {
        None
    }

    fn encode(&self) -> String {
        let mut fields = self.write();
        fields.remove_nulls();
        fields.with("version", VERSION).to_text()
    }

    /// Version 2 only added fields and tables, so version 1 is read as it is.
    fn decode(text: &str) -> Result<Self, ApiError> {
        let fields = Fields::parse(text);
        let fields =
            fields.filter(|fields| matches!(fields.get("version").u64(), Some(1..=VERSION)));
        fields.and_then(|fields| Self::read(&fields)).ok_or_else(|| {
            let message = "A stored record is damaged, or was written by a newer relay.";
            ApiError::new(500, Code::StoreFailed, message)
        })
    }
}

/// What is left in place of an erased response or approval.
pub struct Tombstone {
    /// Where the response stood in its owner's list, for a client that deletes as it pages.
    pub order: Option<u64>,
}

impl Tombstone {
    pub fn is(text: &str) -> bool {
        text.starts_with(r#"{"erased":true"#)
    }
}

impl Record for Tombstone {
    const TABLE: &'static str = "response";

    fn read(fields: &Fields) -> Option<Self> {
        Some(Self { order: fields.get("order").u64() })
    }

    fn write(&self) -> Json<'_> {
        object! { "erased": true, "order": self.order }
    }
}

pub fn json_text(value: Raw) -> Option<String> {
    (!value.is_null()).then(|| value.text().into())
}

pub fn strings(list: Raw) -> Vec<String> {
    list.items().map(|item| item.string().into()).collect()
}
