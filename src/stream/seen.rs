//! The ids of the latest events, by which one that arrives twice is dropped.

use crate::json::grammar::word_at;

/// At least as many as the official SDK remembers.
const REMEMBERED: usize = 1024;
const SLOTS: usize = 4 * REMEMBERED;

#[derive(Default)]
pub struct Seen {
    latest: Table,
    earlier: Table,
}

/// Open addressing over one buffer, since nearly every event adds an id. Its size bounds the worst case.
#[derive(Default)]
struct Table {
    ids: Vec<u8>,
    /// Where in `ids` each one starts and ends. An empty slot ends at 0.
    slots: Vec<(usize, usize)>,
    count: usize,
}

impl Seen {
    /// Notes the id, and says whether this is its first time. An empty one always is.
    pub fn is_new(&mut self, id: &[u8]) -> bool {
        if self.latest.count == REMEMBERED {
            self.earlier = std::mem::take(&mut self.latest);
        }
        let (table, hash) = (&mut self.latest, hash(id));
        let (Some(slot), Some(_)) = (table.vacancy(id, hash), self.earlier.vacancy(id, hash))
        else {
            return false;
        };
        if !id.is_empty() {
            if table.slots.is_empty() {
                table.slots = vec![(0, 0); SLOTS];
            }
            table.slots[slot] = (table.ids.len(), table.ids.len() + id.len());
            table.ids.extend_from_slice(id);
            table.count += 1;
        }
        true
    }
}

impl Table {
    /// None if it holds the id.
    fn vacancy(&self, id: &[u8], mut slot: usize) -> Option<usize> {
        while let Some(&(start, end @ 1..)) = self.slots.get(slot % SLOTS) {
            if self.ids.get(start..end) == Some(id) {
                return None;
            }
            slot += 1;
        }
        Some(slot % SLOTS)
    }
}

fn hash(id: &[u8]) -> usize {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let (mut hash, mut at) = (0, 0);
    while at < id.len() {
        let (word, length) = word_at(id, at).map_or((id[at].into(), 1), |word| (word, 8));
        (hash, at) = (mix(hash, word), at + length);
    }
    (hash >> 48) as usize
}
