//! Each user's own account at a server that has `oauth`.
//!
//! An `account` is what the `vault` holds for one owner and server. `logins` fill it and empty it, with a
//! client id from `clients`. `renewal` keeps its token fresh, and a `connection` is one request's use of it.

mod account;
mod clients;
mod connection;
mod errors;
mod logins;
mod renewal;
mod vault;

pub use account::Account;
pub use connection::Connection;
pub use errors::{is_connection_required, leaves_server_out};
pub use logins::disconnect_all;
