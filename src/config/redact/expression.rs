//! Code that reads a secret from a variable may still hold one: `env.TOKEN ?? "…"`, `getenv("TOKEN", "…")`.

use super::tokens::Token;
use super::values::is_among;

/// How far the value of a key has been read.
#[derive(Clone, Copy, PartialEq)]
pub enum Expression {
    Other,
    Secret,
    /// A call is open, and the name of its variable comes next.
    Lookup,
    /// A string here is the secret, or a part of it.
    LiteralDue,
}

impl Expression {
    pub fn after(self, token: &Token) -> Self {
        match (self, token) {
            (Self::Other, _) | (_, Token::Key(..) | Token::CloseBrace) => Self::Other,
            (_, Token::Bare(word, _)) if is_among(word, "?? || or +") => Self::LiteralDue,
            (_, Token::Bare(word, _)) if word.ends_with('(') => Self::Lookup,
            (Self::Lookup, Token::Quoted(_)) => Self::LiteralDue,
            _ => Self::Secret,
        }
    }
}
