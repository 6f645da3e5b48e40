//! JSON that is parsed only as far as it is used.
//!
//! A `serde_json::Value` can take sixty times the size of its text, and wasm memory never shrinks.
//! [`Raw`] reads one level at a time without copying; [`Object`] does the same for text that is
//! policed, and refuses what another parser could read differently; [`Json`] edits a document and
//! leaves every untouched part as the text that it was.

pub mod grammar;
mod number;
mod raw;
mod scan;
pub mod schema;
mod strict;
mod strings;
mod tree;

pub use number::quote_inexact_numbers;
pub use raw::{Fields, NotJson, Raw};
pub use scan::{count_values, is_deeper_than, next_string, well_formed};
pub use strict::{
    Object, Unreadable, check_folded_keys_throughout, check_keys_throughout, folded, loose_name,
};
pub use strings::unescape;
pub use tree::Json;
pub(crate) use tree::object;
