//! Pi's own constants, settings and arithmetic, where ours must agree with them.

use serde::Deserialize;
use serde_json::Value;

/// Built-in tools that stay registered but inactive, unless there is an allowlist.
pub const OPTIONAL_TOOLS: [&str; 4] = ["grep", "find", "ls", "powershell"];

pub fn is_built_in_tool(name: &str) -> bool {
    ["read", "bash", "edit", "write"].contains(&name) || OPTIONAL_TOOLS.contains(&name)
}

/// Whether the tool changes the file that its argument `path` names.
pub fn is_writing_tool(name: &str) -> bool {
    ["edit", "write"].contains(&name)
}

/// Pi keeps at least this much of the window out of reach of the output.
pub const OUTPUT_SAFETY_TOKENS: usize = 4096;
/// It keeps this share of the input as well, where that leaves the output at least `AMPLE_OUTPUT_TOKENS`.
const OUTPUT_SAFETY_PERCENT: usize = 15;
const AMPLE_OUTPUT_TOKENS: usize = 32_768;

const DEFAULT_RESERVE_TOKENS: usize = 16_384;
const DEFAULT_KEEP_RECENT_TOKENS: usize = 20_000;

/// The most output that Pi asks for, with `input` tokens in the request.
pub fn output_room(window: usize, input: usize) -> usize {
    let most = window.saturating_sub(input + OUTPUT_SAFETY_TOKENS);
    let with_share_kept = window.saturating_sub(input + input * OUTPUT_SAFETY_PERCENT / 100);
    with_share_kept.max(AMPLE_OUTPUT_TOKENS).min(most)
}

/// Whether a request of `input` tokens comes within the margin that Pi would rather keep free.
pub fn leaves_no_output(window: usize, input: usize) -> bool {
    input + (input * OUTPUT_SAFETY_PERCENT / 100).max(OUTPUT_SAFETY_TOKENS) > window
}

const CHARACTERS_PER_TOKEN: f64 = 3.5;
const IMAGE_CHARACTERS: usize = 4800;

/// What a request holds after its last response. Pi adds an estimate of it to that response's count.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Uncounted {
    characters: usize,
    images: usize,
}

impl Uncounted {
    /// Pi's estimate.
    pub fn tokens(&self) -> usize {
        ((self.characters + self.images * IMAGE_CHARACTERS) as f64 / CHARACTERS_PER_TOKEN).ceil() as usize
    }
}

/// The key `compaction` of Pi's settings, for one model.
#[derive(Clone, Copy, Default)]
pub struct CompactionSettings {
    pub enabled: bool,
    pub reserve: usize,
    pub keep_recent: usize,
}

impl CompactionSettings {
    /// `model` is `provider/id`.
    pub fn read(settings: &Value, model: &str) -> Self {
        let tokens = |key: &str, default| {
            let set = settings["modelOverrides"][model][key].as_u64().or(settings[key].as_u64());
            set.map_or(default, |tokens| tokens as usize)
        };
        Self {
            enabled: settings["enabled"].as_bool().unwrap_or(true),
            reserve: tokens("reserveTokens", DEFAULT_RESERVE_TOKENS),
            keep_recent: tokens("keepRecentTokens", DEFAULT_KEEP_RECENT_TOKENS),
        }
    }
}
