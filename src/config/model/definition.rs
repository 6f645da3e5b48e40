//! A tool's definition as canonical text, which is a tenth the size of its parsed form.

use std::cell::Cell;

use serde::de::{Deserialize, Deserializer, Error};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::compact;
use super::tool::McpTool;
use crate::json::Raw;

/// Its keys are sorted, and each number has the form that a trip through JavaScript gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition(Box<str>);

impl Definition {
    pub fn of(tool: &McpTool) -> Self {
        // Taken apart, so that a new field cannot be left out of the lock.
        let McpTool { name: _, title, description, input_schema, output_schema, annotations } =
            tool;
        let [title, description] = [title, description].map(|text| Value::from(text.as_deref()));
        let optional = [
            ("title", &title),
            ("description", &description),
            ("output_schema", output_schema),
            ("annotations", annotations),
        ];
        let given = optional.into_iter().filter(|(_, value)| !value.is_null());
        Self::new(given.chain([("input_schema", input_schema)]).collect())
    }

    fn new(fields: Vec<(&str, &Value)>) -> Self {
        let mut text = Vec::new();
        write_object(fields, &mut text);
        Self(String::from_utf8(text).unwrap_or_default().into())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn input_schema(&self) -> Raw<'_> {
        Raw::trusted(&self.0).get("input_schema")
    }

    pub fn fields(&self) -> Map<String, Value> {
        let fields = compact::fields(&mut serde_json::Deserializer::from_str(&self.0));
        fields.ok().flatten().unwrap_or_default()
    }
}

impl From<&Map<String, Value>> for Definition {
    fn from(fields: &Map<String, Value>) -> Self {
        Self::new(pairs(fields))
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Drained(Cell::new(self.fields().into())).serialize(to)
    }
}

/// A value that frees each part once it is written, so that it and its copy are never both whole.
struct Drained(Cell<Value>);

impl Serialize for Drained {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let drained = |value| Self(Cell::new(value));
        match self.0.take() {
            Value::Array(items) => to.collect_seq(items.into_iter().map(drained)),
            Value::Object(fields) => {
                to.collect_map(fields.into_iter().map(|(key, value)| (key, drained(value))))
            }
            other => other.serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let fields = compact::fields(from)?.ok_or_else(|| Error::custom("expected a map"))?;
        Ok(Self::from(&fields))
    }
}

fn pairs(fields: &Map<String, Value>) -> Vec<(&str, &Value)> {
    fields.iter().map(|(key, value)| (key.as_str(), value)).collect()
}

fn write_object(mut fields: Vec<(&str, &Value)>, text: &mut Vec<u8>) {
    fields.sort_unstable_by_key(|(key, _)| *key);
    text.push(b'{');
    for (index, (key, value)) in fields.into_iter().enumerate() {
        text.extend((index > 0).then_some(b','));
        _ = serde_json::to_writer(&mut *text, key);
        text.push(b':');
        write(value, text);
    }
    text.push(b'}');
}

fn write(value: &Value, text: &mut Vec<u8>) {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Object(fields) => write_object(pairs(fields), text),
        Value::Array(items) => {
            text.push(b'[');
            for (index, item) in items.iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write(item, text);
            }
            text.push(b']');
        }
        Value::Number(number) => {
            let canonical = match number.as_f64() {
                Some(whole) if whole.fract() == 0.0 && whole.abs() <= LARGEST_EXACT => {
                    Value::from(whole as i64)
                }
                other => other.into(),
            };
            _ = serde_json::to_writer(text, &canonical);
        }
        other => _ = serde_json::to_writer(text, other),
    }
}
