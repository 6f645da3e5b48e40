//! A client's pinned fields, which are set over those that it sent before anything is checked.

use serde_json::{Map, Value};

use crate::config::relay::Client;
use crate::json::{Json, Object};
use crate::relay::access::spending::USUAL_OUTPUT_TOKENS;
use crate::relay::wire::error::ApiError;
use crate::relay::wire::request::{body_object, optional_object_at};

type Pins = Map<String, Value>;

/// Pinned fields that mean something only to a session.
const SESSION_ONLY: [&str; 7] =
    ["agent", "agent_id", "environment", "vault_ids", "review", "expires_after", "spend_control"];
pub const AGENT_FIELDS: &[&str] = &["model", "instructions", "tools", "reasoning", "text", "name"];

pub fn pinned_response(client: &Client, body: String) -> Result<String, ApiError> {
    if client.request.is_empty() && client.budget.is_none() {
        return Ok(body);
    }
    let (sent, mut pins) =
        (body_object(&body)?, select(&client.request, |key| !SESSION_ONLY.contains(&key)));
    if client.budget.is_some() {
        bound_output(&sent, &mut pins)?;
    }
    Ok(pin(Json::from(&sent), pins).to_text())
}

/// A budget can reserve only for a reply whose length has a bound. Some servers take 0 or -1 for none.
fn bound_output(sent: &Object, pins: &mut Pins) -> Result<(), ApiError> {
    const KEY: &str = "max_output_tokens";
    let most = match pins.get(KEY) {
        Some(pinned) if !pinned.is_null() => pinned.as_u64(),
        None if sent.has(KEY) => sent.get(KEY).u64(),
        _ => Some(USUAL_OUTPUT_TOKENS),
    };
    let invalid = || ApiError::invalid(KEY, format!("`{KEY}` must be a whole number above 0."));
    pins.insert(KEY.into(), most.filter(|most| *most > 0).ok_or_else(invalid)?.into());
    Ok(())
}

pub fn pinned_session(client: &Client, body: String) -> Result<String, ApiError> {
    if client.request.is_empty() {
        return Ok(body);
    }
    let (session_pins, agent_pins) = split_pins(&client.request);
    let sent = body_object(&body)?;
    let mut session = pin(Json::from(&sent), session_pins);
    if !agent_pins.is_empty() {
        let agent = optional_object_at(sent.get("agent"), "agent")?;
        session.set("agent", pin(Json::from(&agent), agent_pins));
    }
    Ok(session.to_text())
}

/// Sorts a client's pins into those of the session and those of its agent.
pub fn split_pins(pins: &Pins) -> (Pins, Pins) {
    let session =
        select(pins, |key| key != "agent" && (SESSION_ONLY.contains(&key) || key == "metadata"));
    let mut agent = select(pins, |key| AGENT_FIELDS.contains(&key) || key == "service_tier");
    agent.extend(pins.get("agent").and_then(Value::as_object).cloned().unwrap_or_default());
    (session, agent)
}

fn select(pins: &Pins, keep: impl Fn(&str) -> bool) -> Pins {
    let kept = pins.iter().filter(|(key, _)| keep(key));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn pin(request: Json, pins: Pins) -> Json {
    pins.into_iter().fold(request, |request, (key, value)| request.with(&key, value))
}
