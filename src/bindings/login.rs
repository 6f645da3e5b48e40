//! `--login`, for `src/js/cli/login.ts`.

use std::collections::HashMap;
use std::rc::Rc;

use js_sys::Function;
use wasm_bindgen::prelude::*;

use super::executor::RequestExecutor;
use super::host::{Io, JsHost, random_id};
use super::values::from_json;
use crate::config::Server;
use crate::mcp::ProbeOptions;
use crate::mcp::oauth::{Flow, token_once};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(extends = Io, typescript_type = "object")]
    pub type Terminal;
    #[wasm_bindgen(method)]
    fn visit(this: &Terminal, id: u32, address: &str) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn done(this: &Terminal, is_ok: bool, token_or_error: &str);
}

/// `page` is the redirect URI that the terminal listens at.
#[wasm_bindgen(js_name = logIn)]
pub fn log_in(
    server: &str,
    env: &str,
    page: String,
    terminal: Terminal,
) -> Result<RequestExecutor, JsValue> {
    let (mut server, env): (Server, HashMap<String, String>) =
        (from_json("server", server)?, from_json("env", env)?);
    // A probe has already reported any that is not set.
    server.resolve(&env, |_, _| {});
    let executor = RequestExecutor::default();
    let host = Rc::new(JsHost { io: Io::clone(&terminal), scheduler: executor.scheduler() });
    executor.scheduler().spawn(async move {
        let visit = async |address: String| {
            let callback = host.scheduler.wait(|id| terminal.visit(id, &address)).await?;
            Ok(callback.as_string().unwrap_or_default())
        };
        let logging_in = async {
            let flow = Flow::new(host.clone(), &server, &env, ProbeOptions::default().limits())?;
            token_once(flow, &page, &random_id, visit).await
        };
        match logging_in.await {
            Ok(token) => terminal.done(true, &token),
            Err(error) => terminal.done(false, &error.to_string()),
        }
    });
    Ok(executor)
}
