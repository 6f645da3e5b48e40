//! The revisions of MCP that the client speaks.

pub const STATELESS: &str = "2026-07-28";
/// Newest first. Some servers on Streamable HTTP still report a revision from before it.
pub const WITH_HANDSHAKE: [&str; 5] =
    ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProtocolFamily {
    Stateless,
    Handshake,
}
