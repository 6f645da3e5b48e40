//! A string's text, to and from the way that JSON writes it.

use super::grammar::{byte_at, plain_end, unit_at};

/// Adds what the inside of a valid literal spells. Half of a surrogate pair, as a cut leaves, is U+FFFD.
pub fn unescape(inside: &str, out: &mut String) {
    let (bytes, mut at) = (inside.as_bytes(), 0);
    while at < bytes.len() {
        let escape = plain_end(bytes, at);
        if escape > at {
            out.push_str(inside.get(at..escape).unwrap_or_default());
        }
        at = escape + 2;
        out.push(match byte_at(bytes, escape + 1) {
            0 => return,
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let mut point = unit_at(bytes, at).unwrap_or_default();
                at += 4;
                if matches!(point, 0xD800..=0xDBFF)
                    && (byte_at(bytes, at), byte_at(bytes, at + 1)) == (b'\\', b'u')
                    && let Some(low @ 0xDC00..=0xDFFF) = unit_at(bytes, at + 2)
                {
                    (point, at) = (0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00), at + 6);
                }
                char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            itself => itself.into(),
        });
    }
}

pub fn quote(text: &str, out: &mut String) {
    let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value & 15)]);
    let (bytes, mut at) = (text.as_bytes(), 0);
    out.push('"');
    loop {
        let end = plain_end(bytes, at);
        out.push_str(text.get(at..end).unwrap_or_default());
        let Some(&special) = bytes.get(end) else { return out.push('"') };
        at = end + 1;
        out.push('\\');
        let letter = match special {
            8 => 'b',
            12 => 'f',
            b'\n' => 'n',
            b'\r' => 'r',
            b'\t' => 't',
            b'"' | b'\\' => special.into(),
            _ => {
                out.push_str("u00");
                out.push(digit(special >> 4));
                digit(special)
            }
        };
        out.push(letter);
    }
}
