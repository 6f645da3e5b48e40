//! What both walks of a TypeScript program ask of a node.

use oxc_ast::ast::Expression;
use oxc_span::GetSpan;

use super::code::MOST_NAMES;
use crate::config::read::Span;

pub fn span_of(node: &impl GetSpan) -> Span {
    node.span().start as usize..node.span().end as usize
}

pub fn is_container(expression: &Expression) -> bool {
    matches!(
        expression.get_inner_expression(),
        Expression::ObjectExpression(_) | Expression::ArrayExpression(_)
    )
}

/// The names along a chain such as `client.beta().messages[0]`. A computed one is empty.
pub fn names<'a>(mut expression: &Expression<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    for _ in 0..2 * MOST_NAMES {
        expression = match expression.get_inner_expression() {
            Expression::CallExpression(call) => &call.callee,
            other if let Some(member) = other.get_member_expr() => {
                names.push(member.static_property_name().unwrap_or_default());
                member.object()
            }
            Expression::Identifier(identifier) => {
                names.push(identifier.name.as_str());
                break;
            }
            _ => break,
        };
    }
    names.reverse();
    names
}
