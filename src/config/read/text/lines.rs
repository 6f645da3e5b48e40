//! Line endings, which an edit takes from the file.

const BREAKS: [char; 2] = ['\r', '\n'];

/// How the line at `offset` ends or, if it is the last, how the one before it does.
pub fn line_ending(text: &str, offset: usize) -> &'static str {
    let (before, after) = text.split_at_checked(offset).unwrap_or((text, ""));
    let Some(at) = after.find(BREAKS).map(|at| offset + at).or_else(|| before.rfind(BREAKS)) else {
        return "\n";
    };
    match text.as_bytes().split_at(at) {
        ([.., b'\r'], [b'\n', ..]) | (_, [b'\r', b'\n', ..]) => "\r\n",
        (_, [b'\r', ..]) => "\r",
        _ => "\n",
    }
}

/// None if the text does not end with one.
pub fn without_line_ending(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix(BREAKS))
}
