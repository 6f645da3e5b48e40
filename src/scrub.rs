//! Removes known secret values from text that came from someone else.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::{Json, Raw, next_string};

pub const MASK: &str = "[redacted]";

/// Anything shorter is no secret, and masking it would shred ordinary text.
const SHORTEST: usize = 4;

/// The secrets as a trie of bytes, so that a text costs the same however many there are.
#[derive(Clone)]
pub struct Scrubber {
    /// The first 256 are the roots, one for each first byte.
    nodes: Vec<Node>,
    /// For each first byte, a bit for each second byte, modulo 64. Most positions need no more.
    seconds: Box<[u64; 256]>,
}

/// A link of 0 leads nowhere, since a root is never a child.
#[derive(Clone, Copy, Default)]
struct Node {
    byte: u8,
    ends_secret: bool,
    first_child: usize,
    next_sibling: usize,
}

impl Default for Scrubber {
    fn default() -> Self {
        Self { nodes: vec![Node::default(); 256], seconds: Box::new([0; 256]) }
    }
}

impl Scrubber {
    /// Adds a secret, and the forms that it takes inside JSON text.
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let quoted = Json::from(secret).to_text();
        let escaped = quoted.as_bytes().get(1..quoted.len() - 1).unwrap_or_default();
        let mut slashes_escaped = Vec::new();
        for byte in escaped {
            slashes_escaped.extend((*byte == b'/').then_some(b'\\'));
            slashes_escaped.push(*byte);
        }
        for form in [secret.as_bytes(), escaped, &slashes_escaped] {
            self.insert(form);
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

    fn insert(&mut self, secret: &[u8]) {
        let [first, rest @ ..] = secret else { return };
        let mut node = usize::from(*first);
        self.seconds[node] |= rest.first().map_or(0, |second| 1 << (second % 64));
        for &byte in rest {
            node = self.child(node, byte).unwrap_or_else(|| {
                let added = self.nodes.len();
                let next_sibling = std::mem::replace(&mut self.nodes[node].first_child, added);
                self.nodes.push(Node { byte, next_sibling, ..Node::default() });
                added
            });
        }
        self.nodes[node].ends_secret = true;
    }

    fn child(&self, parent: usize, byte: u8) -> Option<usize> {
        let mut child = self.nodes[parent].first_child;
        while child != 0 && self.nodes[child].byte != byte {
            child = self.nodes[child].next_sibling;
        }
        (child != 0).then_some(child)
    }

    /// Where the longest secret that begins at `start` ends.
    fn secret_end(&self, text: &[u8], start: usize) -> Option<usize> {
        let (mut node, mut position, mut end) = (usize::from(text[start]), start + 1, None);
        while let Some(child) = text.get(position).and_then(|byte| self.child(node, *byte)) {
            (node, position) = (child, position + 1);
            end = if self.nodes[node].ends_secret { Some(position) } else { end };
        }
        end
    }

    /// The next position at which a secret may begin.
    fn next_candidate(&self, text: &[u8], mut at: usize) -> Option<usize> {
        while at + 1 < text.len() {
            if (self.seconds[usize::from(text[at])] >> (text[at + 1] % 64)) & 1 == 1 {
                return Some(at);
            }
            at += 1;
        }
        None
    }

    /// Secrets that overlap go under one mask.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let (mut scrubbed, mut masked_to, mut from) = (String::new(), 0, 0);
        while let Some(start) = self.next_candidate(text.as_bytes(), from) {
            from = start + 1;
            if let Some(end) = self.secret_end(text.as_bytes(), start) {
                if let Some(kept) = text.get(masked_to..start) {
                    scrubbed.extend([kept, MASK]);
                }
                masked_to = masked_to.max(end);
            }
        }
        if masked_to == 0 { text.into() } else { (scrubbed + &text[masked_to..]).into() }
    }

    /// Scrubs each string of valid JSON as it reads once decoded, so no escape can hide a secret.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let mut scrubbed = String::new();
        let (mut copied, mut position) = (0, 0);
        while let Some(literal) = next_string(json, position) {
            self.mask_numbers(json, position..literal.start, &mut scrubbed, &mut copied);
            position = literal.end;
            let decoded = Raw::trusted(&json[literal.clone()]).string();
            if let Cow::Owned(clean) = self.text(&decoded) {
                scrubbed.push_str(&json[copied..literal.start]);
                Json::from(clean).write(&mut scrubbed);
                copied = literal.end;
            }
        }
        self.mask_numbers(json, position..json.len(), &mut scrubbed, &mut copied);
        if copied == 0 { json.into() } else { (scrubbed + &json[copied..]).into() }
    }

    /// A secret of digits can come back as a number. `gap` lies between two strings.
    fn mask_numbers(
        &self,
        json: &str,
        gap: Range<usize>,
        scrubbed: &mut String,
        copied: &mut usize,
    ) {
        let (bytes, mut start) = (json.as_bytes(), gap.start);
        while start < gap.end {
            let end = start
                + bytes[start..gap.end].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let stands_alone = |at: Option<&u8>| at.is_none_or(|byte| !b".-+eE".contains(byte));
            if end > start
                && self.secret_end(&bytes[..end], start) == Some(end)
                && stands_alone(bytes[..start].last())
                && stands_alone(bytes.get(end))
            {
                scrubbed.extend([&json[*copied..start], "\"", MASK, "\""]);
                *copied = end;
            }
            start = end + 1;
        }
    }

    /// Scrubs a body that may or may not be JSON.
    pub fn body<'a>(&self, body: &'a str) -> Cow<'a, str> {
        if Raw::parse(body).is_ok() {
            return self.json(body);
        }
        // A laxer parser may take it for JSON all the same, and undo its escapes.
        match self.text(body) {
            Cow::Owned(scrubbed) => self.json(&scrubbed).into_owned().into(),
            Cow::Borrowed(_) => self.json(body),
        }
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
