//! JSON-RPC on `/mcp`, read strictly enough that neither side can read it another way.

use std::borrow::Cow;

use crate::config::quoted;
use crate::http::{Headers, Response};
use crate::json::{Json, Object, Raw, Unreadable, object};
use crate::mcp::mirror;

pub const MESSAGE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

#[derive(Clone, Copy)]
pub enum ErrorCode {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    HeaderMismatch = -32020,
}

/// A client's request, notification or answer.
pub struct ClientMessage<'a> {
    fields: Object<'a>,
    /// Empty for an answer.
    pub method: Cow<'a, str>,
    pub call: Option<ToolCall<'a>>,
}

pub struct ToolCall<'a> {
    params: Object<'a>,
    pub name: Cow<'a, str>,
}

/// A message that is not passed on, and the id to answer under.
pub struct Rejection<'a>(Raw<'a>, ErrorCode, String);

pub fn rpc_error(id: Raw, code: ErrorCode, message: &str) -> String {
    let error = object! { "code": Json::trusted((code as i32).to_string()), "message": message };
    object! { "jsonrpc": "2.0", "id": id, "error": error }.to_text()
}

impl From<Rejection<'_>> for Response {
    fn from(Rejection(id, code, message): Rejection) -> Self {
        Self::json(400, rpc_error(id, code, &message))
    }
}

impl<'a> ClientMessage<'a> {
    pub fn read(body: &'a str, headers: &Headers) -> Result<Self, Rejection<'a>> {
        let fields = Self::envelope(body)?;
        let id = fields.get("id");
        let reject = |code, what: &str, problem: Unreadable| {
            Rejection(id, code, format!("`{what}` {}.", problem.describe(quoted)))
        };
        let method = fields.name("method");
        let method =
            method.map_err(|problem| reject(ErrorCode::InvalidRequest, "method", problem))?;
        let method = method.unwrap_or_default();

        // A lenient server might fold the method's case, or take its parameters by position.
        let is_call = method.trim().eq_ignore_ascii_case("tools/call");
        let params = Object::read(or_empty(fields.get("params")));
        let params = params.and_then(|params| params.spelt(&["name", "uri", "arguments"]));
        let params =
            params.map_err(|problem| reject(ErrorCode::InvalidParams, "params", problem))?;
        let name = params.get("name").or(params.get("uri")).or(params.get("taskId")).str();
        let method_differs = headers.get("mcp-method").is_some_and(|mirrored| mirrored != method);
        let name_differs = headers
            .get("mcp-name")
            .zip(name.as_deref())
            .is_some_and(|(mirrored, name)| mirror::decode(mirrored).as_deref() != Some(name));
        if method_differs || name_differs {
            let message = "`Mcp-Method` or `Mcp-Name` does not match the body.";
            return Err(Rejection(id, ErrorCode::HeaderMismatch, message.into()));
        }
        let call = match params.name("name") {
            _ if !is_call => None,
            Ok(Some(name)) => Some(ToolCall { params, name }),
            _ => {
                let message = "A call needs the tool's `name`, in printable characters.";
                return Err(Rejection(id, ErrorCode::InvalidParams, message.into()));
            }
        };
        Ok(Self { fields, method, call })
    }

    fn envelope(body: &'a str) -> Result<Object<'a>, Rejection<'a>> {
        let reject = |code, message: String| Rejection(Raw::NULL, code, message);
        let value = Raw::parse(body)
            .map_err(|_| reject(ErrorCode::Parse, "The body is not valid JSON.".into()))?;
        if value.is_list() {
            let message = "This relay takes no batches. Send one message at a time.";
            return Err(reject(ErrorCode::InvalidRequest, message.into()));
        }
        let fields = Object::read(value).map_err(|problem| {
            reject(ErrorCode::InvalidRequest, format!("The body {}.", problem.describe(quoted)))
        })?;
        if !fields.iter().all(|(key, _)| MESSAGE_KEYS.contains(&key)) {
            let message = "This is not a JSON-RPC message.";
            return Err(Rejection(fields.get("id"), ErrorCode::InvalidRequest, message.into()));
        }
        Ok(fields)
    }

    /// Null if no answer is due.
    pub fn id(&self) -> Raw<'a> {
        if self.method.is_empty() { Raw::NULL } else { self.fields.get("id") }
    }

    pub fn params(&self) -> Raw<'a> {
        self.fields.get("params")
    }

    /// The message as it was checked and, for a call, with the arguments that were decided on.
    pub fn to_text(&self, arguments: Option<&str>) -> String {
        let mut message = Json::from(&self.fields);
        if let Some((call, arguments)) = self.call.as_ref().zip(arguments)
            && arguments != call.arguments()
        {
            message.set(
                "params",
                Json::from(&call.params).with("arguments", Json::trusted(arguments)),
            );
        }
        message.to_text()
    }
}

/// PHP writes an empty object as an empty list.
fn or_empty(value: Raw<'_>) -> Raw<'_> {
    let is_empty = value.is_null() || (value.is_list() && value.items().next().is_none());
    if is_empty { Raw::trusted("{}") } else { value }
}

impl<'a> ToolCall<'a> {
    /// JSON text.
    pub fn arguments(&self) -> &'a str {
        or_empty(self.params.get("arguments")).text()
    }
}
