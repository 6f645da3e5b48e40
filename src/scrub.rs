//! Removes known secret values from text that came from someone else.

use std::borrow::Cow;

use crate::json::{Json, Raw};

pub const MASK: &str = "[redacted]";

/// Anything shorter is no secret, and masking it would shred ordinary text.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub struct Scrubber {
    /// Longest first, so that a URL goes whole before the key inside it does.
    secrets: Vec<String>,
}

impl Scrubber {
    /// Adds a secret, and the forms that it takes inside JSON text.
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let quoted = Json::from(secret).to_text();
        let escaped = quoted.get(1..quoted.len() - 1).unwrap_or_default();
        for form in [
            secret.to_owned(),
            replace(escaped.into(), "/", "\\/").into_owned(),
            escaped.to_owned(),
        ] {
            if !self.secrets.contains(&form) {
                let position = self.secrets.partition_point(|longer| longer.len() >= form.len());
                self.secrets.insert(position, form);
            }
        }
    }

    /// Adds a header's value, and the credential after its scheme.
    pub fn add_credential(&mut self, value: &str) {
        self.add(
            split_around(value.trim_ascii(), " ")
                .map_or(value, |(_, credential)| credential)
                .trim_ascii(),
        );
        self.add(value);
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.iter().fold(text.into(), |text, secret| replace(text, secret, MASK))
    }

    /// Scrubs each string of valid JSON as it reads once decoded, so no escape can hide a secret.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let mut scrubbed = String::new();
        let (mut copied, mut position) = (0, 0);
        while let Some(literal) = next_string(json.as_bytes(), position) {
            position = literal.end;
            let decoded = Raw::trusted(&json[literal.clone()]).string();
            if let Cow::Owned(clean) = self.text(&decoded) {
                scrubbed.push_str(&json[copied..literal.start]);
                Json::from(clean).write(&mut scrubbed);
                copied = literal.end;
            }
        }
        if copied == 0 { json.into() } else { (scrubbed + &json[copied..]).into() }
    }

    /// Scrubs a body that may or may not be JSON.
    pub fn body<'a>(&self, body: &'a str) -> Cow<'a, str> {
        if Raw::parse(body).is_ok() { self.json(body) } else { self.text(body) }
    }
}

/// Splits around the first match. The standard library's search is a thirtieth of the stream reader's size.
pub fn split_around<'a>(text: &'a str, wanted: &str) -> Option<(&'a str, &'a str)> {
    let first = *wanted.as_bytes().first()?;
    memchr::memchr2_iter(first, first, text.as_bytes()).find_map(|start| {
        let (before, rest) = text.split_at_checked(start)?;
        Some((before, rest.strip_prefix(wanted)?))
    })
}

fn replace<'a>(text: Cow<'a, str>, old: &str, new: &str) -> Cow<'a, str> {
    let (mut replaced, mut rest) = (String::new(), &*text);
    while let Some((before, after)) = split_around(rest, old) {
        replaced.push_str(before);
        replaced.push_str(new);
        rest = after;
    }
    if replaced.is_empty() { text } else { (replaced + rest).into() }
}

fn next_string(json: &[u8], from: usize) -> Option<std::ops::Range<usize>> {
    let start = from + memchr::memchr(b'"', json.get(from..)?)?;
    let mut position = start + 1;
    loop {
        position += memchr::memchr2(b'"', b'\\', json.get(position..)?)?;
        if json[position] == b'"' {
            return Some(start..position + 1);
        }
        position += 2;
    }
}
