//! An operand and a value, as they are written and as a lenient server decodes them.

use percent_encoding::percent_decode_str;

/// Those that an operand may name alone. Any word with a colon would take in `Re:` too.
const SCHEMES: [&str; 9] =
    ["http", "https", "ws", "wss", "ftp", "file", "data", "javascript", "mailto"];

#[derive(Clone, Copy, PartialEq)]
pub enum Affix {
    Prefix,
    Suffix,
}

impl Affix {
    pub(super) fn fits(self, operand: &str, value: &str) -> bool {
        match self {
            Self::Prefix => value.starts_with(operand),
            Self::Suffix => value.ends_with(operand),
        }
    }
}

pub(super) struct Comparison<'a> {
    pub affix: Affix,
    pub operand: &'a str,
    pub value: &'a str,
    pub decoded_operand: String,
    pub decoded_value: String,
    /// The answer for the text as it is written.
    pub holds: bool,
}

impl<'a> Comparison<'a> {
    /// None if the value has escapes that servers decode in different ways.
    pub fn new(affix: Affix, operand: &'a str, value: &'a str) -> Option<Self> {
        Some(Self {
            affix,
            operand,
            value,
            decoded_operand: decode(operand)?,
            decoded_value: decode(value)?,
            holds: affix.fits(operand, value),
        })
    }

    /// False for an operand of plain words, such as `vip_` or `Kind regards.`.
    pub fn is_about_a_location(&self) -> bool {
        let has_inner_dot = self.operand.trim_end_matches('.').contains('.');
        let is_scheme =
            self.decoded_operand.strip_suffix(':').is_some_and(|name| SCHEMES.contains(&name));
        self.decoded_operand.contains('/')
            || is_scheme
            || self.names_a_domain()
            || (!self.operand.contains(' ') && (has_inner_dot || self.operand.contains('@')))
    }

    /// Whether the operand, after any `@`, could be a domain such as `.example.com`.
    pub fn names_a_domain(&self) -> bool {
        let name = self.operand.rsplit('@').next().unwrap_or_default().trim_start_matches('.');
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-')
        };
        let has_top_level =
            name.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
        name == "localhost" || (has_top_level && name.split('.').all(is_label))
    }
}

/// Without escapes, in lower case, and with look-alikes of `.` and `/` as those.
fn decode(text: &str) -> Option<String> {
    // A proxy, a framework and a handler may each decode once.
    const MOST_DECODERS: usize = 3;
    let mut text = text.to_owned();
    for _ in 0..=MOST_DECODERS {
        let bytes: Vec<_> = percent_decode_str(&text).collect();
        if has_odd_escape(&bytes) {
            return None;
        }
        let folded = fold(&String::from_utf8_lossy(&bytes));
        if folded == text {
            return Some(folded);
        }
        text = folded;
    }
    None
}

/// Overlong UTF-8, and IIS's `%u002e`.
fn has_odd_escape(bytes: &[u8]) -> bool {
    let is_overlong = |pair: &[u8]| {
        matches!(
            pair,
            [0xc0 | 0xc1, ..0x20 | b'.' | b'/' | b'\\' | 0x80..=0xbf] | [0xe0, 0x80..=0x9f] | [0xf0, 0x80..=0x8f]
        )
    };
    let is_wide = |six: &[u8]| matches!(six, [b'%', b'u' | b'U', digits @ ..] if digits.iter().all(u8::is_ascii_hexdigit));
    bytes.windows(2).any(is_overlong) || bytes.windows(6).any(is_wide)
}

/// What Unicode's compatibility forms, host names and Windows' code pages make of each character.
fn fold(text: &str) -> String {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\\' | '＼' | '﹨' | '∖' | '∕' | '⁄' => folded.push('/'),
            '。' | '｡' | '․' | '﹒' => folded.push('.'),
            '‥' | '︰' => folded.push_str(".."),
            '﹫' => folded.push('@'),
            '！'..='～' => folded.extend(char::from_u32(c as u32 - FULL_WIDTH_OFFSET)),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
            _ => folded.push(c),
        }
    }
    folded.to_lowercase()
}

/// The members of what a server may take for a list.
pub(super) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';'))
        .filter(|word| !word.is_empty())
}
