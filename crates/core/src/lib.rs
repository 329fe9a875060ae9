//! Every decision that pi-rollover makes. The crate knows Pi's session format, but neither Node nor Pi's API:
//! the host calls [`Engine::call`], and lends its session through [`Host`].
//!
//! The modules are listed in layers. Each imports only those above it, which `tests/layers.rs` checks.

mod tokens;

mod text;

mod json;

mod ids;

mod pi;

mod stored;

mod settings;

mod notes;

mod budget;

mod session;

mod alerts;

mod history;

mod team;

mod prompts;

mod excerpt;

mod opening;

mod model;

mod request;

mod tools;

mod continuation;

mod run;

mod views;

mod commands;

mod engine;

#[cfg(test)]
mod tests;

pub use engine::Engine;
pub use pi::{Host, HostRequest};

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
