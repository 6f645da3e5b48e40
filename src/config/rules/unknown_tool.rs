use indexmap::IndexSet;

use crate::config::model::arguments::Arguments;
use crate::config::model::{
    Change, Document, Entry, McpTool, NamedTool, Report, Rule, Suggestions, Via, child, quoted,
};

pub const RULE: Rule = Rule {
    code: "unknown-tool",
    why: "A name that the server does not list matches nothing, and no provider says so. Needs \
          `listings` or a lock.",
    via: Via::Listed,
    bad: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "allowed_tools": ["get_custmer"]}"#,
    good: r#"{"type": "mcp", "server_label": "crm",
        "server_url": "https://crm.example.com/mcp", "require_approval": "always",
        "allowed_tools": ["get_customer"]}"#,
};

pub fn check(document: &Document, report: &mut Report) {
    document.entries.iter().for_each(|entry| check_entry(entry, document, report));
    let Some(relay) = &document.relay else { return };
    let of_rules = relay.call_rules.iter().map(|rule| (Some(&rule.tool), rule.optional));
    let of_pins = relay.pinned_arguments.iter().map(|pin| (pin.tool.as_ref(), pin.optional));
    let named = of_rules.chain(of_pins);
    let named = named.map(|(name, optional)| name.filter(|_| optional != Some(true)));
    let (mut arguments, mut suggestions) = (Arguments::new(document), Suggestions::default());
    for ((at, label), name) in relay.located_rules().zip(named) {
        let path = child(&at, "tool");
        if let Some((name, tools)) = name.zip(arguments.tools(label))
            && !tools.contains_key(name.as_str())
            && !report.is_unreadable(&path)
        {
            // Elsewhere such a name allows nothing. Here it leaves the real tool without its rule.
            let message = unlisted(label, name) + " If it may be absent, set `optional: true`.";
            let finding = report.error(&RULE, &path, message);
            suggestions.for_value(finding, name, tools.keys().copied());
        }
    }
}

pub fn check_entry(entry: &Entry, document: &Document, report: &mut Report) {
    if let Some(listing) = document.listing(entry.label()) {
        report_unlisted(entry, entry.named_tools(), listing, report);
    }
}

pub fn report_unlisted(
    entry: &Entry,
    named: Vec<NamedTool>,
    listing: &[McpTool],
    report: &mut Report,
) {
    let names: IndexSet<_> = listing.iter().map(|tool| tool.name.as_str()).collect();
    let mut suggestions = Suggestions::default();
    for tool in named.iter().filter(|tool| !names.contains(tool.name) && !tool.name.contains('*')) {
        let finding = report.warning(&RULE, &tool.path(), unlisted(entry.label(), tool.name));
        match suggestions.closest(tool.name, names.iter().copied()) {
            Some(meant) if entry.toolset.is_some() => {
                finding.suggest(meant, Change::RenameKey(meant.into()))
            }
            Some(meant) => finding.suggest(meant, Change::Replace(meant.into())),
            None => {}
        }
    }
}

fn unlisted(label: &str, name: &str) -> String {
    format!("{} has no tool named {}.", quoted(label), quoted(name))
}
