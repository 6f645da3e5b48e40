//! The first step of an approval.

use std::rc::Rc;

use crate::relay::access::context::RequestContext;
use crate::relay::state::audit::{AuditEntry, DecidedBy, Outcome};
use crate::relay::state::records::{
    Approval, ApprovalState, ItemDetail, ItemOrigin, ItemRecord, Stage,
};
use crate::relay::state::store::{Operation, Store};
use crate::relay::wire::error::ApiError;
use crate::relay::wire::item::Call;

pub struct ApprovalRequest {
    pub id: String,
    pub call: Call,
    /// The digest of its tool's definition, if the relay listed the tool.
    pub definition: Option<String>,
    pub by: Option<DecidedBy>,
}

/// One that a provider made.
impl From<(String, Call)> for ApprovalRequest {
    fn from((id, call): (String, Call)) -> Self {
        Self { id, call, definition: None, by: None }
    }
}

/// Makes requests answerable. One that is already known stays as it is, since
/// providers show a request again in later replies, and several readers can see one at once.
/// `store` says which response they are erased with.
pub async fn open(
    context: &Rc<RequestContext>,
    store: &Store,
    origin: &ItemOrigin,
    requests: Vec<ApprovalRequest>,
) -> Result<(), ApiError> {
    if requests.is_empty() {
        return Ok(());
    }
    let state = ApprovalState {
        stage: Stage::Requested,
        expires_at: context.platform.now()
            + u64::from(context.limits().approval_ttl_seconds) * 1000,
        mark: context.platform.random_id(),
    };
    let steps = requests.iter().map(|ApprovalRequest { id, call, definition, .. }| {
        let (call, definition, state) = (call.clone(), definition.clone(), Some(state.clone()));
        let detail = ItemDetail::Approval(Approval { call, definition, state });
        Operation::put_new(id, &ItemRecord::of(origin, detail))
    });
    let (stepping, audit) = (store.run(steps.collect()), context.audit.clone());
    let auditing = async move {
        let found = stepping.await;
        for (index, ApprovalRequest { id, call, by, .. }) in requests.iter().enumerate() {
            let outcome = match found.as_ref().map(|found| &found[index]) {
                Ok(Some(earlier)) if !earlier.contains(&state.mark) => continue,
                Ok(_) => Outcome::Requested,
                Err(_) => Outcome::Unknown,
            };
            audit.note(AuditEntry::approval(id, call, outcome).by(*by));
        }
        found.map(drop)
    };
    context.hooks.finish(auditing).await
}
