//! The rows that a run has yet to write. One that is noted again before then is written once.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use crate::relay::state::store::{Key, Operation};

#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// It goes with the next write.
    Soon,
    /// The events that follow it are held back until it is stored.
    BeforeShown,
    /// The same, and it is stored even if the run has lost its lease or ended.
    EvenIfStopped,
}

#[derive(Default)]
pub struct Notes {
    waiting: Batch,
    /// The `count` of the last batch that was written.
    written: u64,
    written_ids: HashSet<String>,
    /// Every row that a write has been tried for.
    pub tried: IndexSet<Key>,
}

#[derive(Default)]
pub struct Batch {
    rows: IndexMap<Key, (Operation, Urgency)>,
    /// How many notes so far hold events back.
    count: u64,
}

impl Batch {
    pub fn writes(&self) -> Vec<Operation> {
        self.rows.values().map(|(write, _)| write.clone()).collect()
    }
}

impl Notes {
    pub fn add(&mut self, write: Operation, urgency: Urgency) {
        self.waiting.count += u64::from(urgency != Urgency::Soon);
        self.waiting.rows.extend(write.key().cloned().map(|key| (key, (write, urgency))));
    }

    /// The count of the notes that hold events back, unless all of them are stored.
    pub fn due(&self) -> Option<u64> {
        Some(self.waiting.count).filter(|count| !self.has_written(*count))
    }

    pub fn has_written(&self, count: u64) -> bool {
        self.written >= count
    }

    pub fn take(&mut self) -> Batch {
        self.tried.extend(self.waiting.rows.keys().cloned());
        Batch { rows: std::mem::take(&mut self.waiting.rows), count: self.waiting.count }
    }

    pub fn mark_written(&mut self, batch: &Batch) {
        self.written = self.written.max(batch.count);
        self.written_ids.extend(batch.rows.values().map(|(write, _)| write.id().to_owned()));
    }

    /// Takes back a batch that failed. What has been noted since is newer.
    pub fn restore(&mut self, Batch { mut rows, .. }: Batch) {
        rows.extend(std::mem::take(&mut self.waiting.rows));
        self.waiting.rows = rows;
    }

    /// Drops all notes but those that outlast the run. A call that was never stored was never sent.
    pub fn take_results(&mut self) -> Vec<Operation> {
        let rows = self.take().rows.into_values();
        let results = rows.filter(|(write, urgency)| {
            *urgency == Urgency::EvenIfStopped && self.written_ids.contains(write.id())
        });
        results.map(|(write, _)| write).collect()
    }
}
