//! A literal that is inside no other, and what the file does with it.

use crate::config::read::rules::invalid_syntax;
use crate::config::read::{Language, Span, Unparsable};
use crate::config::source::literal::Literal;

pub struct Root {
    pub literal: Literal,
    pub role: Role,
    /// Where its statement or its call begins.
    pub start: usize,
    pub reach: Reach,
}

/// Who may get to read a literal.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Provider,
    /// It is in a variable that the file does not send.
    Importers,
    OtherCode,
}

pub enum Role {
    /// A whole file of data.
    Document,
    /// What the curl command at this span sends.
    Body(Span),
    /// Given to a function, with its dotted name and the literal that comes next.
    Argument {
        callee: String,
        next: Option<Literal>,
    },
    /// Text that a later step may fill in.
    Template,
    Value,
}

impl Root {
    pub fn new(literal: Literal, role: Role) -> Self {
        Self { start: literal.span.start, literal, role, reach: Reach::Provider }
    }
}

pub fn unparsable(language: Language, cause: &str, span: Span) -> Unparsable {
    let message = format!("This is not valid {language}: {}.", cause.trim().trim_end_matches('.'));
    Unparsable { rule: &invalid_syntax::RULE, message, span }
}
