//! JSON that is parsed only as far as it is used.
//!
//! A `serde_json::Value` can take sixty times the size of its text, and wasm memory never shrinks.
//! [`Raw`] reads one level at a time without copying; [`Json`] edits a document and leaves every
//! untouched part as the text that it was.

mod raw;
mod tree;

pub use raw::{Fields, Raw, is_deeper_than};
pub use tree::Json;
pub(crate) use tree::object;
