//! Builds the value and the spans of a text, within the limits.

use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::explain::Unparsable;
use super::offsets::Span;
use super::spans::{Node, Spans};
use super::syntax::{Event, Syntax, walk};
use crate::config::model::{Limit, Report, Severity, child, compact};
use crate::config::read::rules::duplicate_key;

pub fn parse(text: &str, report: &mut Report) -> Result<(Value, Spans), Unparsable> {
    if text.len() > Limit::Bytes.most() {
        return Err(Unparsable::past(Limit::Bytes, 0..0));
    }
    let mut builder =
        Builder { report, nodes: Vec::new(), open: Vec::new(), key: None, root: Value::Null };
    walk(text, Syntax::Strict, &mut |event, span| builder.take(event, span))?;
    Ok((builder.root, Spans(builder.nodes)))
}

/// An object or a list that is not closed yet.
struct Open {
    node: usize,
    is_object: bool,
    /// An object's keys. The last is that of the value being read.
    keys: Vec<String>,
    values: Vec<Value>,
}

struct Builder<'r> {
    report: &'r mut Report,
    nodes: Vec<Node>,
    open: Vec<Open>,
    /// The span of the key whose value comes next.
    key: Option<Span>,
    root: Value,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, span: Span) -> Result<(), Unparsable> {
        let value = match event {
            Event::Comment(_) => return Ok(()),
            Event::Key(key) if key.len() > Limit::NameBytes.most() => {
                return Err(Unparsable::past(Limit::NameBytes, span));
            }
            Event::Key(key) => {
                self.key = Some(span);
                if let Some(object) = self.open.last_mut() {
                    object.keys.push(key.into_owned());
                }
                return Ok(());
            }
            Event::OpenObject | Event::OpenList => {
                let (node, is_object) = (self.nodes.len(), matches!(event, Event::OpenObject));
                self.open.push(Open { node, is_object, keys: Vec::new(), values: Vec::new() });
                return self.add_node(span);
            }
            Event::Close => {
                let closed = self.close(span.end);
                self.put(closed);
                return Ok(());
            }
            Event::Text(text) => text.into(),
            Event::Number(text) => Value::Number(text.parse().map_err(|_| {
                Unparsable::invalid("This number is not valid JSON.", span.clone())
            })?),
            Event::Boolean(flag) => flag.into(),
            Event::Null => Value::Null,
        };
        self.put(value);
        self.add_node(span)
    }

    fn add_node(&mut self, value: Span) -> Result<(), Unparsable> {
        if self.nodes.len() == Limit::Values.most() {
            return Err(Unparsable::past(Limit::Values, value));
        }
        self.nodes.push(Node { key: self.key.take(), value, next: self.nodes.len() + 1 });
        Ok(())
    }

    fn put(&mut self, value: Value) {
        match self.open.last_mut() {
            Some(parent) => parent.values.push(value),
            None => self.root = value,
        }
    }

    fn close(&mut self, end: usize) -> Value {
        let Some(Open { node, is_object, keys, values }) = self.open.pop() else {
            return Value::Null;
        };
        let next = self.nodes.len();
        if let Some(node) = self.nodes.get_mut(node) {
            (node.value.end, node.next) = (end, next);
        }
        if !is_object {
            return compact::list(values);
        }
        let mut fields = Map::with_capacity(keys.len());
        for (key, value) in keys.into_iter().zip(values) {
            match fields.entry(key) {
                Entry::Vacant(field) => _ = field.insert(value),
                Entry::Occupied(mut field) => {
                    self.report_duplicate(field.key());
                    field.insert(value);
                }
            }
        }
        fields.into()
    }

    fn report_duplicate(&mut self, key: &str) {
        self.report.mark_duplicate_key();
        // Under many long keys, each path would repeat them all. It stops at a parent instead.
        const LONGEST_PATH: usize = 4096;
        let parents = self.open.iter().map(|parent| match parent.keys.last() {
            Some(key) => child("", key),
            None => child("", parent.values.len()),
        });
        let mut steps = parents.chain([child("", key)]);
        let mut path = String::new();
        while self.report.has_room(Severity::Error)
            && path.len() < LONGEST_PATH
            && let Some(step) = steps.next()
        {
            path.push_str(&step);
        }
        duplicate_key::report(&path, self.report);
    }
}
