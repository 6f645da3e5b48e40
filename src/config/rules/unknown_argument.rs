use std::collections::HashMap;

use indexmap::IndexMap;

use crate::config::model::arguments::{Arguments, Found};
use crate::config::model::call_rule::{CallRule, PinnedArgument, steps_of};
use crate::config::model::{Change, Document, Report, Rule, Step, Suggestions, Via, child, quoted};
use crate::json::loose_name;

pub const RULE: Rule = Rule {
    code: "unknown-argument",
    why: "A condition on an argument that the tool lacks is always in doubt. A pin that no tool \
          declares refuses every call. Needs `listings` or a lock.",
    via: Via::Listed,
    bad: r#"{"clients": [{"name": "web", "routes": ["mcp"]}],
        "servers": [{"server_label": "crm", "server_url": "https://crm.example.com/mcp",
        "allowed_tools": ["get_customer"]}],
        "call_rules": [{"server_label": "crm", "tool": "get_customer",
        "when": {"limt": {"lt": 50}}, "access": "runs"}]}"#,
    good: r#"{"clients": [{"name": "web", "routes": ["mcp"]}],
        "servers": [{"server_label": "crm", "server_url": "https://crm.example.com/mcp",
        "allowed_tools": ["get_customer"]}],
        "call_rules": [{"server_label": "crm", "tool": "get_customer",
        "when": {"limit": {"lt": 50}}, "access": "runs"}]}"#,
};

/// Each argument of a server's tools, and the tools that declare it.
type Declared<'a> = IndexMap<String, Vec<&'a str>>;

pub fn check(document: &Document, report: &mut Report) {
    let Some(relay) = &document.relay else { return };
    let mut arguments = Arguments::new(document);
    check_rules(&relay.call_rules, &mut arguments, report);
    check_pins(&relay.pinned_arguments, &mut arguments, report);
}

fn check_rules<'a>(rules: &'a [CallRule], arguments: &mut Arguments<'a>, report: &mut Report) {
    let mut suggestions = Suggestions::default();
    for (index, rule) in rules.iter().enumerate() {
        let tools = arguments.tools(&rule.server_label);
        let Some(schema) = tools.and_then(|tools| tools.get(&*rule.tool).copied()) else {
            continue;
        };
        for key in rule.when.keys() {
            let steps = steps_of(key);
            let Found::Missing(place, known) = arguments.find(schema, &steps) else { continue };
            let problem = format!("{} has no argument {}.", quoted(&rule.tool), quoted(key));
            let path = child(&format!("/call_rules/{index}/when"), key);
            let finding = report.warning(&RULE, &path, problem).on_key();
            let meant = match suggestions.closest(&steps[place], known.keys().map(String::as_str)) {
                Some(meant) if !key.starts_with('/') => meant.into(),
                Some(meant) => {
                    pointer([&steps[..place], &[meant.into()], &steps[place + 1..]].concat())
                }
                None if key.split_once('.').is_some_and(|(first, _)| known.contains_key(first)) => {
                    pointer(key.split('.'))
                }
                None => continue,
            };
            finding.suggest(&meant, Change::RenameKey(meant.clone()));
        }
    }
}

fn check_pins<'a>(pins: &'a [PinnedArgument], arguments: &mut Arguments<'a>, report: &mut Report) {
    let (mut by_server, mut suggestions) = (HashMap::new(), Suggestions::default());
    for (index, pin) in pins.iter().enumerate() {
        let label = pin.server_label.as_str();
        let path = format!("/pinned_arguments/{index}/argument");
        // `unknown-tool` reports that one.
        let listed = arguments.tools(label);
        if pin.tool.as_deref().zip(listed).is_some_and(|(tool, all)| !all.contains_key(tool)) {
            continue;
        }
        let declared = by_server.entry(label).or_insert_with(|| declared(arguments, label));
        let Some(declared) = declared.as_ref().filter(|_| !report.is_unreadable(&path)) else {
            continue;
        };
        let name = loose_name(&pin.argument);
        let is_for = |tool: &&str| pin.tool.as_deref().is_none_or(|own| own == *tool);
        let is_declared = declared
            .iter()
            .any(|(other, tools)| tools.iter().any(is_for) && loose_name(other) == name);
        if !is_declared && (pin.tool.is_some() || pin.optional != Some(true)) {
            let holder = pin.tool.as_deref().map_or_else(
                || format!("No tool of {} has an", quoted(label)),
                |tool| format!("{} has no", quoted(tool)),
            );
            let problem = format!("{holder} argument {}.", quoted(&pin.argument));
            let finding = report.warning(&RULE, &path, problem);
            suggestions.for_value(finding, &pin.argument, declared.keys().map(String::as_str));
        }
    }
}

fn declared<'a>(arguments: &mut Arguments<'a>, label: &'a str) -> Option<Declared<'a>> {
    let mut declared = Declared::new();
    for (tool, schema) in &*arguments.tools(label)? {
        for name in arguments.fields(*schema, *schema).keys() {
            declared.entry(name.clone()).or_default().push(tool);
        }
    }
    Some(declared)
}

fn pointer(steps: impl IntoIterator<Item = impl Step>) -> String {
    steps.into_iter().fold(String::new(), |pointer, step| child(&pointer, step))
}
