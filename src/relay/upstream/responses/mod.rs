//! The Responses API as a plain model API: MCP tools go as functions, and nothing is stored there.

mod input;
mod reply;
mod request;

use super::api::{ModelApi, ModelRequest, Prompt, TurnReader};
use super::failure::ModelError;
use super::quirks::Quirk;
use super::shaping::{NOT_TAKEN, applying, refused_settings, refused_tools};
use crate::relay::access::admission::Subject;
use crate::relay::wire::error::ApiError;

/// The client would have to answer these, in forms that the loop does not carry.
const RUN_BY_CLIENT: [&str; 6] = [
    "computer",
    "computer_use_preview",
    "local_shell",
    "shell",
    "apply_patch",
    "programmatic_tool_calling",
];

pub struct Responses;

impl ModelApi for Responses {
    fn can_honour(&self, subject: Subject, name: &str) -> bool {
        subject == Subject::Field
            || (subject == Subject::ToolType && !RUN_BY_CLIENT.contains(&name))
    }

    fn takes_format_with_tools(&self) -> bool {
        true
    }

    fn request<'a>(
        &self,
        prompt: &Prompt<'a>,
        quirks: &[Quirk],
    ) -> Result<ModelRequest<'a>, ApiError> {
        Ok(request::write(prompt, quirks))
    }

    fn diagnose(&self, prompt: &Prompt, error: &ModelError) -> Vec<Quirk> {
        let is_not_taken = error.mentions(NOT_TAKEN);
        let is_about_state = error.mentions(&["encrypted content", "encrypted_content"]);
        let is_refused = |hint: &&str| {
            is_not_taken && (error.names(hint) || (*hint == "include" && is_about_state))
        };
        let hints = request::HINTS
            .into_iter()
            .chain(["include"])
            .filter(is_refused)
            .map(Quirk::RefusesHint);
        let of_input = applying([
            (
                is_about_state || error.mentions(&["required following item", "item with id"]),
                Quirk::RefusesThisState,
            ),
            (
                error.mentions(&["image", "].output", "output of tool call"]),
                Quirk::RefusesResultImages,
            ),
        ]);
        let is_about_format = error.mentions(&["text.format", "response_format"]);
        [
            hints.collect(),
            refused_settings(prompt, error, &request::SETTINGS),
            refused_settings(prompt, error, &[("thinking", "reasoning.effort")]),
            refused_tools(prompt, error, is_about_format),
            of_input,
        ]
        .concat()
    }

    fn reader(&self, _: &[Quirk]) -> Box<dyn TurnReader> {
        Box::<reply::ResponsesTurnReader>::default()
    }
}
