//! The tools that a model is offered, and the servers behind them.

mod cache;
mod catalog;
mod client_tool;
pub mod listing;
mod mcp_tool;
mod names;
mod session;

pub use cache::Learnt;
pub use catalog::{Offer, Round, Target};
pub use client_tool::{ClientTool, ClientTools};
pub use listing::Server;
pub use mcp_tool::{McpTool, Warrant, refusal};
pub use session::MOST_AT_ONCE;
