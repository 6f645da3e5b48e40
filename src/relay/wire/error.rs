//! The relay's own errors, in OpenAI's shape.

pub use super::code::Code;
use crate::http::Response;
use crate::json::{Json, object};

#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: u16,
    pub code: Code,
    pub message: String,
    pub param: Option<String>,
    pub retry_after: Option<u32>,
    /// The server that a user must connect.
    pub server_label: Option<Box<str>>,
}

impl ApiError {
    pub fn new(status: u16, code: Code, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            param: None,
            retry_after: None,
            server_label: None,
        }
    }

    pub fn invalid(param: &str, message: impl Into<String>) -> Self {
        Self::new(400, Code::InvalidRequest, message).at(param)
    }

    /// Something that no setting can make work.
    pub fn unsupported(param: &str, what: &str) -> Self {
        let message = format!("{what} cannot be honoured where the relay runs the tools itself.");
        Self::new(400, Code::UnsupportedParameter, message).at(param)
    }

    pub fn forbidden(code: Code, message: impl Into<String>) -> Self {
        Self::new(403, code, message)
    }

    /// Someone else's id gets the same answer as one that never existed.
    pub fn unknown_id(param: &str, kind: &str) -> Self {
        Self::new(
            404,
            Code::NotFound,
            format!("No such {kind}: it was not made for this client and user, or it has expired or been deleted."),
        )
        .at(param)
    }

    /// For a response or an item, which a client can send whole instead.
    pub fn not_stored(param: &str, kind: &str) -> Self {
        let mut error = Self::unknown_id(param, kind);
        error.message.push_str(
            " A response that says `store: false` is never kept: send `store: false` and the history.",
        );
        error
    }

    pub fn other_upstream(param: &str) -> Self {
        let message = "This id was made at another upstream. Where a provider runs the tools, its ids stay with it: \
                       use a model of that upstream, or send the messages whole.";
        Self::new(400, Code::OtherUpstream, message).at(param)
    }

    pub fn conversation_too_large(most: u32) -> Self {
        Self::new(
            413,
            Code::ConversationTooLarge,
            format!("The conversation is too large: the limit `max_body_bytes` is {most}."),
        )
    }

    pub fn host_lost() -> Self {
        let message = "The relay that ran this response stopped before it ended. A call that is `incomplete` may \
                       have run, and is not sent again.";
        Self::new(500, Code::RelayFailed, message)
    }

    pub fn no_route() -> Self {
        Self::new(404, Code::UnknownRoute, "The relay has no such route.")
    }

    pub fn misconfigured(message: impl Into<String>) -> Self {
        Self::new(500, Code::RelayMisconfigured, message)
    }

    pub fn missing_secret(variable: &str) -> Self {
        Self::misconfigured(format!("The relay's secret `{variable}` is not set, or is empty."))
    }

    #[must_use]
    pub fn at(self, param: &str) -> Self {
        Self { param: Some(param[..param.floor_char_boundary(200)].to_owned()), ..self }
    }

    #[must_use]
    pub fn retry_after(self, seconds: u32) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }

    pub fn to_json(&self) -> Json<'_> {
        let kind = match self.status {
            401 => "authentication_error",
            424 => "external_connector_error",
            429 if self.code.name() == Code::InsufficientQuota.name() => "insufficient_quota",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let mut error = object! {
            "message": &self.message,
            "type": kind,
            "param": self.param.as_ref(),
            "code": self.code.name(),
        };
        if let Some(label) = &self.server_label {
            error.set("server_label", &**label);
        }
        error
    }
}

impl From<ApiError> for Response {
    fn from(error: ApiError) -> Self {
        let mut response = Self::json(error.status, object! { "error": error.to_json() }.to_text());
        match (error.retry_after, error.status) {
            (Some(seconds), _) => response.headers.set("retry-after", seconds.to_string()),
            (None, 401) => response.headers.set("www-authenticate", "Bearer realm=\"mcpwire\""),
            // SDKs would send it three more times, and a tool may have run or a budget is used up.
            (None, 408 | 429 | 500..) => response.headers.set("x-should-retry", "false"),
            _ => {}
        }
        response
    }
}
