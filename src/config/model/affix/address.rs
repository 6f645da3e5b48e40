//! The value as a mail address, or as a list of them.

use super::comparison::{Affix, Comparison, words};

pub(super) fn is_in_doubt(comparison: &Comparison) -> bool {
    let Comparison { affix, operand, value, decoded_value, .. } = comparison;
    let is_address = |word: &&str| word.find('@').is_some_and(|at| at > 0) && !word.contains('/');
    let compared = match affix {
        Affix::Prefix => words(decoded_value).next(),
        Affix::Suffix => words(decoded_value).next_back(),
    };
    if compared.as_ref().is_some_and(is_address)
        && words(decoded_value).filter(is_address).count() > 1
    {
        return true;
    }
    // As a prefix, `@acme` is a package's scope or a mention.
    let is_scope = *affix == Affix::Prefix && operand.starts_with('@');
    let is_part_of_address = operand.contains('@') && !is_scope && is_plain(operand);
    let is_path = decoded_value.rsplit_once('/').is_some_and(|(_, name)| !name.contains('@'));
    let is_domain = comparison.names_a_domain() && !is_scope && !is_path;
    (is_part_of_address || is_domain) && decoded_value.contains('@') && !is_plain(value)
}

/// One address with no name, comment, quotes or route, such as `a%other.example@` has.
fn is_plain(address: &str) -> bool {
    let consists_of =
        |text: &str, more: &str| text.chars().all(|c| c.is_alphanumeric() || more.contains(c));
    address
        .split_once('@')
        .is_some_and(|(local, domain)| consists_of(local, ".+-_'=&") && consists_of(domain, ".-"))
}
