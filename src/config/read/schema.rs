//! JSON Schemas, generated from the config types. `check` reads them, and the package ships them.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::config::model::{RelayConfig, Server};
use crate::json::Raw;

pub static SERVER: LazyLock<Value> = LazyLock::new(inlined::<Server>);
pub static RELAY: LazyLock<Value> = LazyLock::new(inlined::<RelayConfig>);

/// Deriving the schemas at run time would be a twelfth of each download. Only what writes them out
/// for editors needs their descriptions, and derives them.
const IS_DERIVED: bool = cfg!(any(not(target_arch = "wasm32"), feature = "cli"));
/// Written by `npm run docs`.
const STORED: &str = include_str!("schemas.json");

/// The schema of a type with no `$ref` in it.
pub fn inlined<T: JsonSchema>() -> Value {
    if IS_DERIVED { derived::<T>() } else { stored(&T::schema_name()) }
}

fn stored(name: &str) -> Value {
    let schema = serde_json::from_str(Raw::trusted(STORED).get(name).text()).ok();
    // A schema that is missing admits nothing.
    schema.filter(Value::is_object).unwrap_or_else(|| json!({ "type": [] }))
}

/// A type's entry in `schemas.json`.
pub fn to_store<T: JsonSchema>() -> (String, Value) {
    fn strip(schema: &mut Value) {
        match schema {
            Value::Object(keywords) => {
                // A field of that name has a schema, not a string.
                keywords.retain(|key, value| !(key == "description" && value.is_string()));
                keywords.values_mut().for_each(strip);
            }
            Value::Array(schemas) => schemas.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut schema = derived::<T>();
    strip(&mut schema);
    (T::schema_name().into(), schema)
}

fn derived<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

pub fn server_fields() -> &'static Map<String, Value> {
    static NONE: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
    SERVER["properties"].as_object().unwrap_or(&NONE)
}

/// An object with a `type` tag and the fields of [`Server`] that `keep` selects.
pub fn tagged(tag: &str, required: &[&str], keep: impl Fn(&str) -> bool) -> Value {
    let kind = json!({ "type": "string", "const": tag, "description": "The kind of this object." });
    let fields = server_fields().iter().filter(|(name, _)| keep(name));
    let mut properties = Map::from_iter([("type".to_owned(), kind)]);
    properties.extend(fields.map(|(name, schema)| (name.clone(), schema.clone())));
    let required = [&["type"], required].concat();
    json!({ "type": "object", "properties": properties, "required": required })
}

/// The input types with their names kept, for the TypeScript declarations.
pub fn named_types() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<RelayConfig>().to_value()
}
