//! A provider's reply, read once and as far as the relay polices it. What cannot be read is a 502.

use std::borrow::Cow;
use std::cell::Cell;

use super::error::{ApiError, Code};
use super::item::{Call, Item, ItemKind};
use crate::json::{Object, Raw, Unreadable};
use crate::stream::Failure;

/// Fragments of the types of events that carry the model's own words.
const MODEL_TEXT: [&str; 8] = [
    "output_text",
    "content_part",
    "refusal",
    "reasoning",
    "arguments",
    "custom_tool_call",
    "code_interpreter",
    "image_generation",
];

pub struct ProviderEvent<'a> {
    pub fields: Object<'a>,
    pub class: EventClass,
    pub progress: Option<Progress>,
    pub response: Option<Document<'a>>,
    pub session: Option<Document<'a>>,
    pub item: Option<Item<'a>>,
    pub is_item_done: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EventClass {
    Failure,
    ModelText,
    ToolOutputDelta,
    Other,
}

/// Of the response, or of a session's turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Began,
    Ended,
}

/// A response, a session, its agent, or a page of its items.
pub struct Document<'a> {
    pub fields: Object<'a>,
    pub output: Vec<Item<'a>>,
    pub data: Vec<Item<'a>>,
    pub tools: Vec<Object<'a>>,
    pub agent: Option<Box<Document<'a>>>,
    /// A session's approval requests, by id.
    pub approval_requests: Vec<(String, Call)>,
}

impl Document<'_> {
    pub fn is_final(&self) -> bool {
        !matches!(&*self.fields.string("status"), "queued" | "in_progress")
    }
}

/// Reads one event, or one reply that is not streamed.
pub struct ReplyParser {
    max_items: u32,
    /// A key takes several times the size of its text once it is read and rebuilt.
    keys_left: Cell<usize>,
}

impl ReplyParser {
    pub fn new(max_items: u32) -> Self {
        const KEYS_AN_ITEM: usize = 48;
        let keys = KEYS_AN_ITEM.saturating_mul(max_items.max(1024) as usize);
        Self { max_items, keys_left: keys.into() }
    }

    fn object<'a>(&self, value: Raw<'a>) -> Result<Object<'a>, ApiError> {
        let object = Object::read(value).map_err(|problem| unreadable(&problem))?;
        let left = self.keys_left.get().checked_sub(object.iter().count());
        self.keys_left.set(left.ok_or_else(|| too_many_items(self.max_items))?);
        Ok(object)
    }

    /// `name` is the event's name in the stream.
    pub fn event<'a>(&self, name: &'a str, data: Raw<'a>) -> Result<ProviderEvent<'a>, ApiError> {
        let fields = self.object(data)?;
        let kind: Cow<str> = fields.get("type").str().unwrap_or(name.into());
        let part = |key| Some(fields.get(key)).filter(|part| part.is_object());
        Ok(ProviderEvent {
            class: EventClass::of(&kind, &fields),
            progress: Progress::of(&kind, &fields),
            response: part("response").map(|part| self.document(part)).transpose()?,
            session: part("session").map(|part| self.document(part)).transpose()?,
            item: part("item").map(|part| self.object(part).map(item)).transpose()?,
            is_item_done: !kind.ends_with(".added"),
            fields,
        })
    }

    pub fn document<'a>(&self, value: Raw<'a>) -> Result<Document<'a>, ApiError> {
        let mut document = self.without_agent(value)?;
        let agent = Some(document.fields.get("agent")).filter(|agent| agent.is_object());
        document.agent = agent.map(|agent| self.without_agent(agent).map(Box::new)).transpose()?;
        Ok(document)
    }

    fn without_agent<'a>(&self, value: Raw<'a>) -> Result<Document<'a>, ApiError> {
        let fields = self.object(value)?;
        let items =
            |key| Ok::<_, ApiError>(self.list(fields.get(key))?.into_iter().map(item).collect());
        let mut approval_requests = Vec::new();
        for action in self.list(fields.get("required_actions"))? {
            if ItemKind::of(&action) == ItemKind::McpApprovalRequest {
                let call = Call::of(&*self.object(action.get("request"))?);
                approval_requests.push((action.string("request_id").into(), call));
            }
        }
        Ok(Document {
            output: items("output")?,
            data: items("data")?,
            tools: self.list(fields.get("tools"))?,
            agent: None,
            approval_requests,
            fields,
        })
    }

    fn list<'a>(&self, list: Raw<'a>) -> Result<Vec<Object<'a>>, ApiError> {
        let objects =
            list.items().filter(|entry| !entry.is_null()).enumerate().map(|(index, entry)| {
                if index < self.max_items as usize {
                    self.object(entry)
                } else {
                    Err(too_many_items(self.max_items))
                }
            });
        objects.collect()
    }
}

pub fn too_many_items(max_items: u32) -> ApiError {
    let message =
        format!("The upstream's reply has too many items: the limit `max_items` is {max_items}.");
    ApiError::new(502, Code::UpstreamTooLarge, message)
}

pub fn unreadable(problem: &Unreadable) -> ApiError {
    // The key is not shown, as a provider that echoes a secret may echo it there.
    let problem = problem.describe(|_| "(not shown)".into());
    let message = format!("The upstream's reply cannot be passed on: a part of it {problem}.");
    ApiError::new(502, Code::UpstreamError, message)
}

fn item(fields: Object<'_>) -> Item<'_> {
    Item { kind: ItemKind::named(&fields.string("type")), fields }
}

impl EventClass {
    fn of(kind: &str, event: &Object) -> Self {
        if kind.ends_with("mcp_call_output.delta") {
            Self::ToolOutputDelta
        } else if kind.ends_with("error")
            || kind.ends_with("failed")
            || Failure::is_stated(event.get("error"))
        {
            Self::Failure
        } else if MODEL_TEXT.iter().any(|response_id| kind.contains(response_id)) {
            Self::ModelText
        } else {
            Self::Other
        }
    }
}

impl Progress {
    fn of(kind: &str, event: &Object) -> Option<Self> {
        let prefixes = ["response.", "agent.session.turn.", "agent.session."];
        match prefixes.iter().find_map(|prefix| kind.strip_prefix(prefix)).unwrap_or(kind) {
            _ if !event.get("turn").get("subagent_id").is_null() => None,
            "completed" | "done" | "failed" | "incomplete" | "cancelled" | "error"
            | "requires_action" | "expired" => Some(Self::Ended),
            "created" | "in_progress" => Some(Self::Began),
            _ => None,
        }
    }
}
