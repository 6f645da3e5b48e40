//! The value as a path, of a file or in a URL.

use super::comparison::{Affix, Comparison, words};

pub(super) fn is_in_doubt(comparison: &Comparison) -> bool {
    let Comparison { affix, decoded_operand: operand, decoded_value: value, holds, .. } =
        comparison;
    let is_location = comparison.is_about_a_location();
    if !is_location && !holds && value.contains(' ') {
        return false;
    }
    // An operand such as `../shared/` accounts for its own.
    if count_parents(value) > if *holds { count_parents(operand) } else { 0 } {
        return true;
    }
    if !is_location {
        return false;
    }
    // Some parsers end the text at a control character, and others drop it.
    let has_more = value.contains(char::is_control)
        || words(value).skip(1).any(|word| word.len() > 1 && word.starts_with('/'));
    let fits = |operand: &str, value: &str| fits_when_normalized(*affix, operand, value);
    let readings = [value.clone(), without_query(value).into(), without_parameters(value)];
    let is_plain = !operand.contains(['?', '#', ';']);
    let mut readings = readings.iter().take(if is_plain { readings.len() } else { 1 });
    (has_more && !operand.contains(' '))
        || readings.any(|reading| fits(operand, reading) != *holds)
        || (!holds && may_be_respelt(operand, value))
        || (!holds
            && without_root(operand).len() > 1
            && fits(without_root(operand), without_root(value)))
}

/// The `..` segments. Windows drops a space or more dots after one, and Java's servers a `;`.
fn count_parents(text: &str) -> usize {
    let text: String = text.chars().filter(|c| !matches!(c, '\t' | '\n' | '\r')).collect();
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let is_parent = |segment: &&str| {
        let name = segment.trim_end_matches('/').trim();
        let (after, before) = (name.trim_start_matches('.'), name.trim_end_matches('.'));
        let has_dots = |rest: &str| name.len() - rest.len() >= 2;
        let is_ellipsis = segment.ends_with(" ...");
        (has_dots(after) && !after.starts_with(is_in_name))
            || (has_dots(before) && !before.ends_with(is_in_name) && !is_ellipsis)
    };
    let is_sentence = !text.contains('/') && text.trim().contains(' ');
    if is_sentence { 0 } else { text.split_inclusive('/').filter(is_parent).count() }
}

/// After a space, as in `Invoice #12.pdf`, the cut would leave no other file's name.
fn without_query(text: &str) -> &str {
    let is_cut = |(at, _): &(usize, &str)| !text[..*at].ends_with(' ');
    text.match_indices(['?', '#']).find(is_cut).map_or(text, |(at, _)| &text[..at])
}

/// Java's servers drop what follows `;` in a segment, and NTFS takes `::$DATA` for the file itself.
fn without_parameters(text: &str) -> String {
    let names = text.split('/').filter_map(|segment| segment.split(';').next());
    names.map(|name| name.trim_end_matches("::$data")).collect::<Vec<_>>().join("/")
}

/// Without what may stand before a file's path: `file://host`, `//?`, a drive.
fn without_root(text: &str) -> &str {
    let text = text.trim_start().trim_start_matches("file:");
    let after_host = text.strip_prefix("//").and_then(|rest| Some(&rest[rest.find('/')?..]));
    let path = after_host.unwrap_or(text);
    match path.trim_start_matches('/').split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => rest,
        _ => path,
    }
}

/// macOS takes `é` for `e` with a combining accent.
fn may_be_respelt(operand: &str, value: &str) -> bool {
    let has_accent = |text: &str| text.contains(|c| matches!(c, '\u{300}'..='\u{36f}'));
    !operand.is_ascii() && !value.is_ascii() && has_accent(operand) != has_accent(value)
}

fn fits_when_normalized(affix: Affix, operand: &str, value: &str) -> bool {
    let wanted = match (affix, operand.rsplit_once('/')) {
        // Its open end may be only part of a name.
        (Affix::Prefix, Some((folder, start))) => normalize(folder) + start,
        (Affix::Prefix, None) => ["/", operand].concat(),
        (Affix::Suffix, _) if operand.starts_with('/') => normalize(operand),
        (Affix::Suffix, _) => normalize(operand).split_off(1),
    };
    match wanted.trim_matches('/') {
        "" => affix.fits(operand, value.trim()),
        _ => affix.fits(&wanted, &normalize(value)),
    }
}

/// The names of a path, each between slashes, and without what some servers drop from them.
fn normalize(text: &str) -> String {
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '<' | '>' | '"'));
    let names = text.split('/').map(|segment| segment.trim_end_matches(['.', ' ']));
    names.filter(|name| !name.is_empty()).fold("/".into(), |path, name| path + name + "/")
}
