//! A read-only view of JSON text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer as _};
use serde_json::value::RawValue;

/// One valid JSON value. A missing field or a value of the wrong type reads as nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

/// An object's fields, in order.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

impl Default for Raw<'_> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<'a> Raw<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<&RawValue>(text).map(|raw| Self(raw.get()))
    }

    /// Views text that this crate wrote or has already parsed.
    pub fn trusted(text: &'a str) -> Self {
        Self(text)
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub fn is_false(self) -> bool {
        self.0 == "false"
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    pub fn u64(self) -> Option<u64> {
        self.0.parse().ok()
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inside.as_bytes().contains(&b'\\') {
            return Some(inside.into());
        }
        Text.deserialize(&mut serde_json::Deserializer::from_str(self.0)).ok()
    }

    /// The string, or an empty one.
    pub fn string(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    pub fn is(self, expected: &str) -> bool {
        self.str().is_some_and(|text| text == expected)
    }

    /// A string's own text, or any other value as JSON. Providers send arguments and results both ways.
    pub fn as_text(self) -> Option<Cow<'a, str>> {
        self.str().or((!self.is_null()).then_some(self.0.into()))
    }

    pub fn fields(self) -> Fields<'a> {
        if self.is_object() { Fields::parse(self.0).unwrap_or_default() } else { Fields::default() }
    }

    /// Scans the whole object. For several fields, call [`Raw::fields`] once.
    pub fn get(self, key: &str) -> Self {
        self.fields().get(key)
    }

    pub fn items(self) -> Vec<Self> {
        let items = self.is_list().then(|| serde_json::from_str::<Vec<&RawValue>>(self.0).ok());
        items.flatten().unwrap_or_default().into_iter().map(|raw| Self(raw.get())).collect()
    }
}

impl<'a> Fields<'a> {
    /// Validates an object and splits it, in one pass.
    pub fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let fields = deserializer.deserialize_map(Fields(Vec::with_capacity(8)))?;
        deserializer.end().map(|()| fields)
    }

    /// Of two equal keys the last counts, as in `JSON.parse`.
    #[inline]
    pub fn get(&self, key: &str) -> Raw<'a> {
        self.0.iter().rev().find(|(name, _)| name == key).map_or(Raw::NULL, |(_, value)| *value)
    }

    pub fn string(&self, key: &str) -> Cow<'a, str> {
        self.get(key).string()
    }

    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Raw<'a>)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), *value))
    }

    pub(super) fn into_pairs(self) -> Vec<(Cow<'a, str>, Raw<'a>)> {
        self.0
    }

    /// A key that appears twice. Case is folded, since Go's decoder folds it.
    pub fn repeated_key(&self) -> Option<&str> {
        let mut seen = std::collections::HashSet::new();
        self.iter().map(|(key, _)| key).find(|key| !seen.insert(key.to_uppercase().to_lowercase()))
    }
}

impl<'de> de::Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key_seed(Key)? {
            self.0.push((key, Raw(map.next_value::<&RawValue>()?.get())));
        }
        Ok(self)
    }
}

struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Cow<'de, str>;

    fn deserialize<D: de::Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(Text)
    }
}

/// Reads a string as bytes, because serde refuses the half of a surrogate pair that a cut leaves.
struct Text;

impl<'de> DeserializeSeed<'de> for Text {
    type Value = Cow<'de, str>;

    fn deserialize<D: de::Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_bytes(self)
    }
}

impl<'de> de::Visitor<'de> for Text {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.to_owned().into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            // A lone surrogate is three invalid bytes, of which this is the first.
            if chunk.invalid() == [0xED] {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(text.into())
    }
}

/// Whether JSON text nests more than `limit` levels deep.
pub fn is_deeper_than(text: &str, limit: usize) -> bool {
    if text.len() <= limit || memchr::memchr2_iter(b'{', b'[', text.as_bytes()).nth(limit).is_none()
    {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    text.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}
