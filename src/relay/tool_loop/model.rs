//! Reads one Chat Completions reply.

use futures_util::StreamExt;

use super::output::{Output, Prose};
use super::run::Stop;
use crate::json::{Fields, Raw};
use crate::mcp::http::Response;
use crate::relay::refusal::Refusal;
use crate::relay::upstream;
use crate::relay::visit::Visit;
use crate::stream::sse::{self, Event, Framer};
use crate::stream::{Failure, GRACE_MS};

#[derive(Default)]
pub struct ModelCall {
    index: Option<u64>,
    pub id: String,
    pub function: String,
    pub arguments: String,
}

impl ModelCall {
    pub fn named(function: String) -> Self {
        Self { function, ..Self::default() }
    }
}

#[derive(Default)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<ModelCall>,
    pub finish_reason: Option<String>,
    usage: Option<String>,
}

/// Streams the model's text and reasoning into `output` as they arrive.
pub async fn read(visit: &Visit, reply: Response, output: &mut Output) -> Result<Turn, Stop> {
    let timeout_ms = visit.limits().upstream_timeout_ms;
    if !reply.is_success() {
        let body = upstream::error_body(visit, reply.status, reply.body).await;
        let code = if reply.status == 429 { "rate_limit_exceeded" } else { "upstream_error" };
        return Err(Refusal::new(502, code, Failure::from_http(reply.status, &body).message).into());
    }
    let mut turn = Turn::default();
    if reply.headers.has_type("json") {
        turn.take(visit, &upstream::read(visit, reply.body, timeout_ms).await?.text, output)?;
    } else {
        let (mut body, mut framer) =
            (reply.body, Framer::new(visit.limits().max_event_bytes as usize));
        'reading: while let Some(chunk) = visit
            .within(timeout_ms, body.next())
            .await
            .ok_or_else(|| upstream::timed_out(timeout_ms))?
        {
            let chunk = chunk.map_err(|cause| upstream::broken(visit, &cause))?;
            let mut rest = chunk.as_slice();
            while let Some(block) =
                framer.next(&mut rest).map_err(|_| upstream::too_large(visit))?
            {
                let block = sse::decode(&block);
                // llama.cpp reports a failure in a field of its own.
                if let Some(error) = sse::last_field(&block, "error") {
                    return Err(failure(visit, Raw::parse(error).unwrap_or_default()));
                }
                match Event::parse(&block).data.as_deref().map(str::trim) {
                    None | Some("") => {}
                    Some("[DONE]") => {
                        turn.finish_reason.get_or_insert_default();
                        // Reading to the end keeps the connection for the next round.
                        visit.within(GRACE_MS.unsigned_abs(), body.next()).await;
                        break 'reading;
                    }
                    Some(data) => turn.take(visit, data, output)?,
                }
            }
        }
    }
    // Some servers repeat a running total on every chunk, so only the last counts.
    turn.usage.iter().for_each(|usage| output.count_usage(Raw::trusted(usage)));
    if turn.finish_reason.is_some() { Ok(turn) } else { Err(upstream::cut().into()) }
}

fn failure(visit: &Visit, error: Raw) -> Stop {
    Refusal::new(
        502,
        "upstream_error",
        visit.scrub_error(&Failure::from_provider(error, None).message),
    )
    .into()
}

impl Turn {
    /// Takes a streamed chunk, or a whole completion.
    fn take(&mut self, visit: &Visit, json: &str, output: &mut Output) -> Result<(), Stop> {
        let chunk = Fields::parse(json).map_err(|_| {
            Refusal::new(
                502,
                "upstream_error",
                "The upstream sent something that is not a chat completion.",
            )
        })?;
        if chunk.has("error") || chunk.get("object").is("error") {
            return Err(failure(visit, Raw::trusted(json.trim())));
        }
        if chunk.has("usage") {
            self.usage = Some(chunk.get("usage").text().into());
        }
        let choice = chunk.get("choices").items().first().copied().unwrap_or_default().fields();
        let delta = choice.get("delta").or(choice.get("message")).fields();
        let content = delta.get("content");
        let text = content.str().unwrap_or_else(|| {
            content.items().into_iter().map(|part| part.get("text").string().into_owned()).collect()
        });
        output.write(
            Prose::Reasoning,
            &delta.get("reasoning_content").or(delta.get("reasoning")).string(),
        )?;
        output.write(Prose::Text, &text)?;
        output.write(Prose::Refusal, &delta.string("refusal"))?;
        self.text.push_str(&text);
        for fragment in delta.get("tool_calls").items() {
            output.count_bytes(self.add_to_call(&fragment.fields()))?;
        }
        if self.calls.len() > visit.limits().max_items as usize {
            return Err(Stop::Incomplete("max_tool_calls"));
        }
        match &*choice.string("finish_reason") {
            "" => {}
            reason @ ("error" | "abort" | "cancelled" | "insufficient_system_resource") => {
                return Err(Refusal::new(
                    502,
                    "upstream_error",
                    format!("The upstream stopped with the reason `{reason}`."),
                )
                .into());
            }
            reason => self.finish_reason = Some(reason.into()),
        }
        Ok(())
    }

    /// Some servers give every call index 0, or none, so a new id starts a new call too.
    fn add_to_call(&mut self, fragment: &Fields) -> usize {
        let (index, id, function) =
            (fragment.get("index").u64(), fragment.string("id"), fragment.get("function").fields());
        let (name, arguments) =
            (function.string("name"), function.get("arguments").as_text().unwrap_or_default());
        let continues = |call: &&mut ModelCall| {
            call.index == index
                && if id.is_empty() {
                    index.is_some() || name.is_empty()
                } else {
                    call.id == id || call.id.is_empty()
                }
        };
        let call = match self.calls.iter_mut().rev().find(continues) {
            Some(call) => call,
            None => self.calls.push_mut(ModelCall { index, ..ModelCall::default() }),
        };
        if !id.is_empty() {
            call.id = id.into();
        }
        if call.function != name {
            call.function.push_str(&name);
        }
        call.arguments.push_str(&arguments);
        name.len() + arguments.len()
    }
}
