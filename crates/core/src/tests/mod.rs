//! What the unit tests share: a session in memory that stands in for Pi's, and an engine that runs on one.

mod engine;
mod session;

pub use engine::TestEngine;
pub use session::TestSession;
