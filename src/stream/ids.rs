//! The reader's one hash table. Each further kind would add a kilobyte to every page that loads it.

use std::collections::HashMap;

/// Ids, each with a position. An empty id is no id, and is never kept.
#[derive(Default)]
pub struct Ids(HashMap<String, usize>);

impl Ids {
    pub fn set(&mut self, id: &str, position: usize) {
        if !id.is_empty() {
            self.0.insert(id.to_owned(), position);
        }
    }

    pub fn add(&mut self, id: &str) {
        self.set(id, 0);
    }

    pub fn get(&self, id: &str) -> Option<usize> {
        self.0.get(id).copied()
    }

    pub fn contains(&self, id: &str) -> bool {
        self.get(id).is_some()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
