//! The lock: every tool's definition as it was when someone last reviewed it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::definition::Definition;
use super::tool::{Listings, McpTool};

const VERSION: u32 = 1;

/// Reviewed tool definitions, as `lock` and `mcpwire lock` write them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Lock {
    /// The version of this format.
    #[schemars(range(min = 1, max = VERSION))]
    pub version: u32,
    /// Definitions by server label, then by tool name.
    #[schemars(with = "BTreeMap<String, BTreeMap<String, Map<String, Value>>>")]
    pub servers: BTreeMap<String, BTreeMap<String, Definition>>,
}

/// How a listed tool departs from the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Drift {
    New,
    Changed,
}

impl Lock {
    pub fn new(listings: &Listings) -> Self {
        let servers = listings.iter().map(|(label, tools)| {
            (
                label.clone(),
                tools.iter().map(|tool| (tool.name.clone(), Definition::of(tool))).collect(),
            )
        });
        Self { version: VERSION, servers: servers.collect() }
    }

    pub fn is_readable(&self) -> bool {
        self.version == VERSION
    }

    pub fn definition(&self, label: &str, name: &str) -> Option<Map<String, Value>> {
        self.servers.get(label)?.get(name).map(Definition::fields)
    }

    pub fn drift(&self, label: &str, tool: &McpTool) -> Option<Drift> {
        self.departure(label, &tool.name, &Definition::of(tool))
    }

    pub fn departure(&self, label: &str, name: &str, listed: &Definition) -> Option<Drift> {
        match self.servers.get(label).and_then(|tools| tools.get(name)) {
            None => Some(Drift::New),
            Some(locked) if locked == listed => None,
            Some(_) => Some(Drift::Changed),
        }
    }

    /// A server's tools as they were locked.
    pub fn tools(&self, label: &str) -> Option<Vec<McpTool>> {
        let tools = self.servers.get(label)?.iter().filter_map(|(name, definition)| {
            let mut fields = definition.fields();
            fields.insert("name".into(), name.as_str().into());
            // By value, since a copy of the largest schema would not fit in a Worker's memory.
            serde_json::from_value(fields.into()).ok()
        });
        Some(tools.collect())
    }
}
