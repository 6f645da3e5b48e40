//! Server-sent events, by <https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream>.
//!
//! [`Framer`] cuts bytes into blocks at blank lines and [`Event`] reads one block, so that a relay
//! can pass a block on untouched.

use std::borrow::Cow;

use memchr::memchr2;

/// An event outgrew the limit before it ended.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

pub struct Framer {
    max_bytes: usize,
    /// The start of a block that no chunk has ended yet.
    pending: Vec<u8>,
    line_has_text: bool,
    /// Whether the last byte was a CR, which a LF in the next chunk only completes.
    after_cr: bool,
    /// Only the stream's very first bytes can be a byte order mark.
    is_first_block: bool,
}

impl Framer {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            pending: Vec::new(),
            line_has_text: false,
            after_cr: false,
            is_first_block: true,
        }
    }

    /// Takes the next whole block, with its blank line, off the front of `chunk`.
    /// Returns `None` once `chunk` is used up. What is pending when the stream ends is no event.
    pub fn next<'a>(&mut self, chunk: &mut &'a [u8]) -> Result<Option<Cow<'a, [u8]>>, TooLarge> {
        if self.after_cr
            && self.pending.is_empty()
            && let Some(rest) = chunk.strip_prefix(b"\n")
        {
            self.after_cr = false;
            *chunk = rest;
            return Ok(Some(Cow::Borrowed(b"\n")));
        }
        let end = self.block_end(chunk);
        let (taken, rest) = chunk.split_at(end.unwrap_or(chunk.len()));
        *chunk = rest;
        if self.pending.len() + taken.len() > self.max_bytes {
            return Err(TooLarge);
        }
        if end.is_some() && self.pending.is_empty() && !self.is_first_block {
            return Ok(Some(taken.into()));
        }
        self.pending.extend_from_slice(taken);
        Ok(end.map(|_| {
            let mut block = std::mem::take(&mut self.pending);
            if std::mem::take(&mut self.is_first_block) && block.starts_with("\u{feff}".as_bytes())
            {
                block.drain(..3);
            }
            block.into()
        }))
    }

    /// Steps over a whole block that the caller has recognised at the front of `chunk`.
    pub fn skip(&mut self, block: &[u8], chunk: &mut &[u8]) {
        self.after_cr = block.last() == Some(&b'\r');
        *chunk = chunk.get(block.len()..).unwrap_or_default();
    }

    /// The bytes that came after the last whole block.
    pub fn pending(&self) -> &[u8] {
        &self.pending
    }

    fn block_end(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut position = 0;
        while position < chunk.len() {
            let Some(length) = line_length(&chunk[position..]) else {
                (self.line_has_text, self.after_cr) = (true, false);
                return None;
            };
            let ending = chunk[position + length];
            position += length + 1;
            let completes_crlf = length == 0 && self.after_cr && ending == b'\n';
            let is_blank = length == 0 && !self.line_has_text && !completes_crlf;
            (self.line_has_text, self.after_cr) = (false, ending == b'\r');
            if is_blank {
                return Some(position);
            }
        }
        None
    }
}

#[inline]
fn line_length(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'\n' | b'\r' => Some(0),
        _ => memchr2(b'\n', b'\r', bytes),
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Event<'a> {
    pub name: &'a str,
    /// None for a block of comments, which dispatches nothing.
    pub data: Option<Cow<'a, str>>,
}

impl<'a> Event<'a> {
    pub fn parse(block: &'a str) -> Self {
        let mut event = Self::default();
        for line in lines(block) {
            if let Some(value) = field(line, "data") {
                match &mut event.data {
                    Some(data) => data.to_mut().extend(["\n", value]),
                    None => event.data = Some(value.into()),
                }
            } else if let Some(value) = field(line, "event") {
                event.name = value;
            }
        }
        event
    }
}

#[inline]
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.strip_prefix(name)?;
    let value = if rest.is_empty() { rest } else { rest.strip_prefix(':')? };
    Some(value.strip_prefix(' ').unwrap_or(value))
}

fn lines(mut block: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (line, rest) = block.split_at_checked(line_length(block.as_bytes())?)?;
        block = rest.get(1..)?;
        Some(line)
    })
    .filter(|line| !line.is_empty())
}

/// The last value of a field that events do not carry, such as `id` or `retry`.
pub fn last_field<'a>(block: &'a str, name: &str) -> Option<&'a str> {
    lines(block).filter_map(|line| field(line, name)).last()
}

/// A block as text. Invalid bytes become U+FFFD, as the standard asks.
pub fn decode(block: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster, and nearly always passes.
    std::str::from_utf8(block).map_or_else(|_| String::from_utf8_lossy(block), Cow::Borrowed)
}

/// Some clients split lines at these too.
const LINE_SEPARATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// A block's comments, name, id and retry, less any line that a client might read as something else.
/// An unknown field is one: after a second byte order mark, some clients find `data`.
pub fn side_lines(block: &str) -> impl Iterator<Item = &str> {
    lines(block).filter(|line| {
        ["", "event", "id", "retry"].iter().any(|name| field(line, name).is_some())
            && !line.contains(|c: char| c.is_control() || LINE_SEPARATORS.contains(&c))
    })
}

/// The same JSON, on the same lines for every client.
pub fn escape_line_separators(json: &str) -> Cow<'_, str> {
    LINE_SEPARATORS.iter().fold(json.into(), |json, separator| {
        if json.contains(*separator) {
            json.replace(*separator, &format!("\\u{:04x}", u32::from(*separator))).into()
        } else {
            json
        }
    })
}

pub fn write_event(out: &mut Vec<u8>, name: &str, data: &str) {
    out.extend(["event: ", name, "\n"].concat().bytes());
    write_data(out, data);
}

/// Ends a block.
pub fn write_data(out: &mut Vec<u8>, data: &str) {
    let (bytes, mut start) = (data.as_bytes(), 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]) {
        out.extend_from_slice(b"data: ");
        out.extend_from_slice(&bytes[start..end]);
        out.push(b'\n');
        start = end + 1;
    }
    out.push(b'\n');
}
