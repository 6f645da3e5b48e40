//! Secrets in a URL. Paths hold keys too.

use super::marks::Marks;
use super::plain::{hide_value, is_plain_name, is_plain_segment, is_variable};
use crate::config::model::looks_like_key;

/// What does not read as a URL beyond doubt, such as a JDBC string, is hidden whole.
pub fn hide_in_url(url: &str, marks: &mut Marks) {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    if !scheme.chars().all(|c| c.is_ascii_alphabetic() || c == '+') {
        return marks.hide(url);
    }
    let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    // People leave `/`, `?` and `#` in a password unescaped, so a later `@` may be the login's end.
    let has_colon = authority.contains(':');
    let may_end_login = |(at, _)| has_colon || !target[..at].ends_with('/');
    // In `db;password=a@b`, what follows the `@` is no host.
    let is_unsure = login.contains(['=', ';']) || target.match_indices('@').any(may_end_login);
    if is_unsure || !is_host(host, !scheme.is_empty()) {
        return marks.hide(rest);
    }
    if !login.split(':').all(is_variable) {
        marks.hide(login);
    }
    let (target, fragment) = target.split_once('#').unwrap_or((target, ""));
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    marks.hide(fragment);
    path.split('/').filter(|part| !is_plain_segment(part)).for_each(|part| marks.hide(part));
    for pair in query.split('&') {
        match pair.split_once('=') {
            // Base64 ends in `=`, and is no name.
            Some((name, value)) if is_plain_name(name) && !value.trim_matches('=').is_empty() => {
                hide_value(name, value, marks)
            }
            Some((name, "")) if name.bytes().all(|byte| byte.is_ascii_lowercase()) => {}
            _ => marks.hide(pair),
        }
    }
}

/// A host and its port. With no scheme before it, a lone word or a token could pass for one.
fn is_host(text: &str, has_scheme: bool) -> bool {
    let (host, port) = match text.rsplit_once(':') {
        Some(split) if !text.ends_with(']') && !is_variable(text) => split,
        _ => (text, "0"),
    };
    let is_name = |part: &str| part.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let is_ipv6 = host.starts_with('[')
        && host.trim_matches(['[', ']']).chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c));
    let is_sure = has_scheme
        || matches!(host, "" | "localhost")
        || (host.contains(['.', '$']) && !looks_like_key(host));
    (port.parse::<u16>().is_ok() || is_variable(port))
        && is_sure
        && (is_ipv6 || host.split('.').all(|part| is_name(part) || is_variable(part)))
}
