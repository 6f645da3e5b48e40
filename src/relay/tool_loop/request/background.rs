//! A response that runs to its end whoever listens, at a host that outlasts its request.

use futures_util::FutureExt;

use super::admit::LoopRequest;
use super::respond::{Prepared, prepare};
use crate::http::Response;
use crate::json::Raw;
use crate::relay::access::approvals::Claim;
use crate::relay::access::context::RequestContext;
use crate::relay::state::buffers::Buffered;
use crate::relay::state::records::{Kind, RunLease, Slot};
use crate::relay::state::store::{Key, Operation, values};
use crate::relay::tool_loop::run::RunStart;
use crate::relay::tool_loop::storage::{self, Delivery, ResponseWriter};
use crate::relay::wire::error::{ApiError, Code};

/// Replies once the response is stored, with its events or with the response as it is queued.
pub async fn run_in_background(
    loop_request: LoopRequest<'_>,
    id: String,
    body: Buffered,
) -> Result<Response, ApiError> {
    let (context, wants_stream) =
        (loop_request.context, Raw::trusted(&body.text).get("stream").is_true());
    let writer = ResponseWriter::new(context, id, true, Delivery::Background);
    writer.flush_and_renew().await?;
    let heartbeat = writer.heartbeat();
    take_slot(context, &writer.id).await?;
    let Prepared { mut run, mut approved, mut denied } =
        prepare(loop_request, body, &writer).await?;
    if approved.is_empty() && denied.is_empty() {
        // So that a user who is over budget gets the usual 429. With an answer, that has been checked.
        context.meter.check().await?;
    }
    let queued = run.begin().as_queued().to_text();
    if let Err(error) = writer.flush_and_renew().await {
        approved.append(&mut denied);
        Claim::reopen_all(&mut approved).await;
        return Err(error);
    }
    denied.iter_mut().for_each(Claim::keep);
    let opening = if approved.is_empty() { RunStart::Prompt } else { RunStart::Calls(approved) };
    context.platform.finish_anyway(run.finish(opening, heartbeat).map(drop).boxed_local());
    Ok(if wants_stream {
        storage::follow(context.clone(), writer.id.clone(), 0)
    } else {
        Response::json(200, queued)
    })
}

/// Each run joins the list and sees all that joined before it, in one step. A slot counts while its run
/// has a lease, so one that dies frees it too.
async fn take_slot(context: &RequestContext, id: &str) -> Result<(), ApiError> {
    // The names end alike, so the list is in one shard.
    const FAMILY: &str = "slot";
    let name = |id: &str| format!("{id}/{FAMILY}");
    let (most, store) =
        (context.limits().max_background as usize, context.store.of_response(FAMILY));
    let joining = Operation::put(&name(id), &Slot { response_id: id.into() });
    let listed = store
        .run(vec![joining, Operation::members(FAMILY, Kind::Slot, None)])
        .await?
        .pop()
        .flatten();
    let mut others: Vec<Slot> = values(listed.as_deref())?;
    others.retain(|slot| slot.response_id != id);
    if others.len() < most {
        return Ok(());
    }
    let leases =
        others.iter().map(|slot| Operation::Measure(Key::of::<RunLease>(&slot.response_id)));
    let leases = store.run(leases.collect()).await?;
    let mut freed: Vec<_> = others
        .iter()
        .zip(leases)
        .filter(|(_, lease)| lease.is_none())
        .map(|(slot, _)| &*slot.response_id)
        .collect();
    let is_full = others.len() - freed.len() >= most;
    freed.extend(is_full.then_some(id));
    store
        .run(freed.into_iter().map(|id| Operation::delete(Key::of::<Slot>(&name(id)))).collect())
        .await?;
    if is_full {
        let message = format!(
            "This user has too many background responses running: the limit `max_background` is {most}."
        );
        return Err(ApiError::new(429, Code::RateLimitExceeded, message)
            .at("background")
            .retry_after(5));
    }
    Ok(())
}
