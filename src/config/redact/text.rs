//! Secrets in text that has no keys to go by.

use super::command::is_flag;
use super::keys::is_public_key;
use super::marks::Marks;
use super::plain::{Words, hide_secret, hide_value, is_plain_name, is_setting, is_variable, list};
use super::url::hide_in_url;
use crate::config::model::{has_key_prefix, is_secret_name, last_word};
use crate::scrub::MASK;

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// Words that configs and the commands which send them are made of.
static COMMON: Words = Words::new(|| {
    list(
        "true false null none always never mcp http stdio bearer basic application/json curl \
         export cat eof post __main__",
    )
});
/// The last word of a key that is shown, though its value is not.
static KEYS: Words =
    Words::new(|| list("authorization token key secret password headers env args command url"));

/// Hides each word of a comment, or of text that does not parse, that is not known to be harmless.
pub fn hide_in_text(text: &str, is_known: &dyn Fn(&str) -> bool, marks: &mut Marks) {
    // Where the last word ended, if it was hidden. What parts two hidden words may be of a password too.
    let mut hidden_to = None;
    let mut end = 0;
    while let Some((start, word)) = next_word(text, end) {
        end = start + word.len();
        let is_sign = word.len() <= 3 && !word.contains(char::is_alphanumeric);
        if is_sign {
            continue;
        }
        let from = hidden_to.take().filter(|from: &usize| {
            !text[*from..start].contains(|c| QUOTES.contains(&c) || c == '\n' || c == '\r')
        });
        let is_plain = word == MASK || COMMON.has(word) || is_flag(word) || is_variable(word);
        if word.contains("://") {
            hide_in_url(word, marks);
        } else if !is_plain && !is_key(word, &text[end..]) && !is_known(word) {
            marks.hide(&text[from.unwrap_or(start)..end]);
            hidden_to = Some(end);
        }
    }
}

/// A prompt or a name is meant to be read, so only what shows itself to be a credential is hidden.
/// It may quote a signed URL or, as a client's permissions do, a whole command.
pub fn hide_in_prose(text: &str, marks: &mut Marks) {
    hide_keys_and_logins(text, marks);
    let mut is_token_due = false;
    for word in text.split(|c: char| c.is_whitespace() || "&;?#()".contains(c)) {
        if is_token_due && word.contains(char::is_numeric) {
            hide_secret(first_value(word), marks);
        }
        is_token_due = last_word(word).eq_ignore_ascii_case("bearer");
        // In `--env=TOKEN=a`, the name is not the first part.
        let mut rest = word;
        while let Some((name, value)) = rest.split_once('=') {
            // Base64 ends in `=`, and is no name.
            if is_secret_name(name) && !value.trim_start_matches('=').is_empty() {
                hide_value(name, first_value(value), marks);
                break;
            }
            rest = value;
        }
    }
}

fn first_value(word: &str) -> &str {
    word.trim_start_matches(QUOTES).split(QUOTES).next().unwrap_or(word)
}

/// Hides a URL's login and a key of a known make, which no name in code or in a schema looks like.
pub fn hide_keys_and_logins(text: &str, marks: &mut Marks) {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    let keys = words.filter(|word| has_key_prefix(word) && word.contains(char::is_numeric));
    keys.for_each(|key| marks.hide(key.trim_end_matches('.')));
    for after_scheme in text.split("://").skip(1) {
        let authority = after_scheme.split(|c: char| c == '/' || c.is_whitespace()).next();
        let login = authority.and_then(|text| text.rsplit_once('@')).map_or("", |(login, _)| login);
        if !login.split(':').all(is_variable) {
            marks.hide(login);
        }
    }
}

/// The first word from an offset on, and where it starts. A URL, a variable and a mask are each one word.
fn next_word(text: &str, from: usize) -> Option<(usize, &str)> {
    const LONGEST_VARIABLE: usize = 128;
    let ends_url = |c: char| c.is_whitespace() || QUOTES.contains(&c);
    let is_gap = |c: char| ends_url(c) || "{}[](),;:=#\\\u{feff}".contains(c);
    let mut characters = text[from..].char_indices().map(|(at, c)| (from + at, c));
    let (start, _) = characters.find(|(at, c)| !is_gap(*c) || text[*at..].starts_with(MASK))?;
    let rest = &text[start..];
    let plain = rest.find(is_gap).unwrap_or(rest.len());
    let closed = || rest.bytes().take(LONGEST_VARIABLE).position(|byte| byte == b'}');
    let length = if rest.starts_with(MASK) {
        MASK.len()
    } else if rest[plain..].starts_with("://") {
        rest[..rest.find(ends_url).unwrap_or(rest.len())].trim_end_matches([',', '\\']).len()
    } else if rest.starts_with("${") {
        closed().map(|at| at + 1).filter(|end| is_variable(&rest[..*end])).unwrap_or(plain)
    } else {
        plain
    };
    Some((start, &rest[..length]))
}

/// A key in quotes can be any name. A bare one could be the start of a password, so it must be known.
fn is_key(word: &str, after: &str) -> bool {
    let unquoted = after.trim_start_matches('\\').strip_prefix(QUOTES);
    match unquoted {
        Some(after) => after.starts_with(':') && is_plain_name(word),
        None => {
            after.trim_start_matches(' ').starts_with([':', '='])
                && is_plain_name(word)
                && (KEYS.has(last_word(word)) || is_setting(word) || is_public_key(word))
        }
    }
}
