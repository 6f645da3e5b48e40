//! The headers that mirror a request's body in revision 2026-07-28.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::config::{is_header_value, rules::invalid_header::is_name};
use crate::json::Raw;

const OPEN: &str = "=?base64?";
const CLOSE: &str = "?=";

pub fn encode(value: &str) -> String {
    let looks_wrapped = value.starts_with(OPEN) && value.ends_with(CLOSE);
    if is_header_value(value) && value.trim() == value && !looks_wrapped {
        value.to_owned()
    } else {
        format!("{OPEN}{}{CLOSE}", STANDARD.encode(value))
    }
}

pub fn decode(header: &str) -> Option<String> {
    match header.strip_prefix(OPEN).and_then(|rest| rest.strip_suffix(CLOSE)) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(header.to_owned()),
    }
}

/// An argument that a schema marks with `x-mcp-header`.
pub struct Parameter<'a> {
    header: String,
    path: Vec<&'a str>,
}

impl Parameter<'_> {
    pub fn header(&self, arguments: Raw) -> Option<(&str, String)> {
        let value = self.path.iter().fold(arguments, |parent, key| parent.get(key));
        Some((&self.header, encode(&value.as_text()?)))
    }
}

/// The mirrored arguments, or `None` if the schema breaks the rules and its tool must be dropped.
pub fn parameters(schema: &Value) -> Option<Vec<Parameter<'_>>> {
    let mut found = Vec::new();
    collect(schema, Some(&[]), &mut found)?;
    Some(found)
}

/// `path` is `None` once the walk has gone through anything but `properties`.
fn collect<'a>(
    schema: &'a Value,
    path: Option<&[&'a str]>,
    found: &mut Vec<Parameter<'a>>,
) -> Option<()> {
    for item in schema.as_array().into_iter().flatten() {
        collect(item, None, found)?;
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            "x-mcp-header" => {
                let header = format!("mcp-param-{}", value.as_str().filter(|name| is_name(name))?)
                    .to_ascii_lowercase();
                let is_scalar =
                    ["string", "integer", "boolean"].iter().any(|kind| schema["type"] == *kind);
                let is_new = found.iter().all(|other| other.header != header);
                found.push(Parameter {
                    header,
                    path: path.filter(|path| is_scalar && is_new && !path.is_empty())?.to_vec(),
                });
            }
            "properties" => {
                for (name, property) in value.as_object().into_iter().flatten() {
                    collect(
                        property,
                        path.map(|path| [path, &[name.as_str()]].concat()).as_deref(),
                        found,
                    )?;
                }
            }
            "default" | "const" | "enum" | "examples" => {}
            _ => collect(value, None, found)?,
        }
    }
    Some(())
}
