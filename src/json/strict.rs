//! Reading for text that is checked and then passed on, where our reading must be the receiver's.
//!
//! Parsers agree on plain JSON and differ at its edges. Of a key given twice, some take the first
//! and some the last. Go's matches keys in any letter case. Some drop half of a surrogate pair, or
//! stop at a NUL. Each of these is refused here, though JSON allows it.

use std::borrow::Cow;
use std::ops::Deref;

use super::raw::{Fields, NotJson, Raw};
use super::scan::{next_string, well_formed};
use super::tree::Json;

/// Far more than any object of a protocol has, and it bounds the work and memory for each.
const MOST_KEYS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum Unreadable {
    Syntax {
        line: usize,
        column: usize,
    },
    /// With what it must be, such as "an object".
    WrongType(&'static str),
    RepeatedKey(String),
    /// A key that some parsers would take for another.
    AmbiguousKey(String),
    TooManyKeys,
}

/// An object that every parser reads alike. Its values are not yet looked into.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Fields<'a>);

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Unreadable> {
        Self::read(Raw::parse(text)?)
    }

    pub fn read(value: Raw<'a>) -> Result<Self, Unreadable> {
        if !value.is_object() {
            return Err(Unreadable::WrongType("an object"));
        }
        let fields = Fields(value.entries().take(MOST_KEYS + 1).collect());
        if fields.0.len() > MOST_KEYS {
            return Err(Unreadable::TooManyKeys);
        }
        if let Some((key, _)) = fields.iter().find(|(key, _)| !is_plain(key)) {
            return Err(ambiguous(key));
        }
        check_repeats(&mut fields.iter().map(|(key, _)| folded(key)).collect::<Vec<_>>())?;
        Ok(Self(fields))
    }

    /// As [`Object::read`], for an object that may be left out.
    pub fn optional(value: Raw<'a>) -> Result<Self, Unreadable> {
        if value.is_null() { Ok(Self::default()) } else { Self::read(value) }
    }

    /// Refuses another letter case of a key that the caller is about to police.
    pub fn spelt(self, policed: &[&str]) -> Result<Self, Unreadable> {
        let imitates = |key: &&str| {
            let key_folded = folded(key);
            policed.iter().any(|known| known != key && known.eq_ignore_ascii_case(&key_folded))
        };
        let imitation = self.iter().map(|(key, _)| key).find(imitates).map(str::to_owned);
        imitation.map_or(Ok(self), |key| Err(Unreadable::AmbiguousKey(key)))
    }

    /// A string that a decision rests on, such as a type, a method or a tool's name.
    pub fn name(&self, key: &str) -> Result<Option<Cow<'a, str>>, Unreadable> {
        match self.get(key).str() {
            Some(name) if is_plain(&name) => Ok(Some(name)),
            None if !self.has(key) => Ok(None),
            _ => Err(Unreadable::WrongType("a string of printable characters")),
        }
    }
}

impl<'a> Deref for Object<'a> {
    type Target = Fields<'a>;

    fn deref(&self) -> &Fields<'a> {
        &self.0
    }
}

impl<'a> From<&Object<'a>> for Json<'a> {
    fn from(object: &Object<'a>) -> Self {
        Self::Object(object.0.0.iter().map(|(key, value)| (key.clone(), (*value).into())).collect())
    }
}

impl From<NotJson> for Unreadable {
    fn from(NotJson { line, column }: NotJson) -> Self {
        Self::Syntax { line, column }
    }
}

impl Unreadable {
    /// Completes a sentence about the text. `quote` shows a key, which may be a secret.
    pub fn describe(&self, quote: impl Fn(&str) -> String) -> String {
        match self {
            Self::Syntax { line, column } => {
                format!("is not valid JSON (line {line}, column {column})")
            }
            Self::WrongType(wanted) => format!("must be {wanted}"),
            Self::RepeatedKey(key) => format!("has a duplicate of the key {}", quote(key)),
            Self::AmbiguousKey(key) => {
                format!("has the key {}, which some parsers would take for another", quote(key))
            }
            Self::TooManyKeys => format!("has more than {MOST_KEYS} keys"),
        }
    }
}

/// Checks the keys of every object in a user's own data, such as a call's arguments. There, `id`
/// and `ID` may rightly be two keys.
pub fn check_keys_throughout(value: Raw) -> Result<(), Unreadable> {
    check_keys(value, |key| key)
}

/// The same, with keys that differ only in letter case taken for one.
pub fn check_folded_keys_throughout(value: Raw) -> Result<(), Unreadable> {
    check_keys(value, |key| folded(&key).into_owned().into())
}

fn check_keys(value: Raw, compared: fn(Cow<str>) -> Cow<str>) -> Result<(), Unreadable> {
    let text = value.text();
    let (mut keys, mut object_starts, mut position) = (Vec::new(), Vec::new(), 0);
    while position < text.len() {
        let literal = next_string(text, position).unwrap_or(text.len()..text.len());
        for byte in text[position..literal.start].bytes() {
            if byte == b'{' {
                object_starts.push(keys.len());
            } else if byte == b'}' {
                let start = object_starts.pop().unwrap_or_default();
                check_repeats(&mut keys[start..])?;
                keys.truncate(start);
            }
        }
        position = literal.end;
        if text[position..].trim_ascii_start().starts_with(':') {
            let (written, key) = (&text[literal.clone()], Raw::trusted(&text[literal]).string());
            // Data that was once decoded wrongly has U+FFFD in its own right.
            if key.contains('\0') || well_formed(written) != written {
                return Err(ambiguous(&key));
            }
            keys.push(compared(key));
        }
    }
    Ok(())
}

fn ambiguous(key: &str) -> Unreadable {
    Unreadable::AmbiguousKey(key.escape_debug().collect())
}

fn check_repeats(keys: &mut [Cow<str>]) -> Result<(), Unreadable> {
    keys.sort_unstable();
    let repeated = keys.windows(2).find(|pair| pair[0] == pair[1]);
    repeated.map_or(Ok(()), |pair| Err(Unreadable::RepeatedKey(pair[0].to_string())))
}

/// Half of a surrogate pair has become U+FFFD by now.
fn is_plain(text: &str) -> bool {
    !text.contains(['\0', char::REPLACEMENT_CHARACTER])
}

/// A key in any letter case. It goes through upper case first, which joins `ſ` with `s` as Go does.
pub fn folded(key: &str) -> Cow<'_, str> {
    if key.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        key.into()
    } else {
        key.to_uppercase().to_lowercase().into()
    }
}

/// A name in any spelling: `customer_id`, `customerId` and `Customer-ID` give the same.
pub fn loose_name(name: &str) -> String {
    let letters: String = folded(name).chars().filter(|c| c.is_alphanumeric()).collect();
    if letters.is_empty() { name.into() } else { letters }
}
