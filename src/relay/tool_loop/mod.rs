//! `POST /v1/responses` for a model with no hosted MCP: the relay lists the tools, lets the model
//! choose, asks for approval, calls the server and feeds the result back.

mod chat;
mod connection;
mod context;
mod model;
mod output;
mod run;
mod toolbox;

use std::cell::RefCell;
use std::rc::Rc;
use std::task::Poll;

use futures_util::{FutureExt, StreamExt, stream};

use super::admit::{self, Gate};
use super::pump::{KEEP_ALIVE, event_stream};
use super::refusal::Refusal;
use super::visit::Visit;
use super::{Incoming, approvals, grant, input, upstream};
use crate::mcp::http::{Body, Response};
use chat::Chat;
use context::Context;
use output::{Outbox, Output};
use run::Run;
use toolbox::Toolbox;

pub async fn respond(visit: Rc<Visit>, incoming: Incoming) -> Result<Response, Refusal> {
    let body = visit.read_request(&incoming.headers, incoming.body).await?;
    let mut lease = body.lease;
    let text = admit::pinned_response(&visit, body.text)?;
    let (gate, fields) = (Gate::new(&visit)?, admit::parse(&text)?);
    gate.response_request(&fields)?;
    let input = input::read(&visit, &gate, &fields).await?;
    let context = Context::new(&visit, &fields, &input)?;
    // The conversation is held twice: as items to store, and as messages for the model.
    lease.grow_to((2 * context.size()).min(visit.limits().max_buffered_bytes as usize))?;
    let mut chat = Chat::new(&fields)?;
    let grants = grant::for_tools(&visit, fields.get("tools")).await?;

    let toolbox = Toolbox::open(&visit, &grants, &context, chat.function_names()).await?;
    chat.offer(&toolbox, &fields)?;
    chat.recall(&context, &toolbox)?;
    let spent = approvals::spend(&visit, approvals::decisions_in(&input.items), &grants).await?;
    let approved: Vec<_> = spent
        .decisions()
        .filter(|decision| decision.approve)
        .map(|decision| (decision.id.clone(), decision.call.clone()))
        .collect();

    // While no tool has run, a failure can still be an HTTP status that the client may retry.
    let mut first_reply = None;
    if approved.is_empty() {
        match chat.send(&visit, true, 0).await {
            Ok(reply) if reply.is_success() => first_reply = Some(reply),
            refused => {
                spent.give_back(&visit).await;
                return Ok(upstream::pass_error(&visit, refused?).await);
            }
        }
    }
    let outbox = fields.get("stream").is_true().then(Outbox::default);
    let output = Output::new(&visit, &fields, &grants, outbox.clone());
    let run = Run::new(visit.clone(), chat, toolbox, context, output, lease)
        .finish(approved, first_reply);
    Ok(match outbox {
        Some(outbox) => event_stream(with_keep_alive(visit, drive(outbox, run))),
        None => {
            drop(text);
            Response::json(200, run.await)
        }
    })
}

/// Runs the loop only while the client reads, so a slow reader holds it back and a hang-up drops it.
fn drive(outbox: Rc<RefCell<Vec<u8>>>, run: impl Future + 'static) -> Body {
    let mut run = Some(run.boxed_local());
    let chunks = stream::poll_fn(move |task| {
        if outbox.borrow().is_empty() {
            run.take_if(|run| run.poll_unpin(task).is_ready());
        }
        match outbox.take() {
            events if !events.is_empty() => Poll::Ready(Some(Ok(events))),
            _ if run.is_none() => Poll::Ready(None),
            _ => Poll::Pending,
        }
    });
    chunks.boxed_local()
}

fn with_keep_alive(visit: Rc<Visit>, events: Body) -> Body {
    let chunks = stream::unfold((visit, events), async |(visit, mut events)| {
        let chunk = visit
            .within(visit.limits().keep_alive_ms, events.next())
            .await
            .unwrap_or_else(|| Some(Ok(KEEP_ALIVE.to_vec())))?;
        Some((chunk, (visit, events)))
    });
    chunks.boxed_local()
}
