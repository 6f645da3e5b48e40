//! How OAuth's failures reach a client.

use crate::config::quoted;
use crate::mcp::oauth::Error;
use crate::relay::wire::error::{ApiError, Code};

pub fn is_connection_required(refusal: &ApiError) -> bool {
    refusal.code == Code::ConnectionRequired
}

/// Whether a request can go on without the server, if that is optional.
pub fn leaves_server_out(refusal: &ApiError) -> bool {
    refusal.code == Code::ConnectionRequired || refusal.code == Code::OauthFailed
}

/// `cause` completes "The server … ".
pub(super) fn connection_required(label: &str, cause: &str) -> ApiError {
    let message = format!("The server {} {cause}.", quoted(label));
    ApiError {
        server_label: Some(label.into()),
        ..ApiError::forbidden(Code::ConnectionRequired, message)
    }
}

pub(super) fn of_oauth(label: &str, error: &Error) -> ApiError {
    let message = format!("OAuth failed for {}. {error}", quoted(label));
    match error {
        Error::Misconfigured(_) => ApiError::misconfigured(message),
        Error::Callback(_) => {
            ApiError::new(400, Code::InvalidCallback, error.to_string()).at("callback_url")
        }
        _ => ApiError::new(502, Code::OauthFailed, message),
    }
}
