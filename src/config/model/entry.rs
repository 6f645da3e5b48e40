//! A server as some config wrote it, with the way back to each field's place in that config.

use std::cell::OnceCell;
use std::rc::Rc;

use url::Url;

use super::address;
use super::agents::is_transport_field;
use super::diagnostic::child;
use super::limit::Limit;
use super::oauth::OAuth;
use super::report::Report;
use super::server::{AllowedTools, Approval, Place, Server};
use super::toolset::Toolset;

#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// `authorization` holds what the config wrote there, with or without a scheme.
    pub server: Server,
    pub path: String,
    pub layout: Layout,
    /// Fields that this entry has under other keys than its layout's, with their paths inside it.
    pub spellings: Vec<(&'static str, &'static str)>,
    /// Tools that are switched off, by name or by a pattern with `*`.
    pub denied: Vec<String>,
    /// Whether the config says that the server speaks only the legacy HTTP+SSE transport.
    pub legacy_sse: bool,
    pub toolset: Option<Toolset>,
    /// A desktop client's `oauth`, or what keeps the relay from using it.
    pub desktop_oauth: Option<Result<OAuth, String>>,
    pub parsed_url: ParsedUrl,
}

/// Half a dozen rules ask for the URL. Its text is kept too, since a conversion may change it.
#[derive(Clone, Default)]
pub struct ParsedUrl(OnceCell<(String, Option<Rc<Url>>)>);

impl std::fmt::Debug for ParsedUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Layout {
    /// The fields of a [`Server`], side by side.
    #[default]
    Flat,
    Agents,
    /// An Agents transport given on its own.
    Transport,
    /// With the path of whatever filters the tools.
    Anthropic(String),
    Desktop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolList {
    Allowed,
    Denied,
    Always,
    Never,
}

/// A tool that a config names.
pub struct NamedTool<'a> {
    pub list: ToolList,
    pub name: &'a str,
    /// Its path is made only for a finding, since each would repeat a long key.
    entry: &'a Entry,
    /// The field that has its list, and the way from there to the list.
    place: (&'static str, &'static str),
    index: usize,
}

impl NamedTool<'_> {
    pub fn path(&self) -> String {
        let list = self.entry.at(self.place.0) + self.place.1;
        if list.ends_with("/configs") { child(&list, self.name) } else { child(&list, self.index) }
    }
}

impl Entry {
    pub fn new(server: Server, path: &str, layout: Layout) -> Self {
        Self { server, path: path.to_owned(), layout, ..Self::default() }
    }

    pub fn label(&self) -> &str {
        &self.server.server_label
    }

    /// Refuses the input if the label is past its limit.
    pub fn has_short_label(&self, report: &mut Report) -> bool {
        report.fits(Limit::NameBytes, self.label().len(), &self.at("server_label"))
    }

    /// The path of a [`Server`] field in the input.
    pub fn at(&self, field: &str) -> String {
        let spelt = self.spellings.iter().find(|(name, _)| *name == field);
        let key = match (&self.layout, field) {
            _ if let Some((_, key)) = spelt => *key,
            (Layout::Agents, _) if is_transport_field(field) => &format!("transport/{field}"),
            (Layout::Anthropic(filter), "allowed_tools" | "defer_loading" | "require_approval") => {
                return filter.clone();
            }
            (Layout::Anthropic(_), "server_label") => "name",
            (Layout::Anthropic(_), "authorization") => "authorization_token",
            (Layout::Anthropic(_), "server_url") => "url",
            _ => field,
        };
        [&self.path, "/", key].concat()
    }

    pub fn at_place(&self, (field, key): Place<'_>) -> String {
        key.map_or_else(|| self.at(field), |key| child(&self.at(field), key))
    }

    /// The URL, if it is written out and valid.
    pub fn url(&self) -> Option<Rc<Url>> {
        let text = self.server.server_url.as_ref()?.literal()?;
        let parse = || address::parse(text).ok().map(Rc::new);
        let (first, url) = self.parsed_url.0.get_or_init(|| (text.to_owned(), parse()));
        if first == text { url.clone() } else { parse() }
    }

    pub fn named_tools<'a>(&'a self) -> Vec<NamedTool<'a>> {
        let mut named = Vec::new();
        let mut add = |list, names: Option<&'a Vec<String>>, place| {
            for (index, name) in names.map_or(&[][..], Vec::as_slice).iter().enumerate() {
                named.push(NamedTool { list, name, entry: self, place, index });
            }
        };
        match &self.server.allowed_tools {
            Some(AllowedTools::Names(names)) => {
                add(ToolList::Allowed, Some(names), ("allowed_tools", ""))
            }
            Some(AllowedTools::Filter(filter)) => {
                add(ToolList::Allowed, filter.tool_names.as_ref(), ("allowed_tools", "/tool_names"))
            }
            None => {}
        }
        if let Some(Approval::PerTool(per_tool)) = &self.server.require_approval {
            for (list, inside, filter) in [
                (ToolList::Always, "/always/tool_names", &per_tool.always),
                (ToolList::Never, "/never/tool_names", &per_tool.never),
            ] {
                let names = filter.as_ref().and_then(|filter| filter.tool_names.as_ref());
                add(list, names, ("require_approval", inside));
            }
        }
        add(ToolList::Denied, Some(&self.denied), ("allowed_tools", ""));
        named
    }
}
