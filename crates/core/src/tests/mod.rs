//! What the unit tests share: a session in memory that stands in for Pi's, and an engine that runs on one.

mod engine;
mod session;

pub use engine::TestEngine;
pub use session::TestSession;

/// The string that each of a list's rows has under `key`.
pub fn column<'a>(rows: &'a serde_json::Value, key: &str) -> Vec<&'a str> {
    rows.as_array().expect("a list").iter().map(|row| row[key].as_str().unwrap()).collect()
}
