//! One budget of bytes for all the bodies that an isolate holds. Each client, and each of its
//! users, must leave a part of it for the others.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures_util::StreamExt;

use super::owner::Owner;
use crate::config::relay::RelayConfig;
use crate::http::{Body, into_text};
use crate::relay::wire::error::{ApiError, Code};

pub struct Buffers {
    total: usize,
    has_several_clients: bool,
    /// By party. The empty name stands for all of them together.
    held: RefCell<HashMap<String, usize>>,
}

/// The budget as one owner draws on it.
#[derive(Clone)]
pub struct Share {
    buffers: Rc<Buffers>,
    /// Everyone, and then each narrower party that the owner is part of.
    parties: Rc<[String]>,
}

/// Bytes taken from the budget, which return when this is dropped.
pub struct MemoryReservation {
    share: Share,
    bytes: usize,
}

/// A body in memory, and its part of the isolate's budget.
pub struct Buffered {
    pub text: String,
    pub memory: MemoryReservation,
}

pub enum BufferError {
    TooLarge,
    Broken(String),
    Refused(ApiError),
}

impl Buffers {
    pub fn new(config: &RelayConfig) -> Self {
        Self {
            total: config.limits.max_buffered_bytes as usize,
            has_several_clients: config.clients.len() > 1,
            held: RefCell::default(),
        }
    }

    pub fn share(self: &Rc<Self>, owner: &Owner) -> Share {
        let client = Owner { client: owner.client.clone(), user: None };
        let client = self.has_several_clients.then(|| client.key());
        let parties = [Some(String::new()), client, owner.has_user().then(|| owner.key())];
        Share { buffers: self.clone(), parties: parties.into_iter().flatten().collect() }
    }
}

impl Share {
    pub fn reserve(&self) -> MemoryReservation {
        MemoryReservation { share: self.clone(), bytes: 0 }
    }

    /// Only the bytes that have arrived count, or an upload that stalls would hold room for nothing.
    pub async fn read(
        &self,
        mut body: Body,
        declared: usize,
        max_bytes: usize,
    ) -> Result<Buffered, BufferError> {
        if declared > max_bytes {
            return Err(BufferError::TooLarge);
        }
        let (mut memory, mut bytes) = (self.reserve(), Vec::new());
        while let Some(chunk) = body.next().await {
            let chunk = chunk.map_err(BufferError::Broken)?;
            let size = bytes.len() + chunk.len();
            if size > max_bytes {
                return Err(BufferError::TooLarge);
            }
            memory.grow_to(size).map_err(BufferError::Refused)?;
            // The last doubling would overshoot, and wasm memory never shrinks.
            if (size..2 * size).contains(&declared) {
                bytes.reserve_exact(declared - bytes.len());
            }
            bytes.extend(chunk);
        }
        Ok(Buffered { text: into_text(bytes), memory })
    }

    /// A party may take three quarters of the room that the others leave, or all of it for one body.
    fn has_room(&self, own: usize, more: usize) -> bool {
        let held = self.buffers.held.borrow();
        let mut held = self.parties.iter().map(|party| held.get(party).copied().unwrap_or(0));
        let free = self.buffers.total - held.next().unwrap_or(0);
        let room = held.fold(free, |room, held| match held == own {
            true => room,
            false => room.saturating_sub((room + held) / 4),
        });
        more <= room
    }

    fn count(&self, change: impl Fn(usize) -> usize) {
        let mut held = self.buffers.held.borrow_mut();
        for party in &*self.parties {
            let bytes = change(held.remove(party).unwrap_or(0));
            held.extend((bytes > 0).then(|| (party.clone(), bytes)));
        }
    }
}

impl MemoryReservation {
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), ApiError> {
        let (total, more) = (self.share.buffers.total, bytes.saturating_sub(self.bytes));
        if bytes > total {
            let message = format!("The body is larger than `max_buffered_bytes` ({total}).");
            return Err(ApiError::new(413, Code::BodyTooLarge, message));
        }
        if !self.share.has_room(self.bytes, more) {
            let message = "The relay holds too many large bodies. Try again shortly.";
            return Err(ApiError::new(503, Code::Overloaded, message).retry_after(1));
        }
        self.share.count(|held| held + more);
        self.bytes += more;
        Ok(())
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.share.count(|held| held - self.bytes);
    }
}
