//! An MCP tool that the model is offered, and a call to it.

use std::borrow::Cow;
use std::pin::pin;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::{Either, select};

use super::session::{ServerSession, protocol_error};
use crate::json::{Json, Raw, object};
use crate::mcp::{CallResult, Client, Error, Tool};
use crate::relay::access::approvals::Claim;
use crate::relay::access::connections::is_connection_required;
use crate::relay::access::decision::{self, Decision, Reason, Verdict};
use crate::relay::state::audit::{AuditEntry, Callee, DecidedBy, OpenCall, Outcome};
use crate::relay::state::store::digest;
use crate::relay::tool_loop::storage::{ResponseWriter, is_stop};
use crate::relay::upstream::api::Function;
use crate::relay::upstream::schema;
use crate::relay::wire::error::ApiError;
use crate::relay::wire::item::Call;
use crate::relay::wire::rpc::ErrorCode;

/// A call's result, or its `error` in the form that OpenAI gives it.
pub type CallAnswer = Result<CallResult, Json<'static>>;

pub struct McpTool {
    session: Rc<ServerSession>,
    /// All that its server listed, and its own place there.
    listing: Rc<[Tool]>,
    place: usize,
    /// Whether its access rests on a definition that the server may since have changed.
    must_recheck: bool,
}

/// Why a call may be sent.
pub enum CallAuthorization {
    /// It was decided in this response.
    Decided(Option<DecidedBy>),
    Approved(Box<Claim>),
}

impl CallAuthorization {
    /// Keeps an approval from reopening, though its call is not sent.
    pub fn spend(&mut self) {
        if let Self::Approved(claim) = self {
            claim.keep();
        }
    }
}

impl McpTool {
    pub fn new(
        session: &Rc<ServerSession>,
        listing: &Rc<[Tool]>,
        place: usize,
        must_recheck: bool,
    ) -> Self {
        Self { session: session.clone(), listing: listing.clone(), place, must_recheck }
    }

    fn definition(&self) -> &Tool {
        &self.listing[self.place]
    }

    /// What an approval of a call to it is bound to.
    pub fn definition_digest(&self) -> String {
        definition_digest(&self.listing, self.name())
    }

    /// As the model and the client see it.
    pub fn shown(&self) -> Cow<'_, Tool> {
        let (ServerSession { context, grant, .. }, definition) =
            (&*self.session, self.definition());
        let schema = decision::hide_pinned(context, grant, definition);
        schema.map_or(Cow::Borrowed(definition), |schema| {
            Cow::Owned(definition.with_input_schema(schema))
        })
    }

    pub fn label(&self) -> &str {
        self.session.grant.label()
    }

    pub fn name(&self) -> &str {
        &self.definition().name
    }

    pub fn function(&self) -> Function {
        let ServerSession { context, grant, .. } = &*self.session;
        let about = [&grant.server.server_description, &self.definition().description]
            .into_iter()
            .flatten();
        let description = about.map(String::as_str).collect::<Vec<_>>().join("\n");
        Function {
            name: context.secrets.scrub_text(self.name()).into(),
            description: context.secrets.scrub_text(&description).into(),
            parameters: context
                .secrets
                .scrub_result(&schema::complete(self.shown().input_schema()))
                .into(),
            is_strict: false,
        }
    }

    /// Why the response must end, if a call to its server has found a reason.
    pub fn take_stop(&self) -> Option<ApiError> {
        self.session.stop.take()
    }

    /// By the definitions that the model was shown.
    pub async fn decide(&self, arguments: &str) -> Decision {
        let ServerSession { context, grant, .. } = &*self.session;
        decision::decide(context, grant, &self.listing, self.name(), arguments).await
    }

    /// Once it has started, a call runs to its end and is audited even if the client hangs up.
    pub fn call(
        self: Rc<Self>,
        writer: Rc<ResponseWriter>,
        id: String,
        call: Call,
        authorization: CallAuthorization,
    ) -> impl Future<Output = CallAnswer> {
        let hooks = self.session.context.hooks.clone();
        let running =
            hooks.finish(async move { Ok(self.run(&writer, &id, call, authorization).await) });
        running.map(|answer| answer.unwrap_or_else(|stopped| Err(not_called(&stopped.message))))
    }

    async fn run(
        &self,
        writer: &Rc<ResponseWriter>,
        id: &str,
        call: Call,
        authorization: CallAuthorization,
    ) -> CallAnswer {
        let context = &self.session.context;
        let (mut by, mut approval) = match authorization {
            CallAuthorization::Decided(by) => (by, None),
            CallAuthorization::Approved(claim) => (None, Some(*claim)),
        };
        approval.iter_mut().for_each(Claim::keep);
        let preparing = async {
            let client = self.prepare(&call, &mut by, &mut approval).await?;
            // The response may have been cancelled or erased while the server was dialled.
            let Err(refusal) = writer.ensure_not_cancelled().await else { return Ok(client) };
            approval.take_if(|_| !is_stop(&refusal)).into_iter().for_each(Claim::give_up);
            Err(not_called(&refusal.message))
        };
        let client = match preparing.await {
            Ok(client) => client,
            Err(error) => {
                context.audit.note(AuditEntry::call(id, &call, Outcome::Refused).by(by));
                return Err(error);
            }
        };
        let open = OpenCall::start(&context.audit, id, call.clone(), Callee::Tool(by)).await;
        let open = open.map_err(|refusal| not_called(&refusal.message))?;
        let calling = pin!(client.call_tool(self.definition(), Raw::trusted(&call.arguments)));
        let answer = match select(calling, context.platform.ending_soon()).await {
            Either::Left((answer, _)) => answer,
            // The runtime may stop us without notice. If it does not, the true outcome follows.
            Either::Right(((), calling)) => {
                context.audit.note(AuditEntry::call(id, &call, Outcome::Unknown));
                calling.await
            }
        };
        open.end(match &answer {
            Ok(CallResult { is_error: false, .. }) => Outcome::Completed,
            Err(error) if error.leaves_outcome_unknown() => Outcome::Unknown,
            Err(Error::NeedsInput) => Outcome::InputRequired,
            _ => Outcome::Failed,
        });
        let answer = match answer {
            Ok(result) => self.scrubbed(result),
            Err(error) => Err(self.failed(&error, &mut approval).await),
        };
        approval.into_iter().for_each(Claim::run);
        answer
    }

    /// Connects, and makes the decision again, as it is now that the call is sent.
    async fn prepare(
        &self,
        call: &Call,
        by: &mut Option<DecidedBy>,
        approval: &mut Option<Claim>,
    ) -> Result<Rc<Client>, Json<'static>> {
        let ServerSession { context, grant, .. } = &*self.session;
        let connecting = async {
            let client = self.session.client().await?;
            let fresh =
                if self.must_recheck { Some(client.list_tools().await?.tools) } else { None };
            Ok((client, fresh))
        };
        let (client, fresh) = match connecting.await {
            Ok(connected) => connected,
            Err(error) => return Err(self.failed(&error, approval).await),
        };
        let (listing, Call { name, arguments, .. }) =
            (fresh.as_deref().unwrap_or(&self.listing), call);
        let decision = match approval {
            Some(_) => decision::decide(context, grant, listing, name, arguments).await,
            None if fresh.is_some() => {
                decision::decide_by_config(context, grant, listing, name, arguments)
            }
            None => return Ok(client),
        };
        *by = decision.by;
        let approved = approval.as_ref().and_then(|claim| claim.definition.as_ref());
        let reason = match decision.verdict {
            Verdict::Refused(reason) => reason,
            _ if approved.is_some_and(|digest| *digest != definition_digest(listing, name)) => {
                Reason::not_called(
                    "It has changed since its approval was asked for. Call it again.",
                )
            }
            // What was shown, and perhaps approved, is not what would be sent.
            _ if decision.arguments != *arguments => {
                Reason::not_called("A pinned argument has changed since the call was made.")
            }
            Verdict::Asks if approval.is_none() => Reason::NoSuchTool,
            Verdict::Asks | Verdict::Runs => return Ok(client),
        };
        Err(refusal(
            &reason,
            "The tool has changed since it was listed or locked, so it was not called.",
        ))
    }

    /// A server that wants another token has run nothing, so the approval can be given again.
    async fn failed(&self, error: &Error, approval: &mut Option<Claim>) -> Json<'static> {
        let ServerSession { grant, stop, .. } = &*self.session;
        let refusal = grant.blame_connection(error).await;
        let mut described = self.session.describe(error);
        // The response goes on without an optional server, and a page may still offer a login.
        if let Some(refusal) = refusal.as_ref().filter(|refusal| is_connection_required(refusal)) {
            described =
                described.with("message", format!("{} ({})", refusal.message, refusal.code.name()));
        }
        if refusal.is_some() && (approval.is_some() || !grant.is_optional()) {
            stop.set(refusal);
        }
        if let Some(mut claim) = approval.take_if(|_| error.wants_another_token()) {
            _ = claim.reopen().await;
        }
        described
    }

    fn scrubbed(&self, mut result: CallResult) -> CallAnswer {
        let secrets = &self.session.context.secrets;
        if result.is_error {
            let content = Json::trusted(secrets.scrub_result(&result.content).into_owned());
            return Err(object! { "type": "mcp_tool_execution_error", "content": content });
        }
        result.text = secrets.scrub_text(&result.text).into();
        Ok(result)
    }
}

/// Of each definition under this name, whatever the order of its keys.
fn definition_digest(listing: &[Tool], name: &str) -> String {
    let named = listing.iter().filter(|tool| tool.name == name);
    digest(&named.map(Tool::canonical_text).collect::<String>())
}

/// A refused call's `error`. `if_absent` is the message for a tool that is not there.
pub fn refusal(reason: &Reason, if_absent: &str) -> Json<'static> {
    let code = if matches!(reason, Reason::Arguments(_)) {
        ErrorCode::Parse
    } else {
        ErrorCode::InvalidParams
    };
    protocol_error(code as i64, reason.message().as_deref().unwrap_or(if_absent))
}

fn not_called(reason: &str) -> Json<'static> {
    protocol_error(ErrorCode::Internal as i64, &format!("The tool was not called. {reason}"))
}
