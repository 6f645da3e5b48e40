//! `bindgen INPUT FOLDER NAME [resettable]` writes the JavaScript glue for a wasm.
//!
//! wasm-bindgen's own command does the same, but brings a test server and takes twice as long to build.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, input, folder, name, options @ ..] = &arguments[..] else {
        return Err("usage: bindgen INPUT FOLDER NAME [resettable]".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.web(true)?.input_path(input).out_name(name).typescript(true);
    bindgen.omit_default_module_path(true).demangle(false).remove_name_section(true);
    bindgen.reset_state_function(options.iter().any(|option| option == "resettable"));
    Ok(bindgen.generate(folder)?)
}
