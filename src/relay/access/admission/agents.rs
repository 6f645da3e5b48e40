//! The Agents requests that have a body.

use std::borrow::Cow;

use serde_json::Map;

use super::allow_list::{Admission, Subject};
use super::pins::{AGENT_FIELDS, split_pins};
use crate::json::{Object, Raw};
use crate::relay::wire::error::ApiError;
use crate::relay::wire::item::ItemKind;
use crate::relay::wire::request::{
    ToolEntry, body_object, model_of, name_at, object_at, optional_object_at,
};

const SESSION_FIELDS: &[&str] =
    &["agent", "input", "events", "stream", "stream_options", "metadata", "environment"];
const EVENT_KEYS: &[&str] = &["type", "input", "output", "request_id", "response"];

pub struct NewSession<'a> {
    pub fields: Object<'a>,
    pub agent: Object<'a>,
    pub tools: Vec<ToolEntry<'a>>,
}

pub struct SessionEvents<'a> {
    pub fields: Object<'a>,
    /// The id of each approval request that is answered, and whether it is approved.
    pub answers: Vec<(String, bool)>,
    pub only_cancels: bool,
    /// False if it only answers, or stops, a turn that is under way.
    pub begins_turn: bool,
}

impl<'a> NewSession<'a> {
    /// Read before all else, since the model's upstream says what is admitted. A saved agent needs none.
    pub fn model_in(body: &str) -> Result<Option<Cow<'_, str>>, ApiError> {
        let fields = body_object(body)?;
        let agent = optional_object_at(fields.get("agent"), "agent")?;
        (agent.has("model") || !fields.has("agent_id")).then(|| model_of(&agent)).transpose()
    }

    /// `body` has the client's pins set.
    pub fn admit(admission: &Admission, body: &'a str) -> Result<Self, ApiError> {
        let (session_pins, agent_pins) = split_pins(&admission.context.caller.client.request);
        let fields = body_object(body)?;
        let agent = optional_object_at(fields.get("agent"), "agent")?;
        admission.fields(&fields, SESSION_FIELDS, &session_pins)?;
        admission.fields(&agent, AGENT_FIELDS, &agent_pins)?;
        let environment = optional_object_at(fields.get("environment"), "environment")?;
        let is_none = environment.iter().all(|(key, value)| key == "type" && value.is("none"));
        if !is_none && !session_pins.contains_key("environment") {
            admission.allow(&[], Subject::Field, "environment", "environment")?;
        }
        let tools = admission.settings(&agent, &agent_pins, "agent.tools")?;
        messages(admission, fields.get("input"), "input")?;
        let SessionEvents { fields, answers, .. } = SessionEvents::of(admission, fields)?;
        if !answers.is_empty() {
            return Err(ApiError::unknown_id("events", "approval request"));
        }
        Ok(Self { fields, agent, tools })
    }
}

impl<'a> SessionEvents<'a> {
    pub fn admit(admission: &Admission, body: &'a str) -> Result<Self, ApiError> {
        let fields = body_object(body)?;
        admission.fields(&fields, &["events"], &Map::new())?;
        Self::of(admission, fields)
    }

    fn of(admission: &Admission, fields: Object<'a>) -> Result<Self, ApiError> {
        const CANCEL: &str = "agent.session.input.cancel";
        const WITHIN_A_TURN: [&str; 3] = [
            CANCEL,
            "agent.session.input.tool_result",
            "agent.session.input.mcp_approval_request_result",
        ];
        let (mut answers, mut only_cancels, mut begins_turn) = (Vec::new(), true, false);
        for event in admission.list(fields.get("events"), "events", EVENT_KEYS)? {
            let type_name = name_at(&event, "type", "events")?.unwrap_or_default();
            only_cancels &= type_name == CANCEL;
            begins_turn |= !WITHIN_A_TURN.contains(&&*type_name);
            match &*type_name {
                "agent.session.input.message" => messages(admission, event.get("input"), "events")?,
                "agent.session.input.tool_result" => {
                    admission.content(event.get("output"), "events")?
                }
                "agent.session.input.mcp_approval_request_result" => answers.push(answer(&event)?),
                other => admission.allow(&[CANCEL], Subject::EventType, other, "events")?,
            }
        }
        Ok(Self { fields, answers, only_cancels, begins_turn })
    }
}

fn messages(admission: &Admission, input: Raw, param: &str) -> Result<(), ApiError> {
    admission.items(input, &[ItemKind::Message.name()], |_| ItemKind::Message, param).map(drop)
}

fn answer(event: &Object) -> Result<(String, bool), ApiError> {
    let id = name_at(event, "request_id", "events")?.unwrap_or_default().into();
    match &*object_at(event.get("response"), "events.response", &["decision"])?.string("decision") {
        "approve" => Ok((id, true)),
        "deny" | "cancel" => Ok((id, false)),
        _ => Err(ApiError::invalid("events", "A `decision` is approve, deny or cancel.")),
    }
}
