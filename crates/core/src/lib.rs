//! Every decision that pi-rollover makes. The crate knows Pi's session format, but neither Node nor Pi's API:
//! the host calls [`Engine::call`], and lends its session through [`Host`].

mod budget;
mod continuation;
mod engine;
mod history;
mod json;
mod notes;
mod opening;
mod prompts;
mod session;
mod settings;
mod team;
mod text;
mod tokens;
mod tools;

pub use engine::Engine;
pub use session::Host;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
