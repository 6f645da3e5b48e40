//! The value as a URL, or as a host to which a server adds the rest.

use std::ops::Range;

use url::Url;

use super::comparison::{Affix, Comparison, words};
use crate::config::model::address;

/// Browsers' parsers find a host after these, however many slashes follow.
const SPECIAL_SCHEMES: [&str; 5] = ["http", "https", "ws", "wss", "ftp"];

pub(super) fn is_in_doubt(comparison: &Comparison) -> bool {
    comparison.is_about_a_location()
        && (has_doubtful_authority(comparison)
            || has_doubtful_host(comparison)
            || has_second_url(comparison))
}

fn has_second_url(Comparison { operand, value, .. }: &Comparison) -> bool {
    !operand.contains(' ') && words(value).skip(1).any(|word| authority(word).is_some())
}

fn has_doubtful_authority(comparison: &Comparison) -> bool {
    let Comparison { affix, operand, value, decoded_value, holds, .. } = comparison;
    let matched = if *holds && *affix == Affix::Prefix { operand.len() } else { 0 };
    let Some(Range { start, end }) = authority(value) else {
        let lacks_slashes = scheme(value.trim_start()).is_some_and(|(name, _)| {
            SPECIAL_SCHEMES.iter().any(|it| name.eq_ignore_ascii_case(it))
        });
        // After an operand of `/`, a second slash begins a host.
        return lacks_slashes || (matched == 1 && decoded_value.starts_with("//"));
    };
    if matched > end {
        return false;
    }
    if !holds && may_be_same_host(operand, value) {
        return true;
    }
    // With `http://localhost:` the host is whole, and any port is meant.
    let host_goes_on = start < matched && matched < end && !operand.ends_with(':');
    host_goes_on || !is_canonical(value[..end].trim_start())
}

/// For an operand that spells its origin in a way of its own, such as with `:443`.
fn may_be_same_host(operand: &str, value: &str) -> bool {
    let origin = authority(operand).filter(|range| !range.is_empty());
    let Some(origin) = origin.map(|range| &operand[..range.end]) else { return false };
    let host = |text| address::parse(text).ok()?.host().map(|host| host.to_owned());
    !is_canonical(origin) && host(origin).is_none_or(|own| Some(own) == host(value))
}

/// Whether a parser leaves a scheme and an authority as they are, and finds no user part.
fn is_canonical(origin: &str) -> bool {
    Url::parse(&[origin, "/"].concat()).is_ok_and(|url| {
        url.as_str().strip_suffix('/').is_some_and(|parsed| parsed.eq_ignore_ascii_case(origin))
            && !origin.contains(['@', '\\', '%'])
    })
}

/// For an operand such as `.example.com`, which must fit the host and no other part.
fn has_doubtful_host(comparison: &Comparison) -> bool {
    let Comparison { affix, decoded_operand: operand, decoded_value: value, holds, .. } =
        comparison;
    if !comparison.names_a_domain() {
        return false;
    }
    let Some(host) = host(value) else {
        // Any word may be a host on the server's own network.
        return operand.starts_with('.') && value.ends_with(&["/", operand].concat());
    };
    let domain = operand.rsplit('@').next().unwrap_or_default();
    let fits = match (affix, host.strip_suffix(domain)) {
        (_, None) => false,
        (Affix::Prefix, Some(before)) => before.is_empty(),
        (Affix::Suffix, Some(before)) => {
            before.is_empty() || before.ends_with('.') || domain.starts_with('.')
        }
    };
    let is_list = words(host).rev().skip(1).any(may_be_host);
    // Unicode has many ways to write one name.
    let is_ascii = host.is_ascii() && domain.is_ascii();
    match holds {
        true => !fits || is_list,
        false => (fits && !operand.contains('@')) || is_list || !is_ascii,
    }
}

fn host(text: &str) -> Option<&str> {
    let first_segment = |text: &'_ str| text.find(['/', '?', '#']).unwrap_or(text.len());
    let authority = match (authority(text), text.strip_prefix("//")) {
        (Some(range), _) => &text[range],
        (None, Some(rest)) => &rest[..first_segment(rest)],
        (None, None) => Some(&text[..first_segment(text)]).filter(|first| may_be_host(first))?,
    };
    let host = authority.rsplit('@').next()?;
    let port = host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()));
    Some(port.map_or(host, |(host, _)| host).trim_end_matches('.'))
}

/// False for a folder's name, such as `src` or `2026`, and for a drive.
fn may_be_host(name: &str) -> bool {
    name.trim_matches('.').contains('.')
        || (name.contains(':') && name.len() > 2)
        || (name.len() > 8 && name.starts_with(|c: char| c.is_ascii_digit()))
        || ["localhost", "0"].contains(&name)
}

/// Where the text has what follows `scheme://`, up to its path.
fn authority(text: &str) -> Option<Range<usize>> {
    let rest = scheme(text.trim_start())?.1.strip_prefix("//")?;
    let start = text.len() - rest.len();
    Some(start..start + rest.find(['/', '?', '#']).unwrap_or(rest.len()))
}

fn scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(name, _)| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'))
    })
}
