//! The provider-neutral view of a run.

use super::failure::{Failure, content_text};
use super::ids::Ids;
use super::output::{Item, Output};
use super::reply::{Reply, Status};
use super::usage::add_usage;
use crate::json::{Fields, Json, Raw, object};

/// The snapshot of these replies, in order. The last one gives the status.
pub fn snapshot(replies: &[&Reply]) -> String {
    let items =
        replies.iter().flat_map(|reply| &reply.output.items).filter(|item| !item.kind.is_empty());
    let items: Vec<(&Item, String)> = items.map(|item| (item, item.json.to_text())).collect();
    let of_kind = |kinds: &'static [&str]| {
        items
            .iter()
            .filter(|(item, _)| kinds.contains(&item.kind.as_str()))
            .map(|(item, json)| (*item, Raw::trusted(json).fields()))
    };
    let results: Vec<_> = of_kind(&["mcp_tool_result"]).map(|(_, result)| result).collect();
    let mut by_call = Ids::default();
    results
        .iter()
        .enumerate()
        .for_each(|(index, result)| by_call.set(&result.string("tool_use_id"), index));
    let calls =
        of_kind(&["mcp_call", "mcp_tool_use"]).map(|(item, fields)| match item.kind.as_str() {
            "mcp_call" => call(&fields, item.is_done),
            _ => anthropic_call(&fields, by_call.get(&item.id).map(|index| &results[index])),
        });

    let last = replies.last();
    let status = last.map_or(Status::InProgress, |reply| reply.status);
    // If the request that carried the decisions never got a response, they are still owed.
    let asking = replies.iter().rfind(|reply| {
        reply.id.is_some() || reply.error.is_none() || !reply.output.items.is_empty()
    });
    let pending =
        asking.map(|reply| [reply.approvals.clone(), pending_approvals(&reply.output)].concat());
    let usages = replies.iter().filter_map(|reply| reply.usage.as_deref());
    let usage =
        usages.fold("null".to_owned(), |total, usage| add_usage(&total, Raw::trusted(usage)));
    let revisions = replies
        .iter()
        .any(|reply| reply.output.was_revised)
        .then_some("The provider's final text differs from the text that it streamed.");
    let warnings =
        replies.iter().flat_map(|reply| &reply.warnings).map(String::as_str).chain(revisions);
    let tool_lists =
        of_kind(&["mcp_list_tools", "mcp_tool_listing"]).map(|(_, fields)| tool_list(&fields));
    let snapshot = object! {
        "id": replies.iter().rev().find_map(|reply| reply.id.as_ref()),
        "session_id": replies.iter().rev().find_map(|reply| reply.session_id.as_ref()),
        "status": status.name(),
        "text": replies.iter().map(|reply| reply.output.text()).collect::<String>(),
        "output": Json::list(items.iter().map(|(_, json)| Raw::trusted(json))),
        "tool_lists": Json::list(tool_lists),
        "mcp_calls": Json::list(calls),
        "pending_approvals": pending.unwrap_or_default(),
        "error": last.and_then(|reply| reply.error.as_ref()).map(Failure::to_json),
        "usage": Json::trusted(usage),
        "warnings": Json::list(warnings),
    };
    snapshot.to_text()
}

/// The approval requests that no call in the same reply has followed.
pub fn pending_approvals(output: &Output) -> Vec<Json<'static>> {
    let of_kind = |kind: &'static str| output.items.iter().filter(move |item| item.kind == kind);
    if of_kind("mcp_approval_request").next().is_none() {
        return Vec::new();
    }
    let mut answered = Ids::default();
    of_kind("mcp_call").for_each(|call| {
        answered.add(&Raw::trusted(&call.json.to_text()).get("approval_request_id").string())
    });
    let pending = of_kind("mcp_approval_request")
        .filter(|request| !answered.contains(&request.id))
        .map(|request| {
            let json = request.json.to_text();
            let fields = Raw::trusted(&json).fields();
            approval(fields.get("id"), &fields)
        });
    pending.collect()
}

pub fn approval(id: Raw, request: &Fields) -> Json<'static> {
    let mut approval = object! {
        "id": id.string(),
        "server_label": request.string("server_label"),
        "name": request.string("name"),
        "arguments": request.get("arguments").as_text().unwrap_or("{}".into()),
    };
    // On Agents a request may name no tool, and then only this says what is asked.
    if !request.has("name") && request.has("message") {
        approval.set("message", request.string("message"));
    }
    approval.into_owned()
}

fn error_of(item: &Fields) -> Option<Json<'static>> {
    let error = item.get("error");
    if !error.is_null() && !error.is("") {
        Some(Failure::from_mcp(error).to_json())
    } else {
        item.get("status").is("failed").then(|| {
            Failure::from_mcp(
                item.get("output").or(Raw::trusted("\"It failed, with no reason given.\"")),
            )
            .to_json()
        })
    }
}

fn tool_list<'a>(item: &Fields<'a>) -> Json<'a> {
    let tools = item.get("tools");
    object! {
        "server_label": item.get("server_label").or(item.get("mcp_server_name")).string(),
        "tools": if tools.is_list() { tools } else { Raw::trusted("[]") },
        "error": error_of(item),
    }
}

fn call<'a>(item: &Fields<'a>, is_done: bool) -> Json<'a> {
    let error = error_of(item);
    let status = match item.get("status").str() {
        _ if error.is_some() => "failed".into(),
        stated => stated.unwrap_or((if is_done { "completed" } else { "in_progress" }).into()),
    };
    object! {
        "id": item.string("id"),
        "server_label": item.string("server_label"),
        "name": item.string("name"),
        "arguments": item.get("arguments").as_text().unwrap_or_default(),
        "output": item.get("output").as_text(),
        "error": error,
        "status": status,
    }
}

fn anthropic_call<'a>(block: &Fields<'a>, result: Option<&Fields<'a>>) -> Json<'a> {
    let content = result.map(|result| result.get("content"));
    let has_failed = result.is_some_and(|result| result.get("is_error").is_true());
    object! {
        "id": block.string("id"),
        "server_label": block.string("server_name"),
        "name": block.string("name"),
        "arguments": block.get("input").as_text().unwrap_or("{}".into()),
        "output": content.filter(|_| !has_failed).map(content_text),
        "error": content.filter(|_| has_failed).map(|content| Failure::from_mcp(content).to_json()),
        "status": if has_failed { "failed" } else if result.is_some() { "completed" } else { "in_progress" },
    }
}
