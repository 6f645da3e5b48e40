//! The response that the loop builds, and its events in the order that OpenAI sends them.

mod calls;
mod echo;
mod response;
mod text;

pub use echo::{echo_tools, new_response, usage_json, warnings_json};
pub use response::{Output, Stop};
pub use crate::relay::wire::text_kind::TextKind;
