//! The MCP servers of one response, and their listings.

use std::collections::HashMap;
use std::rc::Rc;

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use indexmap::IndexMap;

use super::cache::IsolateCache;
use super::mcp_tool::McpTool;
use super::session::{MOST_AT_ONCE, ServerSession};
use crate::mcp::Tool;
use crate::relay::access::approvals::Answer;
use crate::relay::access::connections::is_connection_required;
use crate::relay::access::context::RequestContext;
use crate::relay::access::decision;
use crate::relay::access::grant::Grant;
use crate::relay::state::audit::AuditEntry;
use crate::relay::state::buffers::MemoryReservation;
use crate::relay::state::records::{ItemDetail, ItemOrigin, ItemRecord, Record, StoredListing};
use crate::relay::state::store::{Key, Operation};
use crate::relay::tool_loop::conversation::Conversation;
use crate::relay::wire::error::ApiError;
use crate::relay::wire::item::ItemKind;

/// For a server that does not say how long its listing holds.
const USUAL_TTL_MS: u64 = 60 * 60 * 1000;

pub struct ListedServer {
    pub label: String,
    pub tools: Vec<Rc<McpTool>>,
    /// A listing that the conversation lacks and the output must show, or why there is none.
    pub unreported_listing: Option<Result<StoredListing, String>>,
    _memory: MemoryReservation,
}

/// A listing in the conversation, as the relay stored it.
struct Known {
    id: String,
    /// Its record's text.
    stored: String,
    content: Option<String>,
    listing: StoredListing,
}

pub async fn open(
    context: &Rc<RequestContext>,
    cache: &Rc<IsolateCache>,
    grants: &[Grant],
    conversation: &Conversation,
    answers: &[Answer],
) -> Result<Vec<ListedServer>, ApiError> {
    let mut known = known_listings(context, grants, conversation).await?;
    let opening = grants.iter().enumerate().map(|(index, grant)| {
        let known = known.remove(grant.label());
        let is_approved = answers.iter().any(|answer| answer.approves_call_to(grant.label()));
        let opening = ListedServer::open(context, cache, grant, known, is_approved);
        opening.map_ok(move |server| (index, server))
    });
    let mut servers: Vec<_> =
        stream::iter(opening).buffer_unordered(MOST_AT_ONCE).try_collect().await?;
    servers.sort_unstable_by_key(|(index, _)| *index);
    Ok(servers.into_iter().map(|(_, server)| server).collect())
}

/// The client's copy of a listing only says where to look: the definitions are the relay's own.
async fn known_listings(
    context: &RequestContext,
    grants: &[Grant],
    conversation: &Conversation,
) -> Result<HashMap<String, Known>, ApiError> {
    let listings = conversation.of_kind(ItemKind::McpListTools);
    let latest: HashMap<_, _> =
        listings.map(|item| (item.string("server_label"), item.string("id"))).collect();
    let ids: Vec<_> = grants.iter().filter_map(|grant| latest.get(grant.label())).collect();
    let found =
        context.store.load(ids.iter().map(|id| Key::of::<ItemRecord>(id)).collect()).await?;
    let mut known = HashMap::new();
    for (id, stored) in ids.into_iter().zip(found) {
        if let Some(stored) = stored
            && let ItemRecord { content, detail: ItemDetail::Listing(listing), .. } =
                ItemRecord::decode(&stored)?
        {
            known.insert(
                listing.server_label.clone(),
                Known { id: id.to_string(), stored, content, listing },
            );
        }
    }
    Ok(known)
}

impl ListedServer {
    /// With an approved call waiting, the server must say how its tool is defined now. If it does
    /// not, the request is refused and the approval stays open.
    async fn open(
        context: &Rc<RequestContext>,
        cache: &Rc<IsolateCache>,
        grant: &Grant,
        known: Option<Known>,
        is_approved: bool,
    ) -> Result<Self, ApiError> {
        let (label, now) = (grant.label().to_owned(), context.platform.now());
        let mut server = Self {
            label,
            tools: Vec::new(),
            unreported_listing: None,
            _memory: context.buffers.reserve(),
        };
        if let Some(error) = &grant.unavailable_reason {
            server.unreported_listing = Some(Err(as_listing_error(error)));
            return Ok(server);
        }
        let session = ServerSession::new(context, cache, grant)?;
        let is_fresh = |known: &&Known| {
            !is_approved && known.listing.stale_at.is_none_or(|stale_at| now < stale_at)
        };
        if let Some(known) = known.as_ref().filter(is_fresh) {
            server.offer(
                &session,
                &known.listing.tools,
                decision::needs_definition(context, grant),
            );
            return Ok(server);
        }
        let mut failure = None;
        match session.list().await {
            Ok(listed) => {
                // It is held as tools, and again as the functions that the model is offered.
                server._memory.grow_to(2 * listed.bytes)?;
                server.offer(&session, &listed.tools, context.config.lock.is_some());
                let stale_at = Some(now.saturating_add(listed.ttl_ms.unwrap_or(USUAL_TTL_MS)));
                let listing = StoredListing {
                    server_label: server.label.clone(),
                    tools: listed.tools,
                    stale_at,
                };
                server.unreported_listing = renew(context, known, listing).map(Ok);
            }
            Err(error) => {
                server.unreported_listing = Some(Err(as_listing_error(failure.insert(error))))
            }
        }
        // One that only confirms the conversation's listing is not worth a record.
        if let Some(unreported_listing) = &server.unreported_listing {
            context.audit.note(
                AuditEntry::listing(None, grant.label(), unreported_listing.is_err())
                    .since(Some(now)),
            );
        }
        failure.filter(|_| is_approved || !grant.is_optional()).map_or(Ok(server), Err)
    }

    fn offer(&mut self, session: &Rc<ServerSession>, listed: &[Tool], must_recheck: bool) {
        let ServerSession { context, grant, .. } = &**session;
        let listing: Rc<[Tool]> = listed.into();
        // A name that is listed twice is offered once, and only if both definitions are visible.
        let mut by_name = IndexMap::new();
        for (place, tool) in listed.iter().enumerate() {
            by_name.entry(&tool.name).or_insert((place, true)).1 &=
                decision::is_visible(context, grant, tool);
        }
        let visible = by_name.into_values().filter(|(_, is_visible)| *is_visible);
        let tools =
            visible.map(|(place, _)| McpTool::new(session, &listing, place, must_recheck).into());
        self.tools = tools.collect();
    }
}

/// A listing's `error` is only text, so the code that a page acts on is part of it.
fn as_listing_error(error: &ApiError) -> String {
    match is_connection_required(error) {
        true => format!("{} ({})", error.message, error.code.name()),
        false => error.message.clone(),
    }
}

/// Gives the listing back if it is news. If it only confirms the known one, that one lasts longer.
fn renew(
    context: &RequestContext,
    known: Option<Known>,
    listing: StoredListing,
) -> Option<StoredListing> {
    let is_same = |known: &Known| {
        known.listing.tools.iter().map(Tool::to_text).eq(listing.tools.iter().map(Tool::to_text))
    };
    let Some(Known { id, stored, content, .. }) = known.filter(is_same) else {
        return Some(listing);
    };
    if listing.stale_at > Some(context.platform.now()) {
        // If this is lost, the server is only listed again. As a swap, it undoes no erasure.
        let record =
            ItemRecord { origin: ItemOrigin::Relay, content, detail: ItemDetail::Listing(listing) };
        drop(context.store.run(vec![Operation::swap(&id, Some(stored), &record)]));
    }
    None
}
