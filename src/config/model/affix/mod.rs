//! `starts_with` and `ends_with`, on text that a server will read as a path, a URL or an address.
//!
//! The relay knows neither which of these it is, nor the server's parser. So a comparison has an
//! answer only if no likely reading gives the other one. That holds for a false answer too, or a
//! rule that refuses `/secret/` would miss `/public/../secret/`.

mod address;
mod comparison;
mod path;
mod url;

pub use comparison::Affix;
use comparison::Comparison;

/// None if a server could read the value so that the answer is the other one.
pub fn test(affix: Affix, operand: &str, value: &str) -> Option<bool> {
    let comparison = Comparison::new(affix, operand, value)?;
    let doubts = [path::is_in_doubt, url::is_in_doubt, address::is_in_doubt];
    (!doubts.iter().any(|is_in_doubt| is_in_doubt(&comparison))).then_some(comparison.holds)
}
