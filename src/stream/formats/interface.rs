//! What a format must say about itself. A method declines what belongs to another format.

use std::borrow::Cow;

use crate::json::{Fields, Json, Raw};
use crate::stream::mcp_item::McpItem;
use crate::stream::next_turn::NextTurn;
use crate::stream::output::Item;
use crate::stream::reply::Reply;

/// A value holds what the format remembers between the events of one run.
pub trait StreamFormat: Default {
    /// None if the event is not this format's.
    fn read_event(&mut self, kind: &str, event: &Fields, reply: &mut Reply) -> Option<()>;

    /// Reads a reply that is one JSON document. False if it is not this format's.
    fn read_body(body: &Fields, reply: &mut Reply) -> bool;

    fn next_request<'a>(turn: &NextTurn<'a>) -> Option<Result<Json<'a>, String>>;

    /// Whether the conversation can go on with no decision and no input.
    fn is_paused(_turn: &NextTurn) -> bool {
        false
    }

    /// The snapshot's entry for a listing or a call. `result` is the item that answers it.
    fn mcp_item<'a>(_item: &Item, _json: Raw<'a>, _result: Option<Raw<'a>>) -> Option<McpItem<'a>> {
        None
    }

    /// The id of the call that an item answers, where results are items of their own.
    fn answered_call<'a>(_item: &Item, _json: Raw<'a>) -> Option<Cow<'a, str>> {
        None
    }

    /// Prepares for the reply to a request that continues a conversation.
    fn expect_reply_to(&mut self, _request: &Fields) {}

    /// Whether an event that is worth waiting for still follows the outcome.
    fn awaits_idle(&self) -> bool {
        false
    }
}
