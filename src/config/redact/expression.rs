//! Code that reads a secret from a variable may still hold one: `env.TOKEN ?? "…"`, `getenv("TOKEN", "…")`.

use super::pairs::split_pair;
use super::tokens::Token;
use super::values::{Holds, holds, is_among};

/// How far a secret's value has been read.
#[derive(Clone, Copy, PartialEq)]
pub enum Expression {
    Other,
    /// After the key or an operator.
    OperandDue,
    /// A bracket is open, and the name of a variable comes next.
    NameDue,
    /// After that name.
    DefaultDue,
    /// Only an operator continues it.
    Whole,
}

impl Expression {
    /// Whether a string here is the secret, or a part of it.
    pub fn takes_secret(self) -> bool {
        matches!(self, Self::OperandDue | Self::DefaultDue)
    }

    pub fn after(self, token: &Token) -> Self {
        match (self, token) {
            (_, Token::Bare(word, _)) if self == Self::OperandDue || assigns_secret(word) => {
                if word.ends_with(['(', '[']) { Self::NameDue } else { Self::Whole }
            }
            (Self::Whole | Self::DefaultDue, Token::Bare("??" | "||" | "or" | "+", _)) => {
                Self::OperandDue
            }
            (Self::NameDue, Token::Quoted(_)) => Self::DefaultDue,
            (Self::DefaultDue, Token::Key("default", '=')) => Self::OperandDue,
            (Self::OperandDue | Self::DefaultDue, Token::Quoted(_)) => Self::Whole,
            _ => Self::Other,
        }
    }
}

/// Whether a key is only the type in `token: string = …`.
pub fn is_annotation(name: &str, sign: char) -> bool {
    sign == '=' && is_among(name, "string str")
}

/// A keyword argument has no spaces, so it is one word with the start of its value.
fn assigns_secret(word: &str) -> bool {
    split_pair(word).is_some_and(|(name, _)| holds(name) == Holds::Secret)
}
