//! A response, and the life that all of its items share.

use std::rc::Rc;

use super::echo;
use crate::relay::wire::text_kind::TextKind;
use crate::json::{Json, object};
use crate::relay::access::admission::ResponsesRequest;
use crate::relay::access::context::RequestContext;
use crate::relay::access::spending::is_exhausted;
use crate::relay::state::records::{
    Content, ItemDetail, ItemOrigin, ItemRecord, ModelState, Progress, ResponseRecord,
};
use crate::relay::state::store::{Key, Operation, Row, is_erased, next_order, tail};
use crate::relay::tool_loop::storage::{Delivery, ResponseWriter, is_stop};
use crate::relay::upstream::api::{Usage, Warning};
use crate::relay::upstream::model::Rejection;
use crate::relay::wire::error::ApiError;
use crate::relay::wire::event::Event;
use crate::relay::wire::item::ItemKind;

/// Why a response ends short. Once a tool may have run, a failure is a 200 too: SDKs retry a 5xx.
pub enum Stop {
    Incomplete(&'static str),
    Failed(ApiError),
    Cancelled,
}

impl From<ApiError> for Stop {
    fn from(refusal: ApiError) -> Self {
        if is_erased(&refusal) { Self::Cancelled } else { Self::Failed(refusal) }
    }
}

impl From<Rejection> for Stop {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Budget(refusal) if is_exhausted(&refusal) => {
                Self::Incomplete("insufficient_quota")
            }
            rejection => Self::Failed(rejection.to_api_error()),
        }
    }
}

pub struct Item {
    pub kind: ItemKind,
    pub id: String,
    pub json: Json<'static>,
    /// What is stored beside it.
    pub detail: ItemDetail,
    is_done: bool,
}

pub struct Output {
    pub(super) context: Rc<RequestContext>,
    pub writer: Rc<ResponseWriter>,
    pub items: Vec<Item>,
    /// Where reasoning goes. A client that asks for a summary, as the AI SDK does, reads nothing else.
    pub reasoning: TextKind,
    response: Json<'static>,
    /// The item that the model is writing, and its text so far.
    pub(super) open_text: Option<(TextKind, usize, String)>,
    /// The citations of that text, each as JSON text.
    pub(super) annotations: Vec<String>,
    warnings: Vec<Warning>,
    usage: Option<Usage>,
    bytes: usize,
    /// Its place in its owner's list, from when it begins until it ends.
    order: Option<u64>,
}

impl Output {
    pub fn new(
        context: &Rc<RequestContext>,
        writer: &Rc<ResponseWriter>,
        request: &ResponsesRequest,
        tools: Json,
    ) -> Self {
        let wants_summary = !request.fields.get("reasoning").get("summary").is_null();
        let response =
            echo::new_response(&writer.id, context.platform.now(), &request.fields, tools);
        Self {
            context: context.clone(),
            writer: writer.clone(),
            response: response
                .with("store", writer.is_stored)
                .with("background", writer.delivery == Delivery::Background),
            items: Vec::new(),
            reasoning: if wants_summary { TextKind::Summary } else { TextKind::Reasoning },
            open_text: None,
            annotations: Vec::new(),
            warnings: Vec::new(),
            usage: None,
            bytes: 0,
            order: None,
        }
    }

    /// `input` is what the request adds to its conversation, if that is stored.
    pub fn begin(&mut self, input: Option<Content>) {
        let ResponseWriter { id, delivery, .. } = &*self.writer;
        self.order = Some(next_order(self.context.platform.now()));
        self.context.meter.name(id);
        if let Some(input) = input {
            self.writer
                .note("input", Operation::Put(Key::of::<Content>(id), Row::of(&input).at(0)));
        }
        if self.writer.is_live() {
            self.writer.note(id, Operation::put(id, &self.record(Progress::Open)));
        }
        if *delivery == Delivery::Background {
            self.emit(Event::Created, || object! { "response": self.as_queued() });
            self.emit(Event::Queued, || object! { "response": self.as_queued() });
        } else {
            self.emit(Event::Created, || object! { "response": self.response.clone() });
        }
        self.emit(Event::InProgress, || object! { "response": self.response.clone() });
    }

    pub fn as_queued(&self) -> Json<'static> {
        self.response.clone().with("status", "queued")
    }

    pub fn is_open(&self) -> bool {
        self.order.is_some()
    }

    fn record(&self, progress: Progress) -> ResponseRecord {
        let shown = Some(self.response.to_text());
        ResponseRecord {
            origin: ItemOrigin::Relay,
            shown,
            order: self.order,
            progress,
            ..ResponseRecord::default()
        }
    }

    fn emit<'a>(&self, event: Event, payload: impl FnOnce() -> Json<'a>) {
        if self.writer.delivery != Delivery::Whole {
            self.writer.events.borrow_mut().send(event, payload());
        }
    }

    pub(super) fn emit_delta(&self, index: usize, kind: TextKind, delta: &str) {
        let (event, payload) = kind.delta_event(delta);
        if self.writer.delivery == Delivery::Background {
            self.writer.events.borrow_mut().send_joined(
                event,
                self.addressed(index, payload),
                delta,
            );
        } else {
            self.emit_for(index, event, payload);
        }
    }

    fn addressed<'a>(&self, index: usize, payload: Json<'a>) -> Json<'a> {
        payload.with("output_index", index).with("item_id", self.items[index].id.clone())
    }

    pub(super) fn emit_for(&self, index: usize, event: Event, payload: Json) {
        self.emit(event, || self.addressed(index, payload));
    }

    /// Has the item stored as it stands, before the events that show it are sent.
    pub(super) fn store_item(&mut self, index: usize) {
        let (writer, Item { kind, id, json, detail, is_done }) =
            (&self.writer, &mut self.items[index]);
        let is_wanted = writer.is_stored || matches!(detail, ItemDetail::Listing(_));
        if !is_wanted || !(*is_done || writer.is_live()) {
            return;
        }
        let write = if *kind == ItemKind::McpApprovalRequest {
            // Its record as an item is its approval's, which was stored before it was added.
            Operation::Put(Key::of::<Content>(id), Row::of(&Content(json.to_text())).at(index + 1))
        } else {
            let detail = if *is_done { std::mem::take(detail) } else { detail.clone() };
            let row = Row::of(&ItemRecord {
                origin: ItemOrigin::Relay,
                content: writer.is_stored.then(|| json.to_text()),
                detail,
            });
            Operation::Put(
                Key::of::<ItemRecord>(id),
                if writer.is_stored { row.at(index + 1) } else { row },
            )
        };
        writer.note(id, write);
    }

    /// Vouches for model state that the client may bring back.
    pub(super) fn store_state(&self, record_id: &str) {
        self.writer.note(record_id, Operation::put(record_id, &ModelState));
    }

    /// The response says who answered last.
    pub fn answered_by(&mut self, model: &str) {
        self.response.set("model", model.to_owned());
    }

    pub fn new_id(&self, kind: ItemKind) -> String {
        format!(
            "{}_{}{}",
            kind.id_prefix(),
            self.context.platform.random_id(),
            tail(&self.writer.id)
        )
    }

    pub(super) fn add(&mut self, kind: ItemKind, id: String, fields: Json) -> usize {
        self.end_text("completed");
        let index = self.items.len();
        let json = fields.with("id", id.clone()).into_owned();
        let json = if kind == ItemKind::Other { json } else { json.with("type", kind.name()) };
        self.emit(Event::ItemAdded, || object! { "output_index": index, "item": json.clone() });
        self.items.push(Item { kind, id, json, detail: ItemDetail::None, is_done: false });
        self.store_item(index);
        index
    }

    pub(super) fn set<'a>(&mut self, index: usize, key: &str, value: impl Into<Json<'a>>) {
        self.items[index].json.set(key, value.into().into_owned());
    }

    pub(super) fn close(&mut self, index: usize) {
        self.items[index].is_done = true;
        self.store_item(index);
        self.emit(
            Event::ItemDone,
            || object! { "output_index": index, "item": self.items[index].json.clone() },
        );
    }

    pub fn end_text(&mut self, status: &'static str) {
        let Some((kind, index, text)) = self.open_text.take() else { return };
        let annotations = std::mem::take(&mut self.annotations);
        let part = kind.part(&text, &annotations);
        kind.closing_events(&text, part.clone())
            .into_iter()
            .for_each(|(event, payload)| self.emit_for(index, event, payload));
        self.set(index, kind.list(), vec![part]);
        self.set(index, "status", status);
        self.close(index);
    }

    pub fn warn(&mut self, warnings: Vec<Warning>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                echo::retract(&mut self.response, &warning);
                self.warnings.push(warning);
                self.response.set("warnings", echo::warnings_json(&self.warnings));
            }
        }
    }

    pub fn count_bytes(&mut self, bytes: usize) -> Result<(), Stop> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.context.limits().max_output_bytes as usize {
            return Err(Stop::Incomplete("max_output_bytes"));
        }
        Ok(())
    }

    pub fn count_usage(&mut self, usage: Usage) {
        self.usage.get_or_insert_default().add(usage);
    }

    pub fn output_tokens(&self) -> u64 {
        self.usage.unwrap_or_default().output
    }

    /// Closes whatever a stop left open, and starts the last write.
    pub fn save(
        &mut self,
        outcome: Result<(), Stop>,
    ) -> impl Future<Output = Result<(), ApiError>> + use<> {
        self.end_text("incomplete");
        for index in 0..self.items.len() {
            if !self.items[index].is_done {
                self.set(index, "status", "incomplete");
                self.close(index);
            }
        }
        self.conclude(outcome);
        let is_logged = self.writer.delivery == Delivery::Background;
        let last_event = is_logged.then(|| self.writer.events.borrow_mut().next_number());
        let record = self
            .writer
            .is_stored
            .then(|| ResponseRecord { last_event, ..self.record(Progress::Ended) });
        self.order = None;
        self.writer.close(record)
    }

    fn conclude(&mut self, outcome: Result<(), Stop>) {
        let (status, key, value) = match outcome {
            Ok(()) => ("completed", "completed_at", (self.context.platform.now() / 1000).into()),
            Err(Stop::Incomplete(reason)) => {
                ("incomplete", "incomplete_details", object! { "reason": reason })
            }
            Err(Stop::Failed(cause)) => ("failed", "error", cause.to_json().into_owned()),
            Err(Stop::Cancelled) => ("cancelled", "error", Json::NULL),
        };
        for other in ["completed_at", "incomplete_details", "error"] {
            self.response.set(other, Json::NULL);
        }
        self.response.set(key, value);
        self.response.set("status", status);
        self.response.set("usage", self.usage.map(echo::usage_json));
    }

    /// Sends the terminal event, and returns the response. `saved` is how its last write went.
    pub fn end(&mut self, saved: Result<(), ApiError>) -> String {
        let is_logged = self.writer.delivery == Delivery::Background;
        // That nothing was stored matters more than which limit was reached.
        match saved {
            Err(cause) if is_logged && is_stop(&cause) => self.conclude(Err(Stop::Cancelled)),
            Err(cause) => self.conclude(Err(cause.into())),
            Ok(()) => {}
        }
        let mut response = std::mem::replace(&mut self.response, Json::NULL);
        let status = response.field("status").text_mut().clone();
        drop(self.context.meter.close(&status));
        let text = response
            .with("output", Json::list(self.items.drain(..).map(|item| item.json)))
            .to_text();
        // A log's readers make the final event from what is stored.
        if !is_logged {
            self.emit(Event::ending(&status), || object! { "response": Json::trusted(&text) });
        }
        text
    }
}
