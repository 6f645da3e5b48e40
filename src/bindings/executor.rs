//! The futures of one request or probe, which `Io.drive` in `src/js/io.ts` polls.
//!
//! wasm-bindgen's own executor has one queue for all requests. Each would run in the async context
//! of whichever woke the queue, and a trap would leave them all hanging.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_channel::oneshot;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use js_sys::Function;
use wasm_bindgen::prelude::*;

use crate::http::Task;

type Settled = Result<JsValue, String>;

#[wasm_bindgen]
#[derive(Default)]
pub struct RequestExecutor {
    tasks: FuturesUnordered<Task<()>>,
    scheduler: Rc<Scheduler>,
    woken: Arc<Woken>,
}

#[derive(Default)]
pub struct Scheduler {
    spawned: RefCell<Vec<Task<()>>>,
    waiting: RefCell<BTreeMap<u32, oneshot::Sender<Settled>>>,
    last_id: Cell<u32>,
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[wasm_bindgen]
impl RequestExecutor {
    pub fn settle(&self, id: u32, is_ok: bool, value: JsValue) {
        let sender = self.scheduler.waiting.borrow_mut().remove(&id);
        let result = if is_ok { Ok(value) } else { Err(value.as_string().unwrap_or_default()) };
        sender.map(|sender| sender.send(result));
    }

    pub fn poll(&mut self) -> bool {
        let waker = Waker::from(self.woken.clone());
        loop {
            self.tasks.extend(self.scheduler.spawned.take());
            let polled = self.tasks.poll_next_unpin(&mut Context::from_waker(&waker));
            let has_more = self.woken.0.swap(false, Ordering::Relaxed)
                || !self.scheduler.spawned.borrow().is_empty();
            if !has_more && polled != Poll::Ready(Some(())) {
                return !self.tasks.is_empty();
            }
        }
    }
}

impl RequestExecutor {
    pub fn scheduler(&self) -> Rc<Scheduler> {
        self.scheduler.clone()
    }
}

/// Work that the dropped tasks leave behind holds the scheduler, and would never be freed.
impl Drop for RequestExecutor {
    fn drop(&mut self) {
        self.tasks.clear();
        while !self.scheduler.spawned.take().is_empty() {}
    }
}

impl Scheduler {
    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        self.spawned.borrow_mut().push(work.boxed_local());
    }

    /// `start` begins something in JavaScript under an id, and may return a way to cancel it.
    pub fn wait(self: &Rc<Self>, start: impl FnOnce(u32) -> Option<Function>) -> Task<Settled> {
        let (id, (sender, receiver)) = (self.last_id.get().wrapping_add(1), oneshot::channel());
        self.last_id.set(id);
        self.waiting.borrow_mut().insert(id, sender);
        let waiting = Waiting { scheduler: self.clone(), id, cancel: start(id) };
        receiver.map(|result| waiting.finish(result.ok())).boxed_local()
    }
}

/// Cancels what nobody waits for any more.
struct Waiting {
    scheduler: Rc<Scheduler>,
    id: u32,
    cancel: Option<Function>,
}

impl Waiting {
    fn finish(mut self, result: Option<Settled>) -> Settled {
        self.cancel = None;
        result.unwrap_or_else(|| Err("it was cancelled".into()))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.scheduler.waiting.borrow_mut().remove(&self.id);
        self.cancel.take().map(|cancel| cancel.call0(&JsValue::UNDEFINED));
    }
}
