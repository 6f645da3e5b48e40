//! `redact`: the same text with its secrets masked, and its layout kept.
//!
//! A value is hidden for where it stands, not for how it looks. There, only what is plainly no
//! secret is kept.

mod expression;
mod fields;
mod flags;
mod marks;
mod pairs;
mod tokens;
mod url;
mod values;
mod words;

use self::marks::Marks;
pub use self::url::is_plain_segment;
use self::words::Words;

pub fn redact(text: &str) -> String {
    find_secrets(text).masked()
}

/// Stars out what `redact` would mask, and keeps every UTF-16 offset, for showing text in place.
pub fn conceal(text: &str) -> String {
    find_secrets(text).starred()
}

/// Masks the login, the query's values, the fragment and any path segment that is not a plain word.
pub fn redact_url(text: &str) -> String {
    find_in_url(text).masked()
}

/// Whether [`redact_url`] would mask anything.
pub fn may_hold_secret(url: &str) -> bool {
    find_in_url(url).hides_any()
}

fn find_in_url(text: &str) -> Marks<'_> {
    let mut marks = Marks::new(text);
    url::hide_in_url(text, &mut marks);
    marks
}

fn find_secrets(text: &str) -> Marks<'_> {
    fields::find_in_json(text).unwrap_or_else(|| {
        let mut marks = Marks::new(text);
        Words::default().read_text(text, &mut marks);
        marks
    })
}
