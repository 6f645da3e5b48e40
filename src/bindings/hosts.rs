//! International host names, by the runtime's own `URL`, which is also what dials them.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = URL)]
    type Url;

    #[wasm_bindgen(constructor, catch, js_class = URL)]
    fn new(text: &str) -> Result<Url, JsValue>;

    #[wasm_bindgen(method, getter, js_class = URL)]
    fn href(this: &Url) -> String;
}

#[wasm_bindgen(start)]
fn start() {
    crate::config::use_ascii_form(|text| Some(Url::new(text).ok()?.href()));
}
