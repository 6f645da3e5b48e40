//! The tool loop's responses in the store: written, read back, followed, cancelled and deleted.

mod event_queue;
mod follow;
mod input_items;
mod read;
mod turns;
mod version_1;
mod writer;

pub use follow::follow;
pub use input_items::input_items;
pub use read::StoredResponse;
pub use turns::conversation;
pub use writer::{Delivery, LeaseHeartbeat, ResponseWriter, is_stop, is_stored, new_response_id};
