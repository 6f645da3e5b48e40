//! The futures of one request or probe, which `Io.drive` in `src/js/io.ts` polls.
//!
//! wasm-bindgen's own executor has one queue for all requests. Each would run in the async context
//! of whichever woke the queue, and a trap would leave them all hanging.

use std::cell::{Cell, RefCell};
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

pub type Settled = Result<JsValue, String>;

#[wasm_bindgen]
extern "C" {
    /// The timers' clock, which setting the date does not move.
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn uptime() -> f64;
}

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
    /// Oldest first.
    waits: RefCell<Vec<Wait>>,
    last_id: Cell<u32>,
    now: Cell<u64>,
}

struct Wait {
    id: u32,
    sender: oneshot::Sender<Settled>,
    /// The length of a timer that has not started yet.
    delay_ms: Option<u32>,
    /// The uptime at which a timer ends. Infinite for any other wait.
    due: f64,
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
        let result = if is_ok { Ok(value) } else { Err(value.as_string().unwrap_or_default()) };
        self.scheduler.settle(id, result);
    }

    /// Takes `Date.now()` and `performance.now()`. Returns the uptime at which the next timer ends,
    /// which is infinite if there is no timer, or nothing once every task has finished.
    pub fn poll(&mut self, now: f64, uptime: f64) -> Option<f64> {
        self.scheduler.now.set(now as u64);
        loop {
            self.run_tasks();
            // One at a time, so that of two limits that have both passed the earlier is reported.
            match self.scheduler.next_timer() {
                (id, due) if due <= uptime => self.scheduler.settle(id, Ok(JsValue::UNDEFINED)),
                (_, due) => return (!self.tasks.is_empty()).then_some(due),
            }
        }
    }
}

impl RequestExecutor {
    pub fn scheduler(&self) -> Rc<Scheduler> {
        self.scheduler.clone()
    }

    fn run_tasks(&mut self) {
        let waker = Waker::from(self.woken.clone());
        loop {
            self.tasks.extend(self.scheduler.spawned.take());
            let polled = self.tasks.poll_next_unpin(&mut Context::from_waker(&waker));
            let has_more = self.woken.0.swap(false, Ordering::Relaxed)
                || !self.scheduler.spawned.borrow().is_empty();
            if !has_more && polled != Poll::Ready(Some(())) {
                return;
            }
        }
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
        self.add_wait(None, start)
    }

    pub fn sleep(self: &Rc<Self>, milliseconds: u32) -> Task<()> {
        self.add_wait(Some(milliseconds), |_| None).map(drop).boxed_local()
    }

    /// When this poll began. workerd's own clock stands still between waits in the same way.
    pub fn now(&self) -> u64 {
        self.now.get()
    }

    fn add_wait(
        self: &Rc<Self>,
        delay_ms: Option<u32>,
        start: impl FnOnce(u32) -> Option<Function>,
    ) -> Task<Settled> {
        let (id, (sender, receiver)) = (self.last_id.get().wrapping_add(1), oneshot::channel());
        self.last_id.set(id);
        self.waits.borrow_mut().push(Wait { id, sender, delay_ms, due: f64::INFINITY });
        let waiting = Waiting { scheduler: self.clone(), id, cancel: start(id) };
        receiver.map(|result| waiting.finish(result.ok())).boxed_local()
    }

    fn remove(&self, id: u32) -> Option<Wait> {
        let mut waits = self.waits.borrow_mut();
        let index = waits.iter().position(|wait| wait.id == id)?;
        Some(waits.remove(index))
    }

    fn settle(&self, id: u32, result: Settled) {
        if let Some(wait) = self.remove(id) {
            _ = wait.sender.send(result);
        }
    }

    /// Starts the new timers, and gives the id and end of the one that ends first. They start after
    /// the tasks have run, so that slow work earlier in a poll does not shorten them.
    fn next_timer(&self) -> (u32, f64) {
        let (mut next, mut start) = ((0, f64::INFINITY), None);
        for wait in self.waits.borrow_mut().iter_mut() {
            if let Some(delay_ms) = wait.delay_ms.take() {
                wait.due = *start.get_or_insert_with(uptime) + f64::from(delay_ms);
            }
            if wait.due < next.1 {
                next = (wait.id, wait.due);
            }
        }
        next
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
        self.scheduler.remove(self.id);
        self.cancel.take().map(|cancel| cancel.call0(&JsValue::UNDEFINED));
    }
}
