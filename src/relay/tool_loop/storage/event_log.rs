//! A background response's events as rows. Stores charge by the row, so one grows until it is full.

use crate::relay::state::records::Events;
use crate::relay::state::store::Operation;

const ROW_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct EventLog {
    open_row: Option<Events>,
}

impl EventLog {
    /// The write that adds these events.
    pub fn append(&mut self, response_id: &str, new: Events) -> Operation {
        let mut row = match self.open_row.take() {
            Some(open) => Events { stream: open.stream + &new.stream, next: new.next, ..open },
            None => new,
        };
        row.is_open = row.stream.len() < ROW_BYTES;
        let write = Operation::put(&format!("{}/{response_id}", row.first), &row);
        self.open_row = row.is_open.then_some(row);
        write
    }
}
