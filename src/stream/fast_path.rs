//! The fast path. Nearly every event of a stream is the one before it with another delta, so the
//! last delta's block is kept as a pattern with holes. A block that fits it would parse to the same
//! event, and needs neither framing nor parsing. Any doubt sends a block down the ordinary path.

use std::ops::Range;

use super::changes::Destination;
use crate::json::grammar::{byte_at, number_end, plain_end, string_end, word_at};
use crate::json::{Fields, Raw};

/// Fields that change from event to event, and that no accumulator reads.
const UNREAD: [&str; 3] = ["sequence_number", "obfuscation", "event_id"];

pub struct Pattern {
    block: Vec<u8>,
    /// The values that may differ, in order.
    holes: Vec<Range<usize>>,
    delta_start: usize,
    /// Of the id, where an event that arrives twice must be dropped.
    id_start: Option<usize>,
    /// The bytes of the block before and after its data.
    margins: (usize, usize),
    pub destination: Destination,
}

pub struct Fit<'a> {
    pub block: &'a [u8],
    pub data: &'a [u8],
    /// The inside of its string.
    pub delta: &'a str,
    pub id: Option<&'a [u8]>,
}

impl Pattern {
    /// `data`, `event` and `delta` must be views into `block`; joined data lines are not.
    pub fn learn(
        block: &str,
        data: &str,
        event: &Fields,
        (delta, id): (Raw, Raw),
        destination: Destination,
    ) -> Option<Self> {
        const LONGEST: usize = 4096;
        let span = |part: &str| {
            let start = part.as_ptr().addr().checked_sub(block.as_ptr().addr())?;
            (start + part.len() <= block.len()).then_some(start..start + part.len())
        };
        if block.len() > LONGEST || !delta.is_string() {
            return None;
        }
        let (data, delta) = (span(data)?, span(delta.text())?);
        let unread = event
            .iter()
            .filter(|(key, _)| UNREAD.contains(key))
            .filter_map(|(_, value)| span(value.text()));
        let mut holes: Vec<_> = unread.collect();
        holes.insert(holes.partition_point(|hole| hole.start < delta.start), delta.clone());
        Some(Self {
            block: block.into(),
            holes,
            delta_start: delta.start,
            id_start: span(id.text()).map(|id| id.start),
            margins: (data.start, block.len() - data.end),
            destination,
        })
    }

    /// The block at the start of `chunk`, if it is whole and fits.
    pub fn fit<'a>(&self, chunk: &'a [u8]) -> Option<Fit<'a>> {
        let (mut matched, mut at, mut delta, mut id) = (0, 0, "", None);
        for hole in &self.holes {
            at = after(&self.block[matched..hole.start], chunk, at)?;
            let is_delta = hole.start == self.delta_start;
            let is_id = Some(hole.start) == self.id_start;
            let end = if is_delta {
                let end = string_end(chunk, at).ok()?;
                let inside = &chunk[at + 1..end - 1];
                delta = std::str::from_utf8(inside).ok().filter(|_| !may_end_in_half(inside))?;
                end
            } else if is_id || byte_at(chunk, at) == b'"' {
                let inside = plain_ascii(chunk, at)?;
                id = if is_id { Some(inside) } else { id };
                at + inside.len() + 2
            } else {
                number_end(chunk, at).ok()?
            };
            (matched, at) = (hole.end, end);
        }
        let block = &chunk[..after(&self.block[matched..], chunk, at)?];
        Some(Fit { block, data: &block[self.margins.0..block.len() - self.margins.1], delta, id })
    }
}

/// Whether the next delta may hold the rest of a surrogate pair.
fn may_end_in_half(inside: &[u8]) -> bool {
    matches!(inside, [.., b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _])
}

/// The inside of the string at `start`, if it is valid UTF-8 at a glance and spells itself.
fn plain_ascii(chunk: &[u8], start: usize) -> Option<&[u8]> {
    let end = plain_end(chunk, start + 1);
    let (mut bits, mut at) = (0, end);
    // Backwards, since the chunk may end just after it. Reading into its key can only cause doubt.
    while at > start + 1 {
        at = at.checked_sub(8)?;
        bits |= word_at(chunk, at)?;
    }
    let is_quoted = (byte_at(chunk, start), byte_at(chunk, end)) == (b'"', b'"');
    if is_quoted && bits & 0x8080_8080_8080_8080 == 0 { Some(&chunk[start + 1..end]) } else { None }
}

/// The position after `literal`, if `chunk` has it at `at`. wasm's `memcmp` goes byte by byte.
#[inline(always)]
fn after(literal: &[u8], chunk: &[u8], at: usize) -> Option<usize> {
    let (theirs, _) = chunk.split_at_checked(at)?.1.split_at_checked(literal.len())?;
    let Some(last) = literal.len().checked_sub(8) else {
        return (literal == theirs).then_some(at + literal.len());
    };
    let mut offset = 0;
    while offset < last && word_at(literal, offset) == word_at(theirs, offset) {
        offset += 8;
    }
    (offset >= last && word_at(literal, last) == word_at(theirs, last))
        .then_some(at + literal.len())
}
