//! Tells a request's record for retries what its provider made of it.

use std::collections::HashSet;
use std::rc::Rc;

use crate::mcp::Tool;
use crate::relay::access::retries::Attempt;
use crate::relay::state::records::RequestStage;
use crate::relay::wire::item::{Call, Item, ItemKind};

pub struct CallWatch {
    attempt: Rc<Attempt>,
    /// By server and name, as the response's own listings mark them.
    read_only_tools: HashSet<(String, String)>,
    has_acted: bool,
    /// None from when the request is sent until the response has ended.
    stage: Option<RequestStage>,
}

impl CallWatch {
    /// A request that answers an approval has acted, whatever follows.
    pub fn new(attempt: &Rc<Attempt>, has_acted: bool) -> Self {
        Self {
            attempt: attempt.clone(),
            read_only_tools: HashSet::new(),
            has_acted,
            stage: Some(RequestStage::Harmless),
        }
    }

    pub fn sending(&mut self) {
        self.stage = None;
    }

    pub fn see(&mut self, Item { kind, fields }: &Item) {
        let Call { server_label, name, .. } = Call::of(fields);
        if *kind == ItemKind::McpCall {
            self.has_acted |= !self.read_only_tools.contains(&(server_label, name));
        } else if *kind == ItemKind::McpListTools {
            let tools =
                fields.get("tools").items().filter_map(Tool::read).filter(Tool::is_read_only);
            self.read_only_tools.extend(tools.map(|tool| (server_label.clone(), tool.name)));
        }
    }

    /// A failed response need not show the calls that it made.
    pub fn end(&mut self, status: &str) {
        self.stage = Some(match status {
            "completed" | "incomplete" if !self.has_acted => RequestStage::Harmless,
            "failed" => RequestStage::Lost,
            _ => RequestStage::Ended,
        });
    }

    /// The provider turned the request away before it ran anything.
    pub async fn refused(&mut self) {
        self.stage = Some(RequestStage::Harmless);
        self.commit(None).await;
    }

    pub fn commit(&self, response_id: Option<&String>) -> impl Future<Output = ()> + use<> {
        if self.stage == Some(RequestStage::Lost) {
            self.attempt.note_failure();
        }
        self.attempt.amend(&|record| {
            record.response_id = record.response_id.take().or(response_id.cloned());
            record.stage = self.stage.unwrap_or(record.stage);
        })
    }
}

impl Drop for CallWatch {
    fn drop(&mut self) {
        self.stage.get_or_insert(RequestStage::Lost);
        drop(self.commit(None));
    }
}
