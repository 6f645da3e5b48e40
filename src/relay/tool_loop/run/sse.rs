//! A run's events on their way to the client that asked for them.

use std::rc::Rc;
use std::task::Poll;

use futures_util::{FutureExt, StreamExt, future, stream};

use crate::http::Body;
use crate::relay::access::context::RequestContext;
use crate::relay::tool_loop::storage::Journal;
use crate::relay::wire::event::{KEEP_ALIVE, write_error};

/// Runs the loop only while the client reads, so a slow reader holds it back and a hang-up drops it.
pub fn drive(
    context: Rc<RequestContext>,
    journal: Rc<Journal>,
    run: impl Future + 'static,
) -> Body {
    let run = run.map(drop).boxed_local();
    let chunks =
        stream::unfold((context, journal, Some(run)), async |(context, journal, mut run)| {
            let filled = future::poll_fn(|task| {
                run.take_if(|run| run.poll_unpin(task).is_ready());
                let is_waiting = run.is_some() && journal.outbox.borrow().is_empty();
                if is_waiting { Poll::Pending } else { Poll::Ready(()) }
            });
            if context.within(context.limits().keep_alive_ms, filled).await.is_none() {
                return Some((Ok(KEEP_ALIVE.to_vec()), (context, journal, run)));
            }
            let events = journal.outbox.borrow_mut().take()?;
            let mut chunk = events.stream.into_bytes();
            if let Err(cause) = journal.flush().await {
                // Dropping the run closes its items, in events that must not go out either.
                run = None;
                journal.outbox.borrow_mut().take();
                chunk.clear();
                write_error(&mut chunk, &cause, events.first);
            }
            Some((Ok(chunk), (context, journal, run)))
        });
    chunks.boxed_local()
}
