//! HTTP and timers, through `Io` in `src/js/io.ts`.

use std::rc::Rc;

use futures_util::{FutureExt, StreamExt, TryFutureExt, stream};
use js_sys::{Array, Function, Uint8Array};
use wasm_bindgen::prelude::*;

use super::executor::Scheduler;
use crate::http::{Body, Headers, Host, Request, Response, Task};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    #[wasm_bindgen(typescript_type = "object")]
    pub type Io;
    #[wasm_bindgen(method)]
    fn sleep(this: &Io, id: u32, milliseconds: u32) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn fetch(
        this: &Io,
        id: u32,
        method: &str,
        url: &str,
        headers: &str,
        body: Option<&[u8]>,
    ) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn resolve(this: &Io, id: u32, name: &str) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn read(this: &Io, id: u32, body: &Chunks) -> Option<Function>;

    pub type Message;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Message) -> u16;
    #[wasm_bindgen(method, getter)]
    fn headers(this: &Message) -> String;
    #[wasm_bindgen(method, getter)]
    fn body(this: &Message) -> Option<Chunks>;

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
    fn fetch(
        &self,
        Request { method, url, headers, body }: Request,
    ) -> Task<Result<Response, String>> {
        let body = body.as_ref().map(String::as_bytes);
        let reply =
            self.scheduler.wait(|id| self.io.fetch(id, &method, &url, &to_json(&headers), body));
        let host = self.clone();
        reply.map_ok(move |reply| host.receive(&reply.unchecked_into())).boxed_local()
    }

    fn resolve(&self, name: &str) -> Task<Result<Vec<String>, String>> {
        let addresses = self.scheduler.wait(|id| self.io.resolve(id, name));
        let read = |list: Array| list.iter().map(|it| it.as_string().unwrap_or_default()).collect();
        addresses.map_ok(move |list| read(list.unchecked_into())).boxed_local()
    }

    fn sleep(&self, milliseconds: u32) -> Task<()> {
        self.scheduler.wait(|id| self.io.sleep(id, milliseconds)).map(drop).boxed_local()
    }

    fn now(&self) -> u64 {
        js_sys::Date::now() as u64
    }
}

impl JsHost {
    /// A request comes as a reply would, with no status.
    pub fn receive(&self, message: &Message) -> Response {
        Response {
            status: message.status(),
            headers: Headers(serde_json::from_str(&message.headers()).unwrap_or_default()),
            body: message.body().map_or(stream::empty().boxed_local(), |body| self.read(body)),
        }
    }

    fn read(&self, body: Chunks) -> Body {
        struct Reading(JsHost, Chunks);
        impl Drop for Reading {
            fn drop(&mut self) {
                self.1.cancel();
            }
        }
        let chunks = stream::try_unfold(Reading(self.clone(), body), async |reading| {
            let Reading(JsHost { io, scheduler }, body) = &reading;
            let chunk = scheduler.wait(|id| io.read(id, body)).await?;
            Ok((!chunk.is_undefined())
                .then(|| (chunk.unchecked_into::<Uint8Array>().to_vec(), reading)))
        });
        chunks.boxed_local()
    }
}

pub fn to_json(headers: &Headers) -> String {
    serde_json::to_string(&headers.0).unwrap_or_default()
}
