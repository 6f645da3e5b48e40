//! The formats of a reply. A new one is a file that implements [`StreamFormat`], and a line below.

mod agents;
mod anthropic;
mod gemini;
mod interface;
mod responses;

use std::borrow::Cow;

use super::mcp_item::McpItem;
use super::next_turn::NextTurn;
use super::output::Item;
use super::reply::Reply;
use crate::json::{Fields, Json, Raw};
use interface::StreamFormat;

macro_rules! formats {
    ($($name:ident($format:ty),)+) => {
        #[allow(clippy::large_enum_variant, reason = "a reader holds just one of each")]
        pub enum Format {
            $($name($format),)+
        }

        impl Format {
            pub fn all() -> Vec<Self> {
                vec![$(Self::$name(<$format>::default()),)+]
            }

            pub fn read_event(
                &mut self,
                kind: &str,
                event: &Fields,
                reply: &mut Reply,
            ) -> Option<()> {
                match self { $(Self::$name(format) => format.read_event(kind, event, reply),)+ }
            }

            pub fn expect_reply_to(&mut self, request: &Fields) {
                match self { $(Self::$name(format) => format.expect_reply_to(request),)+ }
            }

            pub fn awaits_idle(&self) -> bool {
                match self { $(Self::$name(format) => format.awaits_idle(),)+ }
            }

            pub fn read_body(body: &Fields, reply: &mut Reply) -> bool {
                $(<$format>::read_body(body, reply))||+
            }

            pub fn is_paused(turn: &NextTurn) -> bool {
                $(<$format>::is_paused(turn))||+
            }

            pub fn next_request<'a>(turn: &NextTurn<'a>) -> Option<Result<Json<'a>, String>> {
                None$(.or_else(|| <$format>::next_request(turn)))+
            }

            pub fn answered_call<'a>(item: &Item, json: Raw<'a>) -> Option<Cow<'a, str>> {
                None$(.or_else(|| <$format>::answered_call(item, json)))+
            }

            pub fn mcp_item<'a>(
                item: &Item,
                json: Raw<'a>,
                result: Option<Raw<'a>>,
            ) -> Option<McpItem<'a>> {
                None$(.or_else(|| <$format>::mcp_item(item, json, result)))+
            }
        }
    };
}

// In the order that they are asked. Responses is last, as it continues any request that is left.
formats! {
    Agents(agents::Agents),
    Anthropic(anthropic::Anthropic),
    Gemini(gemini::Gemini),
    Responses(responses::Responses),
}
