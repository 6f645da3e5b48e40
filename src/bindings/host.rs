//! HTTP through `Io` in `src/js/io.ts`, and time through the scheduler.

use std::rc::Rc;

use futures_util::future::ready;
use futures_util::{FutureExt, StreamExt, TryFutureExt, stream};
use js_sys::{Array, Function, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{AbortController, ReadableStream};

use super::executor::{Scheduler, Settled};
use super::messages::{from_js_headers, to_js_request};
use crate::http::{Body, Host, Request, Response, Task};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    #[wasm_bindgen(typescript_type = "object")]
    pub type Io;
    #[wasm_bindgen(method)]
    fn fetch(
        this: &Io,
        id: u32,
        request: &web_sys::Request,
        abort: &AbortController,
    ) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn resolve(this: &Io, id: u32, name: &str) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn open(this: &Io, body: &ReadableStream) -> Chunks;
    #[wasm_bindgen(method)]
    fn read(this: &Io, id: u32, body: &Chunks) -> Option<Function>;

    type Chunks;
    #[wasm_bindgen(method)]
    fn cancel(this: &Chunks);

    #[wasm_bindgen(js_namespace = crypto, js_name = randomUUID)]
    fn random_uuid() -> String;
}

#[cfg(any(feature = "worker", feature = "cli"))]
pub fn random_id() -> String {
    random_uuid().replace('-', "")
}

#[derive(Clone)]
pub struct JsHost {
    pub io: Io,
    pub scheduler: Rc<Scheduler>,
}

impl Host for JsHost {
    fn fetch(&self, request: Request) -> Task<Result<Response, String>> {
        let started = AbortController::new()
            .map_err(|_| String::from("it could not be started"))
            .and_then(|abort| {
                let request = to_js_request(&request, &abort.signal())?;
                Ok(self.receive(self.scheduler.wait(|id| self.io.fetch(id, &request, &abort))))
            });
        started.unwrap_or_else(|error| ready(Err(error)).boxed_local())
    }

    fn resolve(&self, name: &str) -> Task<Result<Vec<String>, String>> {
        let addresses = self.scheduler.wait(|id| self.io.resolve(id, name));
        let read = |list: Array| list.iter().map(|it| it.as_string().unwrap_or_default()).collect();
        addresses.map_ok(move |list| read(list.unchecked_into())).boxed_local()
    }

    fn sleep(&self, milliseconds: u32) -> Task<()> {
        self.scheduler.sleep(milliseconds)
    }

    fn now(&self) -> u64 {
        self.scheduler.now()
    }
}

impl JsHost {
    /// `reply` settles with a `Response`, as `Io.send` checks.
    pub fn receive(&self, reply: Task<Settled>) -> Task<Result<Response, String>> {
        let host = self.clone();
        let read = move |reply: JsValue| {
            let reply = gloo_net::http::Response::from(reply.unchecked_into::<web_sys::Response>());
            Response {
                status: reply.status(),
                headers: from_js_headers(reply.headers()),
                body: host.read(reply.body()),
            }
        };
        reply.map_ok(read).boxed_local()
    }

    pub fn read(&self, body: Option<ReadableStream>) -> Body {
        struct Reading(JsHost, Chunks);
        impl Drop for Reading {
            fn drop(&mut self) {
                self.1.cancel();
            }
        }
        let Some(body) = body else { return stream::empty().boxed_local() };
        let chunks =
            stream::try_unfold(Reading(self.clone(), self.io.open(&body)), async |reading| {
                let Reading(JsHost { io, scheduler }, body) = &reading;
                let chunk = scheduler.wait(|id| io.read(id, body)).await?;
                Ok((!chunk.is_undefined())
                    .then(|| (chunk.unchecked_into::<Uint8Array>().to_vec(), reading)))
            });
        chunks.boxed_local()
    }
}
