//! The loop itself: the model's turn, then its calls, until it answers or someone must be asked.

mod dispatch;
mod rounds;
mod settings;
mod sse;
mod turn_buffer;

pub use dispatch::RunState;
pub use rounds::{Run, RunStart};
pub use settings::{Settings, fields_for};
pub use sse::drive;
