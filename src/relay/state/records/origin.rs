//! Who ran the tools where an id was made.

use crate::config::relay::{RelayConfig, Upstream};
use crate::json::{Fields, Json};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ItemOrigin {
    /// The record is from a release that had one upstream.
    #[default]
    Unknown,
    Relay,
    /// With the upstream's name, if it has one.
    Provider(Option<String>),
}

impl ItemOrigin {
    pub fn at(upstream: &Upstream) -> Self {
        if upstream.hosted().is_some() {
            Self::Provider(upstream.name.clone())
        } else {
            Self::Relay
        }
    }

    pub fn upstream(&self) -> Option<String> {
        if let Self::Provider(name) = self { name.clone() } else { None }
    }

    /// Whether its ids mean anything at this upstream. One with no name is from a lone `upstream`,
    /// which a list is taken to have kept first.
    pub fn is_known_at(&self, config: &RelayConfig, upstream: &Upstream) -> bool {
        let upstreams = config.upstreams();
        match self {
            Self::Unknown => {
                upstreams.first().is_some_and(|first| Self::at(first) == Self::at(upstream))
            }
            Self::Provider(None) => {
                let first = upstreams.iter().find(|upstream| upstream.hosted().is_some());
                first.is_some_and(|first| first.name == upstream.name)
            }
            named => *named == Self::at(upstream),
        }
    }

    pub(super) fn read(fields: &Fields) -> Self {
        match fields.get("made_by").str().as_deref() {
            Some("provider") => Self::Provider(fields.get("upstream").str().map(String::from)),
            // Only the tool loop ever stored content.
            _ if fields.has("made_by") || fields.has("content") => Self::Relay,
            _ => Self::Unknown,
        }
    }

    pub(super) fn sign<'a>(&'a self, record: Json<'a>) -> Json<'a> {
        match self {
            Self::Unknown => record,
            Self::Relay => record.with("made_by", "relay"),
            Self::Provider(name) => {
                record.with("made_by", "provider").with("upstream", name.as_ref())
            }
        }
    }
}
