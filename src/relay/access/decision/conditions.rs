//! Tests the conditions of all of a tool's rules, in one pass over a call's arguments.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;

use crate::config::call_rule::{EACH, steps_of};
use crate::config::condition::{Condition, Scalar, Truth};
use crate::json::{Raw, Unreadable, loose_name};

/// The conditions on one value, and on the values inside it.
#[derive(Default)]
struct Node<'c> {
    /// The index of the first rule that reads it.
    rule: usize,
    /// Each with its place among the answers.
    conditions: Vec<(usize, &'c Condition)>,
    members: IndexMap<String, Node<'c>>,
    each: Option<Box<Node<'c>>>,
}

/// Takes each condition with its rule's index and its key, and gives their truths in that order:
/// none for one on the elements of an empty list. `declared` are the tool's own argument names.
/// The error is a key in another spelling than a rule's, with the index of that rule.
pub fn test_all<'c>(
    conditions: impl Iterator<Item = (usize, &'c str, &'c Condition)>,
    arguments: Raw,
    declared: &HashSet<Cow<str>>,
) -> Result<Vec<Option<Truth>>, (Unreadable, usize)> {
    let (mut root, mut truths) = (Node::default(), Vec::new());
    for (rule, key, condition) in conditions {
        let node = steps_of(key).into_iter().fold(&mut root, |parent, step| {
            let new = || Node { rule, ..Node::default() };
            match &*step {
                EACH => parent.each.get_or_insert_with(|| new().into()),
                _ => parent.members.entry(step).or_insert_with(new),
            }
        });
        node.conditions.push((truths.len(), condition));
        truths.push(None);
    }
    // A tool that declares both `filter` and `$filter` tells them apart.
    root.test_members(arguments, declared, &mut truths).map(|()| truths)
}

impl Node<'_> {
    /// A missing value is null, for which every condition is in doubt.
    fn test(&self, value: Raw, truths: &mut [Option<Truth>]) -> Result<(), (Unreadable, usize)> {
        if !self.conditions.is_empty() {
            let scalar = Scalar::read(value);
            for (place, condition) in &self.conditions {
                let truth = condition.test(scalar.as_ref());
                let agrees = truths[*place].is_none_or(|earlier| earlier == truth);
                truths[*place] = Some(if agrees { truth } else { Truth::InDoubt });
            }
        }
        match &self.each {
            Some(each) if value.is_list() => {
                value.items().try_for_each(|item| each.test(item, truths))?
            }
            Some(each) => each.test(Raw::NULL, truths)?,
            None => {}
        }
        if self.members.is_empty() {
            Ok(())
        } else {
            self.test_members(value, &HashSet::new(), truths)
        }
    }

    fn test_members(
        &self,
        value: Raw,
        declared: &HashSet<Cow<str>>,
        truths: &mut [Option<Truth>],
    ) -> Result<(), (Unreadable, usize)> {
        let by_loose_name: IndexMap<_, _> =
            self.members.iter().rev().map(|(name, node)| (loose_name(name), node.rule)).collect();
        let items = value.items().enumerate().map(|(index, item)| (index.to_string().into(), item));
        let are_declared = |name: &str| {
            let mut alike = self.members.keys().filter(|own| loose_name(own) == loose_name(name));
            declared.contains(name) && alike.all(|own| declared.contains(&**own))
        };
        let mut found = HashSet::new();
        for (name, member) in value.entries().chain(items) {
            if let Some((place, _, node)) = self.members.get_full(&*name) {
                found.insert(place);
                node.test(member, truths)?;
            // Go's parser matches keys in any letter case, and Protobuf's takes camel case too.
            } else if let Some(rule) = by_loose_name.get(&loose_name(&name))
                && !are_declared(&name)
            {
                return Err((Unreadable::AmbiguousKey(name.into()), *rule));
            }
        }
        let missing = self.members.values().enumerate().filter(|(place, _)| !found.contains(place));
        missing.map(|(_, node)| node).try_for_each(|node| node.test(Raw::NULL, truths))
    }
}
