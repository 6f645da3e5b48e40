//! Bounds on what a reply may make the reader hold.

use crate::json::Fields;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// One event, or a whole JSON body.
    pub max_event_bytes: usize,
    /// All the bytes of one reply.
    pub max_total_bytes: usize,
    /// Output items, and so the highest index.
    pub max_items: usize,
    pub max_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_event_bytes: 32 << 20,
            max_total_bytes: 256 << 20,
            max_items: 10_000,
            max_depth: 128,
        }
    }
}

impl Limits {
    /// The defaults, overridden by a JSON object.
    pub fn parse(json: &str) -> Result<Self, String> {
        let mut limits = Self::default();
        for (name, value) in Fields::parse(json).unwrap_or_default().iter() {
            let limit = match name {
                "max_event_bytes" => &mut limits.max_event_bytes,
                "max_total_bytes" => &mut limits.max_total_bytes,
                "max_items" => &mut limits.max_items,
                "max_depth" => &mut limits.max_depth,
                _ => return Err(["There is no limit named `", name, "`."].concat()),
            };
            let given = value
                .u64()
                .filter(|value| *value > 0)
                .map(|value| usize::try_from(value).unwrap_or(usize::MAX));
            *limit = given.ok_or_else(|| {
                ["The limit `", name, "` must be a whole number above 0."].concat()
            })?;
        }
        Ok(limits)
    }
}
