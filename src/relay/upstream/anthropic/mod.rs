//! Anthropic's Messages API.

mod messages;
mod reply;
mod request;

use super::api::{ModelApi, ModelRequest, Prompt, TurnReader};
use super::failure::ModelError;
use super::quirks::Quirk;
use super::shaping::{NOT_TAKEN, applying, refusal_of, refused_settings, refused_tools};
use crate::relay::access::admission::Subject;
use crate::relay::wire::error::ApiError;

pub struct Anthropic;

impl ModelApi for Anthropic {
    /// Another field, such as `thinking` or `stop_sequences`, is meant for the model.
    fn can_honour(&self, subject: Subject, _: &str) -> bool {
        subject == Subject::Field
    }

    fn takes_format_with_tools(&self) -> bool {
        true
    }

    fn request<'a>(
        &self,
        prompt: &Prompt<'a>,
        quirks: &[Quirk],
    ) -> Result<ModelRequest<'a>, ApiError> {
        request::write(prompt, quirks)
    }

    /// Its models differ in how they think, how much they write and which settings they still take.
    fn diagnose(&self, prompt: &Prompt, error: &ModelError) -> Vec<Quirk> {
        let is_about_thinking = error.mentions(NOT_TAKEN)
            && ["adaptive", "effort", "thinking"].iter().any(|word| error.names(word));
        let is_about_format = error.mentions(&[
            "output_config.format",
            "output format",
            "output_format",
            "structured output",
        ]);
        let mut suspects = applying([
            (error.names("signature"), Quirk::RefusesThisState),
            (
                error.mentions(&["expected `thinking`", "start with a thinking"]),
                Quirk::WantsThinkingFirst,
            ),
            (error.names("cache_control"), Quirk::RefusesHint("cache_control")),
            (error.names("image"), Quirk::RefusesResultImages),
        ]);
        suspects.extend(most_tokens(error).map(Quirk::WritesAtMost));
        suspects.extend(refused_settings(
            prompt,
            error,
            &request::SAMPLING.map(|name| (name, name)),
        ));
        suspects.extend(refused_tools(prompt, error, is_about_format));
        if is_about_thinking || error.mentions(&["'adaptive'"]) {
            // A model that refuses one level of effort still takes the others.
            let is_about_level = error.names(&prompt.setting("reasoning.effort").string());
            suspects.extend((!is_about_level).then_some(Quirk::WantsThinkingBudget));
            suspects.extend(refusal_of(prompt, "reasoning.effort"));
        }
        suspects
    }

    fn reader(&self, _: &[Quirk]) -> Box<dyn TurnReader> {
        Box::<reply::MessagesTurnReader>::default()
    }
}

/// From "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens".
fn most_tokens(error: &ModelError) -> Option<u64> {
    let (_, limit) = error.message.split_once("max_tokens: ")?.1.split_once(" > ")?;
    limit.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
