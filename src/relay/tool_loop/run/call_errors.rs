//! The `error` of an `mcp_call`, in the forms that OpenAI gives it.

use serde_json::json;

use crate::config::quoted;
use crate::json::Json;
use crate::mcp::Error;
use crate::relay::access::decision::Reason;
use crate::relay::wire::rpc::ErrorCode;

/// `if_absent` is the message for a tool that is not there.
pub fn refusal(reason: &Reason, if_absent: &str) -> Json<'static> {
    let is_unreadable = matches!(reason, Reason::Arguments(_));
    let code = if is_unreadable { ErrorCode::Parse } else { ErrorCode::InvalidParams };
    protocol_error(code as i64, reason.message().as_deref().unwrap_or(if_absent))
}

/// `name` is what the model called the tool.
pub fn refused(reason: &Reason, name: &str) -> Json<'static> {
    refusal(reason, &format!("There is no tool named {}.", quoted(name)))
}

pub fn not_called(reason: &str) -> Json<'static> {
    protocol_error(ErrorCode::Internal as i64, &format!("The tool was not called. {reason}"))
}

/// For an exchange with the server that failed.
pub fn failure(error: &Error, message: &str) -> Json<'static> {
    let status = match error {
        Error::Rpc { code, status: ..400, .. } => return protocol_error(*code, message),
        _ if error.is_unusable_answer() => {
            return protocol_error(ErrorCode::Internal as i64, message);
        }
        Error::Timeout { .. } => 504,
        _ => error.http_status().unwrap_or(502),
    };
    json!({ "type": "http_error", "code": status, "message": message }).into()
}

fn protocol_error(code: i64, message: &str) -> Json<'static> {
    json!({ "type": "mcp_protocol_error", "code": code, "message": message }).into()
}
