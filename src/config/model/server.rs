//! The one model of an MCP server. Its doc comments are the help text in editors.

use std::rc::Rc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::compact;
use super::oauth::OAuth;
use super::secret::{Env, Secret};

/// An MCP server, in the field names of the Responses API.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Server {
    /// The server's name in tool calls and approvals: a letter, then letters, digits, `_` or `-`.
    pub server_label: String,
    /// Tells the model what the server is for.
    pub server_description: Option<String>,
    /// The full URL of the MCP endpoint, such as `https://mcp.example.com/mcp`.
    pub server_url: Option<Secret>,
    /// A service that the provider hosts, such as `connector_gmail`, in place of a URL.
    pub connector_id: Option<String>,
    /// An OpenAI tunnel to a private server, in place of a URL.
    pub tunnel_id: Option<String>,
    /// The bare access token, with no `Bearer ` before it.
    pub authorization: Option<Secret>,
    /// Gets the token by OAuth, in place of `authorization`. Only the relay can.
    pub oauth: Option<OAuth>,
    /// HTTP headers for the server, sent as written.
    pub headers: Option<IndexMap<String, Secret>>,
    /// The tools that the model may see. Omitted means all of them.
    pub allowed_tools: Option<AllowedTools>,
    /// Which calls wait for a person's approval.
    pub require_approval: Option<Approval>,
    /// What the relay's `/mcp` serves beside tools, where it guards this server.
    pub expose: Option<Vec<Feature>>,
    /// Loads the tool definitions only when tool search asks for them.
    pub defer_loading: Option<bool>,
    /// Whether the model calls the tools itself, from code that it writes, or both.
    #[schemars(length(min = 1))]
    pub allowed_callers: Option<Vec<Caller>>,
    /// Whether the turn fails when the server cannot be reached.
    pub required: Option<bool>,
    /// Who connects: the provider (`service`, the default) or the session's `environment`.
    pub connection_origin: Option<Origin>,
    /// Picks one vault credential when several match the URL.
    pub credential_id: Option<String>,
    /// Data passed along with each MCP request.
    #[serde(deserialize_with = "compact::shared_fields")]
    pub request_metadata: Option<Rc<Map<String, Value>>>,
    /// The program that starts a stdio server in the session's environment.
    pub command: Option<String>,
    /// The arguments of `command`.
    pub args: Option<Vec<String>>,
    /// The absolute path of an existing directory to start `command` in.
    pub cwd: Option<String>,
    /// Environment variables to set for `command`.
    pub env: Option<IndexMap<String, Secret>>,
    /// Names of the variables that `command` inherits from the session's environment.
    pub env_vars: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum AllowedTools {
    Names(Vec<String>),
    Filter(ToolFilter),
}

/// Selects tools by name, or by what the server says of them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolFilter {
    /// Tools by their exact names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_names: Option<Vec<String>>,
    /// Tools that the server marks with `readOnlyHint`. This trusts the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Approval {
    Every(ApprovalMode),
    PerTool(ApprovalLists),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalMode {
    Always,
    Never,
}

/// A tool that matches both lists, or neither, asks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalLists {
    /// Tools that ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub always: Option<ToolFilter>,
    /// Tools that run without asking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never: Option<ToolFilter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Caller {
    Direct,
    Programmatic,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ConnectionOrigin")]
pub enum Origin {
    Service,
    Environment,
}

/// What a server offers beside its tools, by the name of its capability.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Feature {
    Resources,
    Prompts,
}

impl Approval {
    pub const ALWAYS: Self = Self::Every(ApprovalMode::Always);
    pub const NEVER: Self = Self::Every(ApprovalMode::Never);
}

/// Where in a server a [`Secret`] stands: a field, and a key if the field is a map.
pub type Place<'a> = (&'static str, Option<&'a str>);

impl Server {
    /// The fields that are set, as JSON.
    pub fn fields(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else { return Map::new() };
        fields.retain(|_, value| !value.is_null());
        fields
    }

    /// The keys of [`Self::fields`], without the work of writing their values.
    pub fn given_fields(&self) -> Vec<&'static str> {
        macro_rules! given {
            ($($field:ident)*) => {{
                // With no `..`, a new field cannot be forgotten here.
                let Self { server_label: _, $($field),* } = self;
                [("server_label", true), $((stringify!($field), $field.is_some())),*]
            }};
        }
        let all = given!(
            server_description server_url connector_id tunnel_id authorization oauth headers
            allowed_tools require_approval expose defer_loading allowed_callers required
            connection_origin credential_id request_metadata command args cwd env env_vars
        );
        all.iter().filter(|(_, is_given)| *is_given).map(|(field, _)| *field).collect()
    }

    pub fn is_stdio(&self) -> bool {
        self.command.is_some()
    }

    pub fn runs_in_environment(&self) -> bool {
        self.is_stdio() || self.connection_origin == Some(Origin::Environment)
    }

    pub fn headers(&self) -> impl Iterator<Item = (&String, &Secret)> {
        self.headers.iter().flatten()
    }

    /// The `Authorization` header, under the name that the config gives it.
    pub fn authorization_header(&self) -> Option<(&String, &Secret)> {
        self.headers().find(|(name, _)| name.eq_ignore_ascii_case("authorization"))
    }

    /// Whether its `Authorization` comes from anything but `oauth`.
    pub fn has_token(&self) -> bool {
        self.authorization.is_some()
            || self.authorization_header().is_some()
            || self.credential_id.is_some()
    }

    pub fn remove_header(&mut self, name: &str) {
        if let Some(headers) = &mut self.headers {
            headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
        }
        self.headers.take_if(|headers| headers.is_empty());
    }

    pub fn secrets(&self) -> impl Iterator<Item = (Place<'_>, &Secret)> {
        let single = [("server_url", &self.server_url), ("authorization", &self.authorization)];
        let single =
            single.into_iter().filter_map(|(field, value)| Some(((field, None), value.as_ref()?)));
        let maps = [("headers", &self.headers), ("env", &self.env)].into_iter();
        single.chain(maps.flat_map(|(field, map)| {
            map.iter().flatten().map(move |(key, value)| ((field, Some(key.as_str())), value))
        }))
    }

    pub fn for_each_secret(&mut self, mut visit: impl FnMut(Place<'_>, &mut Secret)) {
        for (field, value) in
            [("server_url", &mut self.server_url), ("authorization", &mut self.authorization)]
        {
            value.iter_mut().for_each(|value| visit((field, None), value));
        }
        for (field, map) in [("headers", &mut self.headers), ("env", &mut self.env)] {
            map.iter_mut().flatten().for_each(|(key, value)| visit((field, Some(key)), value));
        }
    }

    /// Replaces each `{env}` reference by its value, and reports those that have none.
    pub fn resolve(&mut self, env: &dyn Env, mut missing: impl FnMut(Place<'_>, &str)) {
        self.for_each_secret(|place, secret| match secret.resolve(env) {
            Ok(value) => *secret = Secret::Literal(value),
            Err(variable) => missing(place, variable),
        });
    }
}
