//! HTTP and time, as the core sees them.

use std::pin::pin;

use futures_util::future::{Either, LocalBoxFuture, select};
use futures_util::stream::{self, LocalBoxStream};
use futures_util::{FutureExt, StreamExt};

pub type Task<T> = LocalBoxFuture<'static, T>;

/// A body is read only as fast as it is polled, and dropping it closes its connection.
pub type Body = LocalBoxStream<'static, Result<Vec<u8>, String>>;

pub trait Host {
    /// Follows no redirect. Dropping the future aborts the request.
    fn fetch(&self, request: Request) -> Task<Result<Response, String>>;
    fn sleep(&self, milliseconds: u32) -> Task<()>;
    /// Milliseconds since 1970.
    fn now(&self) -> u64;
}

/// Names are kept in lower case.
#[derive(Clone, Default)]
pub struct Headers(pub Vec<(String, String)>);

pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Option<String>,
}

pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Body,
}

impl Headers {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        let name = name.to_ascii_lowercase();
        self.0.retain(|(own, _)| *own != name);
        self.0.push((name, value.into()));
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.set(name, value);
        self
    }

    /// Adds those of `other`'s headers that `keep` selects.
    #[must_use]
    pub fn with_some(self, other: &Self, keep: impl Fn(&str) -> bool) -> Self {
        other
            .0
            .iter()
            .filter(|(name, _)| keep(name))
            .fold(self, |headers, (name, value)| headers.with(name, value))
    }

    pub fn has_type(&self, fragment: &str) -> bool {
        self.get("content-type").is_some_and(|kind| kind.to_ascii_lowercase().contains(fragment))
    }
}

impl Response {
    pub fn json(status: u16, body: String) -> Self {
        let headers = Headers::default().with("content-type", "application/json");
        Self { status, headers, body: stream::once(async { Ok(body.into_bytes()) }).boxed_local() }
    }

    pub fn empty(status: u16) -> Self {
        Self { status, headers: Headers::default(), body: stream::empty().boxed_local() }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// A browser shows an unfollowed redirect as status 0.
    pub fn is_redirect(&self) -> bool {
        self.status == 0 || (300..400).contains(&self.status)
    }

    pub fn is_event_stream(&self) -> bool {
        self.headers.has_type("text/event-stream")
    }
}

/// The future's output, or `None` if the time runs out first.
pub async fn within<T>(
    host: &dyn Host,
    milliseconds: u32,
    future: impl Future<Output = T>,
) -> Option<T> {
    // Made only if the future has to wait.
    let timer = async { host.sleep(milliseconds).await };
    select(pin!(future), pin!(timer))
        .map(|first| if let Either::Left((output, _)) = first { Some(output) } else { None })
        .await
}

pub enum ReadError {
    Broken(String),
    TooLarge,
}

pub async fn read_text(mut body: Body, max_bytes: usize) -> Result<String, ReadError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        let chunk = chunk.map_err(ReadError::Broken)?;
        if bytes.len() + chunk.len() > max_bytes {
            return Err(ReadError::TooLarge);
        }
        bytes.extend(chunk);
    }
    Ok(into_text(bytes))
}

/// Decodes as `Response.text()` does.
pub fn into_text(mut bytes: Vec<u8>) -> String {
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}
