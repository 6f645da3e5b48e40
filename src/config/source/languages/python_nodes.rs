//! What both walks of a Python program ask of a node.

use ruff_python_ast::{Expr, ExprCall};
use ruff_text_size::Ranged;

use super::code::MOST_NAMES;
use crate::config::read::Span;

/// Calls that only make a dict. `Mcp` is the OpenAI SDK's typed one.
const DICTS: [&str; 2] = ["dict", "Mcp"];

pub fn span_of(node: &impl Ranged) -> Span {
    node.range().into()
}

pub fn is_dict(call: &ExprCall) -> bool {
    call.func.as_name_expr().is_some_and(|name| DICTS.contains(&name.id.as_str()))
}

pub fn is_container(expression: &Expr) -> bool {
    matches!(expression, Expr::Dict(_) | Expr::List(_) | Expr::Tuple(_))
        || expression.as_call_expr().is_some_and(is_dict)
}

/// The names along a chain such as `client.beta().messages[0]`. A subscript's is empty.
pub fn names(mut expression: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    for _ in 0..2 * MOST_NAMES {
        let (name, owner) = match expression {
            Expr::Attribute(attribute) => (Some(attribute.attr.as_str()), &attribute.value),
            Expr::Subscript(subscript) => (Some(""), &subscript.value),
            Expr::Call(call) => (None, &call.func),
            other => {
                names.extend(other.as_name_expr().map(|name| name.id.as_str()));
                break;
            }
        };
        names.extend(name);
        expression = owner;
    }
    names.reverse();
    names
}
