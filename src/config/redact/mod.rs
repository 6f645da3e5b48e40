//! The one answer to "is this a secret": it is, unless it is plainly not.
//!
//! `plain` lists what is plainly no secret, and `keys` what each key of a config holds. The other
//! files apply the two to a kind of text. Redaction, code frames, links, drafts, the relay's
//! conversion and snippets all ask here.

mod command;
mod fields;
mod json;
mod keys;
mod marks;
mod plain;
mod text;
mod url;

pub use self::marks::Marks;
pub use self::plain::is_plain_segment;
#[cfg(feature = "parsers")]
pub use self::{
    fields::Fields,
    keys::{Kind, marks_server},
    marks::unquoted,
    plain::{is_plain_name, is_scheme},
    text::{hide_in_text, hide_keys_and_logins},
};
use crate::config::model::{EnvReference, Place, Secret};

/// The same text with its secrets masked, and its layout kept.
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

/// Whether what a config writes out in this place may hold a secret. Text around a reference can.
pub fn may_be_secret((field, name): Place, value: &Secret) -> bool {
    match value {
        Secret::Reference(EnvReference { env, .. }) if !plain::is_plain_name(env) => true,
        _ if field.ends_with("url") => find_in_url(&value.written()).hides_any(),
        Secret::Literal(text) => !name.is_some_and(|name| plain::is_plain_header(name, text)),
        Secret::Reference(EnvReference { prefix, suffix, .. }) => {
            !suffix.is_empty() || !(prefix.is_empty() || plain::is_scheme(prefix))
        }
    }
}

pub fn find_secrets(text: &str) -> Marks<'_> {
    json::find_in_json(text).unwrap_or_else(|| {
        let mut marks = Marks::new(text);
        text::hide_in_text(text, &|_| false, &mut marks);
        marks
    })
}

fn find_in_url(text: &str) -> Marks<'_> {
    let mut marks = Marks::new(text);
    url::hide_in_url(text, &mut marks);
    marks
}
