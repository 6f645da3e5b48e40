//! The allow-list that every request passes. It covers ordinary chat and the client's own tools.

use serde_json::{Map, Value};

use crate::config::quoted;
use crate::config::relay::Upstream;
use crate::json::{Object, Raw};
use crate::relay::access::context::RequestContext;
use crate::relay::wire::error::{ApiError, Code};
use crate::relay::wire::item::{Item, ItemKind};
use crate::relay::wire::request::{ToolEntry, name_at, object_at, objects_at};

const PART_TYPES: &[&str] = &["input_text", "input_image", "output_text", "refusal"];
const TOOL_TYPES: &[&str] = &["function", "custom", "namespace", "mcp"];
/// The keys of an item that a decision rests on.
const ITEM_KEYS: &[&str] = &[
    "type",
    "role",
    "id",
    "content",
    "output",
    "tools",
    "approve",
    "approval_request_id",
    "server_label",
    "name",
    "arguments",
];

/// What a name in `upstream.allow` can stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Field,
    InputType,
    ContentType,
    ToolType,
    EventType,
    QueryParameter,
}

/// What the path that serves a request can do with it.
pub trait Scope {
    /// Whether it is harmless on this path, and so needs no grant.
    fn admits(&self, subject: Subject, name: &str) -> bool;
    /// Whether a grant would make it work.
    fn can_honour(&self, subject: Subject, name: &str) -> bool;
}

/// The scope of a request that a provider serves.
pub struct Forwarded;

impl Scope for Forwarded {
    fn admits(&self, _: Subject, _: &str) -> bool {
        false
    }

    fn can_honour(&self, _: Subject, _: &str) -> bool {
        true
    }
}

pub struct Admission<'c> {
    pub(super) context: &'c RequestContext,
    granted: &'c [String],
    scope: &'c dyn Scope,
}

/// SDKs write `null` and `background: false` for what was never set.
pub fn is_unset(key: &str, value: Raw) -> bool {
    value.is_null() || (key == "background" && value.is_false())
}

impl<'c> Admission<'c> {
    pub fn new(context: &'c RequestContext, upstream: &'c Upstream, scope: &'c dyn Scope) -> Self {
        Self { context, granted: &upstream.allow, scope }
    }

    pub fn allow(
        &self,
        usual: &[&str],
        subject: Subject,
        name: &str,
        param: &str,
    ) -> Result<(), ApiError> {
        if usual.contains(&name) || self.scope.admits(subject, name) {
            return Ok(());
        }
        let noun = match subject {
            Subject::Field => "field",
            Subject::InputType => "input type",
            Subject::ContentType => "content type",
            Subject::ToolType => "tool type",
            Subject::EventType => "event type",
            Subject::QueryParameter => "query parameter",
        };
        let what = format!("The {noun} {}", quoted(name));
        let is_granted = self.granted.iter().any(|granted| granted == name);
        match (self.scope.can_honour(subject, name), is_granted) {
            (true, true) => Ok(()),
            (false, true) => Err(ApiError::unsupported(param, &what)),
            (false, false) => {
                Err(ApiError { code: Code::NotAllowed, ..ApiError::unsupported(param, &what) })
            }
            (true, false) => {
                let message = format!(
                    "{what} is not allowed by this relay. Its `upstream.allow` can grant it."
                );
                Err(ApiError::new(400, Code::NotAllowed, message).at(param))
            }
        }
    }

    /// The query to forward. It is written anew, since some servers also split one at a semicolon.
    pub fn query(&self, query: &str, usual: &[&str]) -> Result<String, ApiError> {
        let mut checked = url::form_urlencoded::Serializer::new(String::new());
        for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
            self.allow(usual, Subject::QueryParameter, &key, &key)?;
            checked.append_pair(&key, &value);
        }
        Ok(checked.finish())
    }

    pub(super) fn fields(
        &self,
        fields: &Object,
        usual: &[&str],
        pins: &Map<String, Value>,
    ) -> Result<(), ApiError> {
        for (key, value) in fields.iter().filter(|(key, value)| !is_unset(key, *value)) {
            if !pins.contains_key(key) {
                self.allow(usual, Subject::Field, key, key)?;
            }
            // A lenient provider would read "false" or 0 as a flag that the relay did not.
            if ["stream", "store", "background"].contains(&key)
                && !value.is_true()
                && !value.is_false()
            {
                return Err(ApiError::invalid(key, format!("`{key}` must be true or false.")));
            }
        }
        Ok(())
    }

    /// The instructions and tools of a Responses request, or of a session's agent.
    pub(super) fn settings<'a>(
        &self,
        settings: &Object<'a>,
        pins: &Map<String, Value>,
        tools_param: &str,
    ) -> Result<Vec<ToolEntry<'a>>, ApiError> {
        // A list of items here would pass unchecked.
        if settings.has("instructions") && !settings.get("instructions").is_string() {
            return Err(ApiError::invalid("instructions", "`instructions` must be a string."));
        }
        let tools = self.list(settings.get("tools"), tools_param, &["type", "tools"])?.into_iter();
        let tools = tools.map(|fields| ToolEntry::read(fields, tools_param));
        let tools = tools.collect::<Result<Vec<_>, _>>()?;
        for tool in tools.iter().filter(|_| !pins.contains_key("tools")) {
            self.allow(TOOL_TYPES, Subject::ToolType, &tool.type_name, tools_param)?;
            self.nested_tools(&tool.fields, tools_param, 1)?;
        }
        self.tool_choice(settings.get("tool_choice"))?;
        Ok(tools)
    }

    /// The tools in a namespace, or in an item that adds some. No grant fills in a server there.
    fn nested_tools(&self, holder: &Object, param: &str, depth: usize) -> Result<(), ApiError> {
        const DEEPEST: usize = 2;
        for tool in self.list(holder.get("tools"), &format!("{param}.tools"), &["type", "tools"])? {
            let type_name = name_at(&tool, "type", param)?.unwrap_or_default();
            if type_name == "mcp" || depth > DEEPEST {
                let message =
                    format!("A tool of type {} belongs in `tools` itself.", quoted(&type_name));
                return Err(ApiError::invalid(param, message));
            }
            self.allow(TOOL_TYPES, Subject::ToolType, &type_name, param)?;
            self.nested_tools(&tool, param, depth + 1)?;
        }
        Ok(())
    }

    fn tool_choice(&self, choice: Raw) -> Result<(), ApiError> {
        const PARAM: &str = "tool_choice";
        if choice.is_null() || choice.is_string() {
            return Ok(());
        }
        let choice = object_at(choice, PARAM, &["type", "tools"])?;
        let listed = self.list(choice.get("tools"), "tool_choice.tools", &["type"])?;
        for chosen in listed.iter().chain([&choice]) {
            let type_name = name_at(chosen, "type", PARAM)?.unwrap_or_default();
            if type_name != "allowed_tools" {
                self.allow(TOOL_TYPES, Subject::ToolType, &type_name, PARAM)?;
            }
            // These only point at tools. One with a URL would be a server of the client's own.
            let is_stray = |key: &&str| !["type", "server_label", "name"].contains(key);
            if let Some(key) = chosen.iter().map(|(key, _)| key).find(is_stray)
                && type_name == "mcp"
            {
                let message = format!("`tool_choice` takes no {}.", quoted(key));
                return Err(ApiError::invalid(PARAM, message));
            }
        }
        Ok(())
    }

    /// The items of an `input`. Text has none.
    pub(super) fn items<'a>(
        &self,
        input: Raw<'a>,
        usual: &[&str],
        untyped: fn(&Object) -> ItemKind,
        param: &str,
    ) -> Result<Vec<Item<'a>>, ApiError> {
        let listed = if input.is_string() { Raw::NULL } else { input };
        let items = self.list(listed, param, ITEM_KEYS)?.into_iter().enumerate();
        let items = items.map(|(index, fields)| {
            let param = format!("{param}[{index}]");
            let type_name = name_at(&fields, "type", &param)?;
            let type_name = type_name.unwrap_or_else(|| untyped(&fields).name().into());
            self.allow(usual, Subject::InputType, &type_name, &param)?;
            let kind = ItemKind::named(&type_name);
            // A lenient provider might take tools from an item of any type.
            if kind != ItemKind::McpListTools {
                self.nested_tools(&fields, &param, 1)?;
            }
            if kind == ItemKind::Message {
                self.content(fields.get("content"), &format!("{param}.content"))?;
            } else if kind.is_tool_output() {
                self.content(fields.get("output"), &format!("{param}.output"))?;
            }
            Ok(Item { kind, fields })
        });
        items.collect()
    }

    /// A message's content, or a tool's output: text, or a list of parts.
    pub(super) fn content(&self, content: Raw, param: &str) -> Result<(), ApiError> {
        if content.is_string() {
            return Ok(());
        }
        for part in self.list(content, param, &["type", "file_id"])? {
            let type_name = name_at(&part, "type", param)?.unwrap_or_default();
            self.allow(PART_TYPES, Subject::ContentType, &type_name, param)?;
            // Files belong to the provider account, not to any one client.
            if part.has("file_id") {
                self.allow(&[], Subject::Field, "file_id", param)?;
            }
        }
        Ok(())
    }

    pub(super) fn list<'a>(
        &self,
        list: Raw<'a>,
        param: &str,
        policed: &[&str],
    ) -> Result<Vec<Object<'a>>, ApiError> {
        objects_at(list, param, policed, self.context.limits().max_items)
    }
}
