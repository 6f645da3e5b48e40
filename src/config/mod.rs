//! Hosted MCP configs: one model of a server, read from and written to each provider's dialect.
//!
//! Text is parsed with spans ([`text`]), checked against a dialect's schema ([`shape`]), read into
//! entries ([`dialects`]), reshaped for a target ([`adapt`]) and judged by [`rules`].

mod adapt;
mod address;
mod build;
mod check;
mod convert;
mod diagnostic;
mod dialects;
mod document;
mod entry;
mod keys;
mod lock;
mod misplaced;
mod policy;
mod redact;
pub mod relay;
pub mod rules;
pub mod schema;
mod secret;
mod server;
mod shape;
mod target;
mod text;
mod tool;

pub use address::{parse as parse_url, secret_parts};
pub use build::{BuildOptions, Built, build, entry_for, read_server};
pub use check::{CheckOptions, Checked, Fixed, check, check_connection, fix, read_relay};
pub use convert::{ConvertOptions, Converted, convert, read_servers};
pub use diagnostic::{Diagnostic, Range, Severity};
pub(crate) use keys::quoted;
pub use lock::{Drift, Lock};
pub use policy::{Access, Permission, Policy, Selection, permissions};
pub use redact::{conceal, is_plain_segment, redact, redact_url};
pub use secret::{
    Env, Secret, is_header_value, is_secret_name, looks_like_key, may_be_secret_header,
    strip_bearer,
};
pub use server::{AllowedTools, Approval, Server};
pub use target::Target;
pub use text::{Input, plain_json};
pub use tool::{Listings, McpTool};
