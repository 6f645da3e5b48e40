//! Secrets in JSON, which is read as a stream since a tree would take too much memory.

use std::collections::HashSet;

use super::fields::Fields;
use super::keys::{Kind, marks_server};
use super::marks::Marks;
use super::text::hide_in_text;
use crate::config::read::{Event, Syntax, walk};

/// None unless the text is JSON or something near it.
pub fn find_in_json(text: &str) -> Option<Marks<'_>> {
    let servers = find_servers(text)?;
    let (mut fields, mut marks) = (Fields::default(), Marks::new(text));
    let walked = walk(text, Syntax::Lenient, &mut |event, span| {
        let written = text.get(span.clone()).unwrap_or_default();
        match event {
            Event::OpenObject if servers.contains(&span.start) => fields.open(Kind::Server),
            Event::OpenObject => fields.open(Kind::Object),
            Event::OpenList => fields.open(Kind::List),
            Event::Close => fields.close(),
            Event::Key(key) => fields.key(written, &key, &mut marks),
            Event::Text(value) => fields.text(written, &value, &mut marks),
            Event::Number(_) => fields.number(written, &mut marks),
            Event::Boolean(_) | Event::Null => fields.skip(),
            Event::Comment(comment) => hide_in_text(comment, &|_| false, &mut marks),
        }
        Ok(())
    });
    walked.ok().map(|()| marks)
}

/// Where each [`Kind::Server`] starts, which must be known before its first key is read.
fn find_servers(text: &str) -> Option<HashSet<usize>> {
    let (mut servers, mut open) = (HashSet::new(), Vec::new());
    let walked = walk(text, Syntax::Lenient, &mut |event, span| {
        match event {
            Event::OpenObject | Event::OpenList => open.push(span.start),
            Event::Close => _ = open.pop(),
            Event::Key(key) if marks_server(&key) => servers.extend(open.last()),
            _ => {}
        }
        Ok(())
    });
    walked.ok().map(|()| servers)
}
