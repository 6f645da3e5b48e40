//! A provider's reply on its way to the client. Each event is read once; a recorder stores its ids
//! and audits its MCP items, and what is left after redaction goes on.

mod call_watch;
mod filter;
mod item_records;
mod recorder;
mod redaction;
mod reread_recorder;
mod response_recorder;
mod session_recorder;
mod turn_charges;

pub use call_watch::CallWatch;
pub use filter::pass;
pub use item_records::listing_digest;
pub use reread_recorder::RereadRecorder;
pub use response_recorder::ResponseRecorder;
pub use session_recorder::SessionRecorder;
pub use turn_charges::EndedTurn;
