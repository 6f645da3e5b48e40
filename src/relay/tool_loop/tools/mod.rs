//! The tools that a model is offered, and the servers behind them.

mod cache;
mod catalog;
mod client_tool;
pub mod listing;
mod mcp_tool;
mod names;
mod session;

pub use cache::IsolateCache;
pub use catalog::{Round, Target, ToolCatalog};
pub use client_tool::{ClientTool, ClientTools};
pub use listing::ListedServer;
pub use mcp_tool::{CallAuthorization, McpTool, refusal};
pub use session::MOST_AT_ONCE;
