//! Which bytes of a text are secret, and the text without them.

use crate::scrub::MASK;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Shown,
    Hidden,
    /// A value with no quotes, such as a number, whose mask needs them.
    HiddenBare,
}

pub struct Marks<'a> {
    text: &'a str,
    marks: Vec<Mark>,
}

impl<'a> Marks<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, marks: vec![Mark::Shown; text.len()] }
    }

    /// `part` must be a slice of the text, since its address says where it stands.
    pub fn hide(&mut self, part: &str) {
        self.mark(part, Mark::Hidden);
    }

    pub fn hide_bare(&mut self, part: &str) {
        self.mark(part, Mark::HiddenBare);
    }

    #[cfg(feature = "parsers")]
    pub fn show(&mut self, part: &str) {
        self.mark(part, Mark::Shown);
    }

    fn mark(&mut self, part: &str, mark: Mark) {
        self.of(part).fill(mark);
    }

    fn of(&mut self, part: &str) -> &mut [Mark] {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        self.marks.get_mut(start..start.saturating_add(part.len())).unwrap_or_default()
    }

    /// Has `find` search a string as it reads. One that is `written` with escapes is hidden whole or not at all.
    pub fn in_string(&mut self, written: &str, decoded: &str, find: impl FnOnce(&str, &mut Marks)) {
        let inside = unquoted(written);
        if inside == decoded {
            find(inside, self);
        } else {
            let mut inner = Marks::new(decoded);
            find(decoded, &mut inner);
            if inner.hides_any() {
                self.hide(inside);
            }
        }
        // YAML would read a mask at the start of a value as a list.
        if self.of(written).first() == Some(&Mark::Hidden) {
            self.hide_bare(written);
        }
    }

    pub fn hides_any(&self) -> bool {
        self.marks.iter().any(|mark| *mark != Mark::Shown)
    }

    fn runs(&self) -> impl Iterator<Item = (Mark, &str)> {
        self.marks.chunk_by(PartialEq::eq).scan(0, |start, run| {
            let part = self.text.get(*start..*start + run.len())?;
            *start += run.len();
            Some((*run.first()?, part))
        })
    }

    pub fn masked(&self) -> String {
        let pieces = || {
            self.runs().flat_map(|(mark, part)| match mark {
                Mark::Shown => ["", part, ""],
                Mark::Hidden => ["", MASK, ""],
                Mark::HiddenBare => ["\"", MASK, "\""],
            })
        };
        // Masks can make a text six times as long, which leaves no room to grow by doubling.
        let mut masked = String::with_capacity(pieces().map(str::len).sum());
        masked.extend(pieces());
        masked
    }

    pub fn starred(&self) -> String {
        let mut starred = String::with_capacity(self.text.len());
        for (mark, part) in self.runs() {
            let stars = part.encode_utf16().map(|unit| if unit == 10 { '\n' } else { '*' });
            match mark {
                Mark::Shown => starred.push_str(part),
                _ => starred.extend(stars),
            }
        }
        starred
    }
}

/// What is between a string's quotes, in any language. Text with none is returned whole.
pub fn unquoted(written: &str) -> &str {
    // Python has up to two letters before its quotes.
    let letters = written.bytes().take(2).take_while(|byte| b"rbuRBU".contains(byte)).count();
    let mut quotes = ["\"\"\"", "'''", "\\\"", "\"", "'", "`"].into_iter();
    let inside =
        quotes.find_map(|quote| written[letters..].strip_prefix(quote)?.strip_suffix(quote));
    inside.unwrap_or(written)
}
