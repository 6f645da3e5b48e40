//! One response's connection to one MCP server, and its errors in the form that OpenAI gives them.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::lock::Mutex;
use serde_json::json;

use super::cache::IsolateCache;
use crate::json::Json;
use crate::mcp::{Client, Endpoint, Error, Listing, ProtocolFamily};
use crate::relay::access::context::RequestContext;
use crate::relay::access::grant::Grant;
use crate::relay::wire::error::{ApiError, Code};
use crate::relay::wire::rpc::ErrorCode;

/// A Worker waits for six replies at most, and queues the next request while its time runs.
/// One place is left for a cancellation.
pub const MOST_AT_ONCE: usize = 5;

pub struct ServerSession {
    pub context: Rc<RequestContext>,
    pub grant: Grant,
    cache: Rc<IsolateCache>,
    endpoint: Endpoint,
    client: Mutex<Option<Rc<Client>>>,
    /// Set when a call has failed for want of a token, and the response must end for its user to act.
    pub stop: Cell<Option<ApiError>>,
}

pub fn protocol_error(code: i64, message: &str) -> Json<'static> {
    json!({ "type": "mcp_protocol_error", "code": code, "message": message }).into()
}

impl ServerSession {
    pub fn new(
        context: &Rc<RequestContext>,
        cache: &Rc<IsolateCache>,
        grant: &Grant,
    ) -> Result<Rc<Self>, ApiError> {
        Ok(Rc::new(Self {
            context: context.clone(),
            grant: grant.clone(),
            cache: cache.clone(),
            endpoint: grant.endpoint(context)?,
            client: Mutex::default(),
            stop: Cell::default(),
        }))
    }

    /// Connects on first use: a listing in the conversation leaves nothing to connect for until a call.
    pub async fn client(&self) -> Result<Rc<Client>, Error> {
        let mut slot = self.client.lock().await;
        if let Some(client) = &*slot {
            return Ok(client.clone());
        }
        let (host, limits) = (self.grant.host(&self.context), self.context.mcp_limits());
        let likely = self.known_family().unwrap_or(ProtocolFamily::Stateless);
        let client = Client::connect(host, self.endpoint.clone(), limits, likely).await?;
        self.cache
            .protocol_families
            .borrow_mut()
            .insert(self.grant.label().into(), client.protocol_family());
        Ok(slot.insert(Rc::new(client)).clone())
    }

    fn known_family(&self) -> Option<ProtocolFamily> {
        self.cache.protocol_families.borrow().get(self.grant.label()).copied()
    }

    /// A server that was stateless last time is listed straight away, as a listing is safe to repeat.
    async fn connect_and_list(&self) -> Result<Listing, Error> {
        if self.known_family() == Some(ProtocolFamily::Stateless) {
            let (host, limits) = (self.grant.host(&self.context), self.context.mcp_limits());
            let client = Client::stateless(host, self.endpoint.clone(), limits);
            match client.list_tools().await {
                Ok(listing) => {
                    *self.client.lock().await = Some(Rc::new(client));
                    return Ok(listing);
                }
                Err(error) => {
                    // Whatever went wrong, the next connection finds the era afresh.
                    self.cache.protocol_families.borrow_mut().remove(self.grant.label());
                    if !error.may_be_wrong_family() {
                        return Err(error);
                    }
                }
            }
        }
        self.client().await?.list_tools().await
    }

    /// A server's own failure is a 424 in the words that OpenAI uses, which clients already match.
    pub async fn list(&self) -> Result<Listing, ApiError> {
        let error = match self.connect_and_list().await {
            Ok(listing) => return Ok(listing),
            Err(error) => error,
        };
        Err(self.grant.blame_connection(&error).await.unwrap_or_else(|| {
            let status = error.http_status().map_or(String::new(), |status| format!(" Http status code: {status}."));
            let (label, failure) = (self.grant.label(), self.context.describe_mcp(&error));
            let message = format!("Error retrieving tool list from MCP server: '{label}'.{status} The server {failure}.");
            ApiError::new(424, Code::HttpError, message).at("tools")
        }))
    }

    pub fn describe(&self, error: &Error) -> Json<'static> {
        let message = self.context.describe_failed_call(self.grant.label(), error);
        let status = match error {
            Error::Rpc { code, status: ..400, .. } => return protocol_error(*code, &message),
            _ if error.is_unusable_answer() => {
                return protocol_error(ErrorCode::Internal as i64, &message);
            }
            Error::Timeout { .. } => 504,
            _ => error.http_status().unwrap_or(502),
        };
        json!({ "type": "http_error", "code": status, "message": message }).into()
    }
}

impl Drop for ServerSession {
    fn drop(&mut self) {
        if let Some(closing) = self.client.get_mut().as_ref().and_then(|client| client.close()) {
            self.context.platform.finish_anyway(closing.boxed_local());
        }
    }
}
