//! What only the command line and the build need, kept out of the wasm that pages download.

use serde_json::{Map, json};
use wasm_bindgen::prelude::*;

use super::values::from_json;
use crate::config::{Diagnostic, Lock, Target, schema};
use crate::render;

#[wasm_bindgen(js_name = codeFrames)]
pub fn code_frames(
    name: &str,
    text: &str,
    diagnostics: &str,
    colour: bool,
) -> Result<String, JsValue> {
    Ok(render::code_frames(
        name,
        text,
        &from_json::<Vec<Diagnostic>>("diagnostics", diagnostics)?,
        colour,
    ))
}

#[wasm_bindgen(js_name = lockDiff)]
pub fn lock_diff(locked: &str, current: &str) -> Result<String, JsValue> {
    let locked: Lock = from_json("lock file", locked)?;
    if !locked.is_readable() {
        return Err(
            JsError::new("The lock file's version is not one that this release reads.").into()
        );
    }
    Ok(render::lock_diff(&locked, &from_json("lock", current)?))
}

/// A file with comments and trailing commas as plain JSON.
#[wasm_bindgen(js_name = plainJson)]
pub fn plain_json(text: &str) -> Result<String, JsError> {
    crate::config::plain_json(text).map_err(|message| JsError::new(&message))
}

/// Everything that the build derives from the Rust types and rules.
#[wasm_bindgen]
pub fn generated() -> String {
    let schemas: Map<_, _> =
        Target::ALL.into_iter().map(|target| (target.id(), schema::document(target))).collect();
    json!({
        "schemas": schemas,
        "types": schema::named_types(),
        "rules": render::rules_page(),
        "limits": render::limits_table(),
    })
    .to_string()
}
