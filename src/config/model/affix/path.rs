//! The value as a path, of a file or in a URL.

use super::comparison::{Affix, Comparison};

pub(super) fn is_in_doubt(comparison: &Comparison) -> bool {
    let Comparison { affix, decoded_operand: operand, decoded_value: value, holds, .. } =
        comparison;
    // An operand such as `../shared/` accounts for its own.
    if count_parents(value) > if *holds { count_parents(operand) } else { 0 } {
        return true;
    }
    if !comparison.is_about_a_location() {
        return false;
    }
    let differs = |operand, value| fits_when_normalized(*affix, operand, value) != *holds;
    let path = value.split(['?', '#']).next().unwrap_or_default();
    // Some parsers end the text at a control character, and others drop it.
    let is_one_line = operand.contains(' ') || !value.contains(char::is_control);
    !is_one_line
        || differs(operand, value)
        || (!operand.contains(['?', '#']) && differs(operand, path))
}

/// The `..` segments. Windows drops a space or more dots after one, and Java's servers a `;`.
fn count_parents(text: &str) -> usize {
    let text: String = text.chars().filter(|c| !matches!(c, '\t' | '\n' | '\r')).collect();
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let is_parent = |segment: &&str| {
        let segment = segment.trim();
        let (after, before) = (segment.trim_start_matches('.'), segment.trim_end_matches('.'));
        let has_dots = |rest: &str| segment.len() - rest.len() >= 2;
        (has_dots(after) && !after.starts_with(is_in_name))
            || (has_dots(before) && !before.ends_with(is_in_name))
    };
    let is_sentence = !text.contains('/') && text.trim().contains(' ');
    if is_sentence { 0 } else { text.split('/').filter(is_parent).count() }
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
    let names = text
        .split('/')
        .map(|segment| segment.split(';').next().unwrap_or_default().trim_end_matches(['.', ' ']));
    names.filter(|name| !name.is_empty()).fold("/".into(), |path, name| path + name + "/")
}
