//! From a request to a run. All that can be refused with an HTTP status happens here.

use std::rc::Rc;

use super::admit::LoopRequest;
use crate::http::Response;
use crate::relay::access::admission::ResponsesRequest;
use crate::relay::access::approvals::{self, Answered, Claim};
use crate::relay::access::command::InternalCommand;
use crate::relay::access::context::RequestContext;
use crate::relay::access::grant;
use crate::relay::access::input::Input;
use crate::relay::state::buffers::Buffered;
use crate::relay::state::records::Stage;
use crate::relay::tool_loop::conversation::{Conversation, History};
use crate::relay::tool_loop::output::{Output, echo_tools};
use crate::relay::tool_loop::run::{Run, RunStart, RunState, Settings, drive};
use crate::relay::tool_loop::storage::{self, Delivery, ResponseWriter};
use crate::relay::tool_loop::tools::{ClientTools, ToolCatalog, listing};
use crate::relay::wire::error::ApiError;
use crate::relay::wire::event::event_stream;
use crate::relay::wire::item::ItemKind;
use crate::relay::wire::request::{ToolEntry, body_object};

/// `body` has the client's pins set.
pub async fn respond(loop_request: LoopRequest<'_>, body: Buffered) -> Result<Response, ApiError> {
    let (context, fields) = (loop_request.context.clone(), body_object(&body.text)?);
    let (id, is_stored) =
        (storage::new_response_id(&context, &fields), storage::is_stored(&context, &fields));
    if fields.get("background").is_true() {
        return hand_off(&context, &id, is_stored, body)?.await;
    }
    let delivery = if fields.get("stream").is_true() { Delivery::Stream } else { Delivery::Whole };
    let writer = ResponseWriter::new(&context, id, is_stored, delivery);
    let Prepared { mut run, approved, mut denied } = prepare(loop_request, body, &writer).await?;
    let opening = if approved.is_empty() {
        // While no tool has run, a failure can still be an HTTP status that the client may retry.
        match run.open().await {
            Ok(opening) => opening,
            Err(rejection) => {
                Claim::reopen_all(&mut denied).await;
                return Ok(rejection.into());
            }
        }
    } else {
        RunStart::Calls(approved)
    };
    denied.iter_mut().for_each(Claim::keep);
    let own_writer = writer.clone();
    let running = async move {
        run.begin();
        run.finish(opening, own_writer.heartbeat()).await
    };
    Ok(match delivery {
        Delivery::Stream => event_stream(drive(context, writer, running)),
        _ => Response::json(200, running.await),
    })
}

/// Sends a background request to a host that outlasts this one.
fn hand_off(
    context: &RequestContext,
    id: &str,
    is_stored: bool,
    body: Buffered,
) -> Result<impl Future<Output = Result<Response, ApiError>> + use<>, ApiError> {
    if !is_stored {
        let message = "A background response is stored, so it cannot have `store: false`, nor a relay with \
                       `store_conversations: false`.";
        return Err(ApiError::invalid("background", message));
    }
    if !context.platform.can_delegate() {
        let message = "A background response runs in `RelayStore`, which can reach only a relay that is made at \
                       the worker's module level. Call `createRelay` there, and not inside a handler.";
        return Err(ApiError::misconfigured(message).at("background"));
    }
    Ok(InternalCommand::run(context, id, &body.text).delegate(context))
}

pub struct Prepared {
    pub run: Run,
    pub approved: Vec<Claim>,
    pub denied: Vec<Claim>,
}

pub async fn prepare(
    loop_request: LoopRequest<'_>,
    Buffered { text, mut memory }: Buffered,
    writer: &Rc<ResponseWriter>,
) -> Result<Prepared, ApiError> {
    let LoopRequest { context, cache, .. } = &loop_request;
    let (request, models) = loop_request.admit(&text)?;
    let settings = Settings::read(&request.fields)?;
    let mut input = Input::read(context, &request, loop_request.upstream).await?;
    let conversation = Conversation::gather(context, &request, &mut input).await?;
    // The conversation is held twice: as entries, and in each request to the model.
    memory.grow_to((2 * conversation.size()).min(context.limits().max_buffered_bytes as usize))?;
    let ClientTools { tools, warnings, .. } = client_tools(&loop_request, &request, &conversation)?;
    let grants = grant::for_tools(context, &request.tools).await?;
    let answers = input.answers(context, &conversation.unanswered()).await?;
    let servers = listing::open(context, cache, &grants, &conversation, &answers).await?;
    let mut catalog =
        ToolCatalog::new(tools, servers.iter().flat_map(|server| server.tools.iter().cloned()));
    request
        .tools
        .iter()
        .filter(|tool| loop_request.is_providers(tool))
        .for_each(|tool| catalog.add_provider_tool(tool));
    catalog.choose(request.fields.get("tool_choice"))?;

    // An approved call runs before the model is asked, and must not if the model then cannot be.
    if !answers.is_empty() {
        context.meter.check().await?;
    }
    let Answered { mut claims, stages } = approvals::take(context, answers, &grants).await?;
    let instructions = request.fields.get("instructions");
    let history = match History::recall(instructions, &conversation, &catalog, &stages) {
        Ok(history) => history,
        Err(error) => {
            Claim::reopen_all(&mut claims).await;
            return Err(error);
        }
    };
    let is_offered = |tool: &&ToolEntry| {
        !tool.is_mcp() && (tool.type_name != "web_search" || loop_request.is_providers(tool))
    };
    let tools = echo_tools(&grants, request.tools.iter().filter(is_offered));
    let mut output = Output::new(context, writer, &request, tools);
    output.warn(warnings);
    let state = RunState::new(context, settings, catalog, history, output, &conversation);
    let added = writer.is_stored.then(|| conversation.added());
    let (approved, denied) = claims.into_iter().partition(|claim| claim.stage() == Stage::Approved);
    Ok(Prepared { run: Run::new(models, servers, state, added, memory), approved, denied })
}

/// Those of the request, and those that items of its conversation add.
fn client_tools(
    loop_request: &LoopRequest,
    request: &ResponsesRequest,
    conversation: &Conversation,
) -> Result<ClientTools, ApiError> {
    let listed = request.fields.get("tools").items().zip(&request.tools);
    let listed = listed
        .filter(|(_, tool)| !tool.is_mcp() && !loop_request.is_providers(tool))
        .map(|(tool, _)| tool);
    let kinds = [ItemKind::AdditionalTools, ItemKind::ToolSearchOutput];
    let added = kinds
        .into_iter()
        .flat_map(|kind| conversation.of_kind(kind))
        .flat_map(|item| item.get("tools").items());
    let mut tools = ClientTools::default();
    listed.chain(added).try_for_each(|tool| tools.add(tool, loop_request.context.limits()))?;
    Ok(tools)
}
