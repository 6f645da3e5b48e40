//! A request that may have changed something, by which its retries are known.

use super::record::{Kind, Record};
use crate::json::{Fields, Json, object};

/// Under the digest of the request's `Idempotency-Key` or, with none, of its body.
#[derive(Clone)]
pub struct ServedRequest {
    /// Random, so that a request can tell its own record from that of another with the same body.
    pub mark: String,
    pub body_digest: String,
    /// None until a provider has named its response.
    pub response_id: Option<String>,
    pub stage: RequestStage,
    /// When its client had the whole reply, in milliseconds since 1970.
    pub delivered_at: Option<u64>,
    /// When the latest retry began that ran in place of its original. It passes from record to record.
    pub retried_at: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RequestStage {
    /// In the tool loop it stays so, as the response's own record says how far it has got.
    Running,
    Ended,
    /// Its provider failed, or the relay did not see it end.
    Lost,
    /// It turned out to change nothing.
    Harmless,
}

const STAGES: [(RequestStage, &str); 4] = [
    (RequestStage::Running, "running"),
    (RequestStage::Ended, "ended"),
    (RequestStage::Lost, "lost"),
    (RequestStage::Harmless, "harmless"),
];

impl Record for ServedRequest {
    const TABLE: &'static str = "request";

    fn read(fields: &Fields) -> Option<Self> {
        let text = |key| fields.get(key).str().map(String::from);
        let (stage, _) = STAGES.into_iter().find(|(_, name)| fields.get("stage").is(name))?;
        Some(Self {
            mark: text("mark")?,
            body_digest: text("body")?,
            response_id: text("response_id"),
            stage,
            delivered_at: fields.get("delivered_at").u64(),
            retried_at: fields.get("retried_at").u64(),
        })
    }

    fn write(&self) -> Json<'_> {
        object! {
            "mark": &self.mark,
            "body": &self.body_digest,
            "response_id": self.response_id.as_ref(),
            "stage": STAGES.into_iter().find(|(stage, _)| *stage == self.stage).map(|(_, name)| name),
            "delivered_at": self.delivered_at,
            "retried_at": self.retried_at,
        }
    }

    fn label(&self) -> Option<(Kind, Option<u64>)> {
        Some((Kind::Marker, None))
    }
}
