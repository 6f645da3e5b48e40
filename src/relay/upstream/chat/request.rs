//! A prompt as a Chat Completions request, in the shape that most servers accept. A field at its
//! default is left out, since any field is one that some server refuses.

use super::messages;
use crate::json::{Json, object};
use crate::relay::upstream::api::{Choice, Function, ModelRequest, Prompt};
use crate::relay::upstream::quirks::Quirk;
use crate::relay::upstream::shaping::{MUST_CALL, Shaped, Shaper, WITHDRAWN};

/// Fields that are sent as they came, and do not change the answer.
pub const LABELS: [&str; 3] = ["user", "safety_identifier", "prompt_cache_key"];
/// Fields that do, each by its name here and in Responses.
pub const SETTINGS: [(&str, &str); 6] = [
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("presence_penalty", "presence_penalty"),
    ("frequency_penalty", "frequency_penalty"),
    ("reasoning_effort", "reasoning.effort"),
    ("verbosity", "text.verbosity"),
];

pub fn write<'a>(prompt: &Prompt<'a>, quirks: &[Quirk]) -> ModelRequest<'a> {
    let mut shaper = Shaper::new(prompt, quirks);
    let mut body = object! { "model": prompt.model, "stream": true, "stream_options": object! { "include_usage": true } };
    let labels = prompt.settings.entries().filter(|(key, _)| LABELS.contains(&&**key));
    labels.chain(prompt.granted_fields()).for_each(|(key, value)| body.set(&key, value));
    for (key, param) in SETTINGS {
        if let Some(value) = shaper.setting(param) {
            body.set(key, value);
        }
    }
    if let Some(most) = prompt.max_output_tokens {
        // The older name comes first, as Ollama ignores the newer one without a word.
        let is_renamed = shaper.has(Quirk::WantsMaxCompletionTokens);
        body.set(if is_renamed { "max_completion_tokens" } else { "max_tokens" }, most);
    }
    // Some servers ignore `tool_choice`, so a tool that may not be called is not offered.
    if prompt.choice == Choice::None || prompt.functions.is_empty() {
        declare_earlier_tools(&mut body, &shaper);
    } else {
        offer_tools(&mut body, &mut shaper);
    }
    ask_for_format(&mut body, &mut shaper);
    body.set("messages", messages::write(&mut shaper));
    ModelRequest {
        path: "/chat/completions",
        body: shaper.without_refused_hints(body),
        warnings: shaper.warnings,
    }
}

fn offer_tools<'a>(body: &mut Json<'a>, shaper: &mut Shaper<'_, 'a>) {
    let Prompt { functions, choice, settings, .. } = shaper.prompt;
    body.set("tools", Json::list(functions.iter().map(|function| tool(function, shaper))));
    if settings.get("parallel_tool_calls").is_false() {
        body.set("parallel_tool_calls", false);
    }
    match functions.as_slice() {
        _ if *choice == Choice::Auto => {}
        _ if shaper.has(Quirk::RefusesChoice) => shaper.instructions.push(MUST_CALL.into()),
        [only] if shaper.has(Quirk::WantsNamedChoice) => {
            body.set(
                "tool_choice",
                object! { "type": "function", "function": object! { "name": &only.name } },
            );
        }
        _ => body.set("tool_choice", "required"),
    }
}

fn tool<'a>(function: &'a Function, shaper: &mut Shaper<'_, 'a>) -> Json<'a> {
    let Shaped { description, schema, is_strict } = shaper.function(function, false);
    let mut function = object! {
        "name": &function.name,
        "description": description,
        "parameters": schema,
        "strict": is_strict.then_some(true),
    };
    function.remove_nulls();
    object! { "type": "function", "function": function }
}

fn declare_earlier_tools<'a>(body: &mut Json<'a>, shaper: &Shaper<'_, 'a>) {
    let names = shaper.prompt.called_functions();
    if names.is_empty() || !shaper.has(Quirk::WantsToolsDeclared) {
        return;
    }
    let tools = names.into_iter().map(|name| {
        let parameters = object! { "type": "object", "properties": object! {} };
        let function = object! { "name": name, "description": WITHDRAWN, "parameters": parameters };
        object! { "type": "function", "function": function }
    });
    body.set("tools", Json::list(tools));
    if !shaper.has(Quirk::RefusesChoice) {
        body.set("tool_choice", "none");
    }
}

fn ask_for_format<'a>(body: &mut Json<'a>, shaper: &mut Shaper<'_, 'a>) {
    let format = shaper.prompt.format;
    if format.get("type").is("json_schema") && !shaper.has(Quirk::RefusesJsonSchemaFormat) {
        let fields = format.entries().filter(|(key, value)| key != "type" && !value.is_null());
        let described = Json::Object(fields.map(|(key, value)| (key, value.into())).collect());
        body.set("response_format", object! { "type": "json_schema", "json_schema": described });
    } else if !format.is_null() {
        body.set("response_format", object! { "type": "json_object" });
        shaper.describe_format();
    }
}
