//! International host names, by the runtime's own `URL`, which is also what dials them.

use wasm_bindgen::prelude::*;
use web_sys::Url;

#[wasm_bindgen(start)]
fn start() {
    crate::config::use_ascii_form(|text| Some(Url::new(text).ok()?.href()));
}
