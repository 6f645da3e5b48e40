//! `GET /v1/relay`: what this client may use.

use serde_json::{Value, json};

use super::isolate::AuthenticatedRequest;
use crate::config::Policy;
use crate::http::Response;
use crate::relay::wire::error::ApiError;

pub async fn respond(
    AuthenticatedRequest { isolate, caller, .. }: AuthenticatedRequest,
) -> Result<Response, ApiError> {
    let (config, client) = (&isolate.config, &caller.client);
    let servers = config.servers.iter().filter(|server| client.may_use(&server.server_label));
    let servers = servers.map(|server| {
        let policy = Policy::of(server);
        json!({
            "server_label": server.server_label,
            "allowed_tools": policy.allowed_tools(),
            "require_approval": policy.require_approval(),
        })
    });
    let mut description = json!({
        "client": client.name,
        "routes": client.routes(),
        "models": config.models_for(client),
        "servers": servers.collect::<Vec<_>>(),
    });
    let upstreams = config.upstreams.iter().flatten().filter_map(|upstream| {
        let is_its = |model: &&str| config.upstream_for(model).is_some_and(|chosen| chosen.name() == upstream.name());
        let named = client.models.as_ref().or(upstream.models.as_ref());
        let models = named.map(|models| models.iter().map(String::as_str).filter(is_its).collect::<Vec<_>>());
        models.as_ref().is_none_or(|models| !models.is_empty()).then(|| {
            json!({ "name": upstream.name(), "target": upstream.target, "tool_loop": upstream.hosted().is_none(), "models": models })
        })
    });
    if config.upstreams.is_some() {
        description["upstreams"] = upstreams.collect();
    }
    if !config.fallbacks.is_empty() {
        let usable =
            config.fallbacks.keys().filter(|model| client.may_use_model(model)).map(|model| {
                (
                    model.clone(),
                    config.fallbacks_for(client, model).map(|(fallback, _)| fallback).collect(),
                )
            });
        description["fallbacks"] = Value::Object(usable.collect());
    }
    Ok(Response::json(200, description.to_string()))
}
