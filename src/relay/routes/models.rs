//! `GET /v1/models` and `/v1/models/{id}`: the models that this client may use.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;

use super::isolate::AuthenticatedRequest;
use crate::config::quoted;
use crate::config::relay::{Route, Upstream, UpstreamTarget};
use crate::http::Response;
use crate::json::{Json, Raw, object};
use crate::relay::access::context::RequestContext;
use crate::relay::upstream::provider;
use crate::relay::wire::error::{ApiError, Code};

struct Model {
    id: String,
    /// In seconds since 1970, or 0 if it is not known.
    created: u64,
}

pub async fn respond(incoming: AuthenticatedRequest) -> Result<Response, ApiError> {
    let context = incoming.enter(Route::Responses).await?;
    let (config, client) = (&context.config, &context.caller.client);
    let pinned = client.request.get("model").and_then(|model| model.as_str());
    let configured = pinned.map(|model| vec![model]).or(config.models_for(client));
    let open = config
        .upstreams()
        .iter()
        .find(|upstream| upstream.models.is_none())
        .filter(|_| configured.is_none());
    let named = configured.unwrap_or_else(|| config.listed_models().collect());
    let mut models: Vec<_> =
        named.into_iter().map(|id| Model { id: id.into(), created: 0 }).collect();
    if let Some(upstream) = open {
        match listed_by(&context, upstream).await.unwrap_or_else(|refusal| Err(refusal.into())) {
            Ok(listed) => models.extend(listed),
            // One upstream that is down must not hide the others' models.
            Err(error) if models.is_empty() => return Ok(error),
            Err(_) => {}
        }
    }
    let mut seen = HashSet::new();
    models.retain(|model| seen.insert(model.id.clone()));
    let describe = |model: &Model| {
        let owner = config.upstream_for(&model.id).map_or("", Upstream::name);
        object! { "id": model.id.clone(), "object": "model", "created": model.created, "owned_by": owner }
    };
    // An id may have slashes in it, which some clients encode.
    let wanted = percent_decode_str(&incoming.segments.join("/")).decode_utf8_lossy().into_owned();
    let body = if wanted.is_empty() {
        object! { "object": "list", "data": Json::list(models.iter().map(describe)) }
    } else {
        let message = format!("This client has no model named {}.", quoted(&wanted));
        let found = models.iter().find(|model| model.id == wanted);
        describe(found.ok_or_else(|| ApiError::new(404, Code::ModelNotFound, message).at("model"))?)
    };
    Ok(Response::json(200, context.secrets.scrub_result(&body.to_text()).into()))
}

/// The inner error is the upstream's own reply.
async fn listed_by(
    context: &RequestContext,
    upstream: &Upstream,
) -> Result<Result<Vec<Model>, Response>, ApiError> {
    // Anthropic gives twenty unless it is asked for more.
    let path =
        if upstream.target == UpstreamTarget::Anthropic { "/models?limit=1000" } else { "/models" };
    let reply =
        provider::send(context, provider::request(context, upstream, "GET", path, None)?).await?;
    if !reply.is_success() {
        return Ok(Err(provider::pass_error(context, reply).await));
    }
    let body = provider::read(context, reply.body, context.limits().upstream_timeout_ms).await?;
    // Some servers give the bare list, and Ollama gives null for an empty one.
    let list = Raw::parse(&body.text).ok().filter(|list| {
        list.is_list() || list.get("data").is_list() || list.get("object").is("list")
    });
    let list =
        list.ok_or_else(|| provider::failed("The upstream's reply is not a list of models."))?;
    let models =
        list.get("data").or(list).items().take(context.limits().max_items as usize).filter_map(
            |model| {
                let [id, created] = model.pick(["id", "created"]);
                Some(Model { id: id.str()?.into(), created: created.u64().unwrap_or(0) })
            },
        );
    Ok(Ok(models.collect()))
}
