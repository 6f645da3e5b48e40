//! Values in and out.

use serde::de::DeserializeOwned;
use wasm_bindgen::JsValue;

/// A caller's mistake with an argument. serde's message is cut where it would quote the value.
#[cfg_attr(feature = "worker", allow(dead_code))]
pub fn from_json<T: DeserializeOwned>(name: &str, json: &str) -> Result<T, JsValue> {
    serde_json::from_str(json).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        let cause = cause.rfind("expected ").and_then(|start| cause.get(start..)).unwrap_or(cause);
        js_sys::TypeError::new(&format!("Invalid {name}: {cause}.")).into()
    })
}

/// For results whose every key is mcpwire's own.
#[cfg(any(feature = "config", feature = "worker"))]
pub fn to_js(value: &impl serde::Serialize) -> JsValue {
    value
        .serialize(&serde_wasm_bindgen::Serializer::json_compatible())
        .unwrap_or_else(JsValue::from)
}
