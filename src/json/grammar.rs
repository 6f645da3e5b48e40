//! Where a JSON value ends, by RFC 8259.
//!
//! Finding that is most of what a reader of events does. serde_json, built for size, takes several
//! times as long, and is a tenth of the reader's download. A test holds the two to the same verdicts.

/// The offset at which a text stops being JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault(pub usize);

type End = Result<usize, Fault>;

/// Past the end there is a NUL, which JSON allows nowhere.
#[inline(always)]
pub fn byte_at(bytes: &[u8], at: usize) -> u8 {
    if at < bytes.len() { bytes[at] } else { 0 }
}

#[inline(always)]
pub fn space_end(bytes: &[u8], mut at: usize) -> usize {
    while matches!(byte_at(bytes, at), b' ' | b'\n' | b'\r' | b'\t') {
        at += 1;
    }
    at
}

/// The end of the value that starts at `at`. One that nests more than `most_levels` deep is a fault.
pub fn value_end(bytes: &[u8], mut at: usize, most_levels: usize) -> End {
    let mut closers = Vec::new();
    loop {
        at = match byte_at(bytes, at) {
            b'"' => string_end(bytes, at)?,
            b'{' | b'[' if closers.len() == most_levels => return Err(Fault(at)),
            opener @ (b'{' | b'[') => {
                let (closer, inside) = (opener + 2, space_end(bytes, at + 1));
                if byte_at(bytes, inside) != closer {
                    closers.push(closer);
                    at = if closer == b'}' { key_end(bytes, inside)?.1 } else { inside };
                    continue;
                }
                inside + 1
            }
            b't' => word_end(bytes, at, b"true")?,
            b'f' => word_end(bytes, at, b"false")?,
            b'n' => word_end(bytes, at, b"null")?,
            _ => number_end(bytes, at)?,
        };
        loop {
            let Some(&closer) = closers.last() else { return Ok(at) };
            at = space_end(bytes, at);
            match byte_at(bytes, at) {
                b',' => {
                    at = space_end(bytes, at + 1);
                    at = if closer == b'}' { key_end(bytes, at)?.1 } else { at };
                    break;
                }
                byte if byte == closer => _ = closers.pop(),
                _ => return Err(Fault(at)),
            }
            at += 1;
        }
    }
}

/// The end of the key that starts at `at`, and the start of its value.
#[inline(always)]
pub fn key_end(bytes: &[u8], at: usize) -> Result<(usize, usize), Fault> {
    let end = string_end(bytes, at)?;
    let colon = space_end(bytes, end);
    if byte_at(bytes, colon) != b':' {
        return Err(Fault(colon));
    }
    Ok((end, space_end(bytes, colon + 1)))
}

pub fn string_end(bytes: &[u8], start: usize) -> End {
    if byte_at(bytes, start) != b'"' {
        return Err(Fault(start));
    }
    let mut at = start + 1;
    loop {
        at = plain_end(bytes, at);
        at += match (byte_at(bytes, at), byte_at(bytes, at + 1)) {
            (b'"', _) => return Ok(at + 1),
            (b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => 2,
            (b'\\', b'u') if unit_at(bytes, at + 2).is_some() => 6,
            _ => return Err(Fault(at)),
        };
    }
}

/// The next quote, backslash or control character, or else the end. It looks at eight bytes at a time.
#[inline(always)]
pub fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    const EACH: u64 = u64::MAX / 255;
    while let Some(word) = word_at(bytes, at) {
        // A byte below the one that is subtracted sets its top bit. The lowest that is set is exact.
        let special = ((word ^ (EACH * 0x22)).wrapping_sub(EACH)
            | (word ^ (EACH * 0x5c)).wrapping_sub(EACH)
            | word.wrapping_sub(EACH * 0x20))
            & !word
            & (EACH * 0x80);
        if special != 0 {
            return at + special.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while !matches!(byte_at(bytes, at), b'"' | b'\\' | ..b' ') {
        at += 1;
    }
    at
}

#[inline(always)]
pub fn word_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.split_at_checked(at)?.1.first_chunk()?))
}

/// The UTF-16 unit that four hexadecimal digits spell.
#[inline(always)]
pub fn unit_at(bytes: &[u8], start: usize) -> Option<u32> {
    // A table, since no processor can predict whether a digit is a letter.
    static VALUES: [i8; 256] = {
        let (mut values, mut byte) = ([-1; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as i8;
            }
            byte += 1;
        }
        values
    };
    let &[a, b, c, d] = bytes.split_at_checked(start)?.1.first_chunk()?;
    let value = |digit: u8| i32::from(VALUES[usize::from(digit)]);
    u32::try_from(value(a) << 12 | value(b) << 8 | value(c) << 4 | value(d)).ok()
}

#[inline(always)]
fn word_end<const N: usize>(bytes: &[u8], at: usize, word: &[u8; N]) -> End {
    let found = bytes.split_at_checked(at).and_then(|(_, rest)| rest.first_chunk());
    if found == Some(word) { Ok(at + N) } else { Err(Fault(at)) }
}

pub fn number_end(bytes: &[u8], mut at: usize) -> End {
    at += usize::from(byte_at(bytes, at) == b'-');
    at = if byte_at(bytes, at) == b'0' { at + 1 } else { digits_end(bytes, at)? };
    if byte_at(bytes, at) == b'.' {
        at = digits_end(bytes, at + 1)?;
    }
    if byte_at(bytes, at) | 0x20 == b'e' {
        let has_sign = matches!(byte_at(bytes, at + 1), b'+' | b'-');
        at = digits_end(bytes, at + 1 + usize::from(has_sign))?;
    }
    Ok(at)
}

fn digits_end(bytes: &[u8], start: usize) -> End {
    let mut at = start;
    while byte_at(bytes, at).is_ascii_digit() {
        at += 1;
    }
    if at > start { Ok(at) } else { Err(Fault(at)) }
}
