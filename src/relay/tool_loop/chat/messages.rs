//! Responses items as chat messages.

use std::collections::HashMap;

use super::{pick, unsupported};
use crate::config::quoted;
use crate::json::{Fields, Json, Raw, object};
use crate::relay::refusal::Refusal;
use crate::relay::tool_loop::context::Context;
use crate::relay::tool_loop::toolbox::Toolbox;
use crate::stream::Failure;

/// Each message as JSON text.
pub struct Messages(Vec<String>);

/// A call and its result. Chat servers want the result right after the message that made the call.
pub struct Exchange {
    pub id: String,
    pub function: String,
    pub arguments: String,
    pub result: String,
}

impl Messages {
    pub fn new(instructions: Raw) -> Self {
        Self(
            instructions
                .str()
                .map(|text| object! { "role": "system", "content": text }.to_text())
                .into_iter()
                .collect(),
        )
    }

    pub fn as_json(&self) -> Json<'_> {
        Json::list(self.0.iter().map(Json::trusted))
    }

    /// Adds one turn of the model's: what it said, the calls that it made, and their results.
    pub fn add_turn(&mut self, text: &str, exchanges: &[Exchange]) {
        let calls = exchanges.iter().map(|exchange| {
            // Some servers parse the arguments in their history, and refuse those that the model botched.
            let arguments =
                if Fields::parse(&exchange.arguments).is_ok() { &exchange.arguments } else { "{}" };
            object! {
                "id": &exchange.id,
                "type": "function",
                "function": object! { "name": &exchange.function, "arguments": arguments },
            }
        });
        let message = object! { "role": "assistant", "content": text };
        if !exchanges.is_empty() {
            self.0.push(message.with("tool_calls", Json::list(calls)).to_text());
        } else if !text.is_empty() {
            self.0.push(message.to_text());
        }
        let results = exchanges.iter().map(|exchange| {
            object! {
                "role": "tool",
                "tool_call_id": &exchange.id,
                "content": &exchange.result,
            }
        });
        self.0.extend(results.map(|result| result.to_text()));
    }

    pub fn recall(&mut self, context: &Context, toolbox: &Toolbox) -> Result<(), Refusal> {
        let by_id = |kind, key| {
            context.of_kind(kind).map(|item| (item.string(key), item)).collect::<HashMap<_, _>>()
        };
        let (outputs, requests) =
            (by_id("function_call_output", "call_id"), by_id("mcp_approval_request", "id"));
        let (mut said, mut exchanges) = (String::new(), Vec::new());
        for item in context.iter() {
            let exchange = |call: &Fields, id: &str, function, result| Exchange {
                id: call.string(id).into(),
                function,
                arguments: call.get("arguments").as_text().unwrap_or_default().into(),
                result,
            };
            let function_of = |call: &Fields| {
                toolbox.function_for(&call.string("server_label"), &call.string("name"))
            };
            match &*item.get("type").str().unwrap_or("message".into()) {
                "message" => {
                    self.add_turn(&std::mem::take(&mut said), &std::mem::take(&mut exchanges));
                    match &*item.string("role") {
                        "assistant" => said = plain_text(item.get("content"))?,
                        "system" | "developer" => self.0.push(
                            object! {
                                "role": "system",
                                "content": plain_text(item.get("content"))?,
                            }
                            .to_text(),
                        ),
                        "user" => self.0.push(
                            object! {
                                "role": "user",
                                "content": user_content(item.get("content"))?,
                            }
                            .to_text(),
                        ),
                        _ => {
                            return Err(Refusal::invalid(
                                "input",
                                "A message's `role` is user, assistant, system or developer.",
                            ));
                        }
                    }
                }
                "function_call" => {
                    let missing = || {
                        Refusal::invalid(
                            "input",
                            format!(
                                "No output was given for the function call {}.",
                                quoted(&item.string("call_id"))
                            ),
                        )
                    };
                    let output = outputs.get(&item.string("call_id")).ok_or_else(missing)?;
                    exchanges.push(exchange(
                        &item,
                        "call_id",
                        item.string("name").into(),
                        plain_text(output.get("output"))?,
                    ));
                }
                "mcp_call" => {
                    exchanges.push(exchange(&item, "id", function_of(&item), result_of(&item)))
                }
                "mcp_approval_response" if item.get("approve").is_false() => {
                    let reason = item
                        .get("reason")
                        .str()
                        .map_or(String::new(), |reason| format!(" Reason: {reason}"));
                    let denied = requests.get(&item.string("approval_request_id"));
                    exchanges.extend(denied.map(|call| {
                        exchange(
                            call,
                            "id",
                            function_of(call),
                            format!("The user denied this call, so it was not run.{reason}"),
                        )
                    }));
                }
                "reasoning"
                | "function_call_output"
                | "mcp_list_tools"
                | "mcp_approval_request"
                | "mcp_approval_response" => {}
                other => {
                    return Err(unsupported("input", &format!("The input type {}", quoted(other))));
                }
            }
        }
        self.add_turn(&said, &exchanges);
        Ok(())
    }
}

impl Exchange {
    /// What the model is told of a finished `mcp_call` item.
    pub fn result_of(item: &str) -> String {
        result_of(&Raw::trusted(item).fields())
    }
}

fn result_of(call: &Fields) -> String {
    match call.get("output").as_text() {
        _ if call.has("error") => {
            format!("Error: {}", Failure::from_mcp(call.get("error")).message)
        }
        Some(output) => output.into(),
        None => "Error: the call was interrupted, and may or may not have run.".into(),
    }
}

fn plain_text(content: Raw) -> Result<String, Refusal> {
    if let Some(text) = content.str() {
        return Ok(text.into());
    }
    let parts = content.items().into_iter().map(Raw::fields).map(|part| {
        let text = part.get("text").or(part.get("refusal")).str();
        text.ok_or_else(|| {
            unsupported(
                "input",
                &format!(
                    "The content type {} outside a user message",
                    quoted(&part.string("type"))
                ),
            )
        })
    });
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// A string where it can be, since many chat templates take nothing else.
fn user_content(content: Raw<'_>) -> Result<Json<'_>, Refusal> {
    let parts: Vec<_> = content.items().into_iter().map(Raw::fields).collect();
    if parts.iter().all(|part| part.has("text")) {
        return plain_text(content).map(Json::from);
    }
    let parts = parts.iter().map(|part| match &*part.string("type") {
        _ if part.has("file_id") => Err(unsupported("input", "`file_id`")),
        "input_text" | "output_text" => Ok(object! { "type": "text", "text": part.get("text") }),
        "input_image" => Ok(object! {
            "type": "image_url",
            "image_url": pick(part, &["detail"]).with("url", part.get("image_url")),
        }),
        other => Err(unsupported("input", &format!("The content type {}", quoted(other)))),
    });
    parts.collect::<Result<Vec<_>, _>>().map(Json::List)
}
