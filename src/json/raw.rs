//! A read-only view of JSON text.

use std::borrow::Cow;

use super::grammar::{Fault, byte_at, key_end, plain_end, space_end, value_end};
use super::strings::unescape;

/// Where a text stops being JSON, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotJson {
    pub line: usize,
    pub column: usize,
}

/// One valid JSON value, read as `JSON.parse` reads it. A missing field or a value of the wrong
/// type reads as nothing, so text that is policed and passed on is read as an [`super::Object`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

/// An object's fields, in order.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a>(pub(super) Vec<(Cow<'a, str>, Raw<'a>)>);

impl Default for Raw<'_> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<'a> Raw<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(text: &'a str) -> Result<Self, NotJson> {
        let (bytes, start) = (text.as_bytes(), space_end(text.as_bytes(), 0));
        let Fault(at) = match value_end(bytes, start, usize::MAX) {
            Ok(end) if space_end(bytes, end) == bytes.len() => {
                return Ok(Self::at(text, start, end));
            }
            Ok(end) => Fault(space_end(bytes, end)),
            Err(fault) => fault,
        };
        let mut place = NotJson { line: 1, column: 1 };
        for byte in bytes.iter().take(at) {
            place = match byte {
                b'\n' => NotJson { line: place.line + 1, column: 1 },
                _ => NotJson { column: place.column + 1, ..place },
            };
        }
        Err(place)
    }

    fn at(text: &'a str, start: usize, end: usize) -> Self {
        text.get(start..end).map_or(Self::NULL, Self)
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
        let [b'"', bytes @ .., b'"'] = self.0.as_bytes() else { return None };
        let inside = self.0.get(1..bytes.len() + 1)?;
        if plain_end(self.0.as_bytes(), 1) > bytes.len() {
            return Some(inside.into());
        }
        let mut text = String::with_capacity(inside.len());
        unescape(inside, &mut text);
        Some(text.into())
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
        Fields(self.entries().collect())
    }

    /// Scans the whole object. For several fields, call [`Raw::pick`] or [`Raw::fields`] once.
    pub fn get(self, key: &str) -> Self {
        let [value] = self.pick([key]);
        value
    }

    /// These fields, in one scan that keeps nothing of the others.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut values = [Self::NULL; N];
        for (key, value) in self.entries() {
            if let Some(position) = keys.iter().position(|wanted| *wanted == key) {
                values[position] = value;
            }
        }
        values
    }

    /// An object's fields, one at a time. Any key that JSON allows is read.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut members = Members(self.0.strip_prefix('{').unwrap_or_default());
        std::iter::from_fn(move || Some((members.next()?.string(), members.next()?)))
    }

    /// A list's items, one at a time, since a list of them can take four times the size of its text.
    pub fn items(self) -> Members<'a> {
        Members(self.0.strip_prefix('[').unwrap_or_default())
    }
}

/// What is left of a valid list or object: values, each followed by one separator.
#[derive(Clone)]
pub struct Members<'a>(&'a str);

impl<'a> Iterator for Members<'a> {
    type Item = Raw<'a>;

    fn next(&mut self) -> Option<Raw<'a>> {
        let bytes = self.0.as_bytes();
        let start = space_end(bytes, 0);
        let end = value_end(bytes, start, usize::MAX).ok()?;
        let value = Raw::at(self.0, start, end);
        self.0 = self.0.get(space_end(bytes, end) + 1..)?;
        Some(value)
    }
}

impl<'a> Fields<'a> {
    /// Validates an object and splits it, in one pass.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::parse_within(text, usize::MAX)
    }

    /// The same, for an object that nests at most this many levels deep.
    pub fn parse_within(text: &'a str, most_levels: usize) -> Option<Self> {
        let (bytes, mut fields) = (text.as_bytes(), Vec::with_capacity(8));
        let inner_levels = most_levels.checked_sub(1)?;
        let mut at = space_end(bytes, 0);
        if byte_at(bytes, at) != b'{' {
            return None;
        }
        if byte_at(bytes, space_end(bytes, at + 1)) == b'}' {
            at = space_end(bytes, at + 1);
        }
        while byte_at(bytes, at) == if fields.is_empty() { b'{' } else { b',' } {
            let key = space_end(bytes, at + 1);
            let (after_key, value) = key_end(bytes, key).ok()?;
            let end = value_end(bytes, value, inner_levels).ok()?;
            fields.push((Raw::at(text, key, after_key).string(), Raw::at(text, value, end)));
            at = space_end(bytes, end);
        }
        let is_whole = byte_at(bytes, at) == b'}' && space_end(bytes, at + 1) == bytes.len();
        is_whole.then_some(Self(fields))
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
}
