//! Everything that pi-rollover writes to a session: names, types and the version. `docs/storage.md` is the contract.
//! A key that has been released never changes, whatever its field is called here.

mod control;
mod member;
mod note;
mod rollover;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub use control::{CheckpointRequest, ManualCheckpoint, NoDetails};
pub use member::{Member, Task};
pub use note::{NoteWrite, millis};
pub use rollover::{Cause, CrossWindowState, Layout, PART_SEPARATOR, Parts, Receipt, Refit, RolloverDetails};

use crate::json;

pub const VERSION: u32 = 1;

// Custom entries, which no model sees.
pub const NOTE: &str = "pi-rollover:note";
pub const IMPORTED: &str = "pi-rollover:imported";
pub const MEMBER: &str = "pi-rollover:member";
pub const REFIT: &str = "pi-rollover:refit";
pub const CANCEL: &str = "pi-rollover:cancel";
pub const HANDOVER: &str = "pi-rollover:handover";
pub const RECEIPT: &str = "pi-rollover:receipt";

// Control messages, which the model sees and the person does not.
pub const REMINDER: &str = "pi-rollover:reminder";
pub const CHECKPOINT: &str = "pi-rollover:checkpoint";
pub const COMPACT: &str = "pi-rollover:compact";
pub const LIFTED: &str = "pi-rollover:lifted";
pub const NOTICE: &str = "pi-rollover:notice";

pub fn is_control(custom_type: &str) -> bool {
    custom_type.starts_with("pi-rollover:") || custom_type.starts_with("pi-token-budget:")
}

/// Whether a compaction is an opening, ours or pi-token-budget's, rather than a summary.
pub fn is_opening(summary: &str, details: Option<&RawValue>) -> bool {
    summary.starts_with("<context_window_reset/>") || version(details).is_some()
}

/// Data with its version. The key that holds the version also tells our data from another extension's.
#[derive(Deserialize, Serialize)]
struct Versioned<T> {
    #[serde(rename = "piRollover")]
    version: u32,
    #[serde(flatten)]
    data: T,
}

pub fn version(data: Option<&RawValue>) -> Option<u32> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Stamp {
        pi_rollover: u32,
    }
    json::parse(data?.get()).ok().map(|stamp: Stamp| stamp.pi_rollover)
}

pub fn write(data: impl Serialize) -> Value {
    serde_json::to_value(Versioned { version: VERSION, data }).expect("stored types are plain data")
}

pub fn read<T: DeserializeOwned>(data: Option<&RawValue>) -> Result<T> {
    let (data, version) = data.zip(version(data)).context("it is damaged")?;
    ensure!(version <= VERSION, "it is in format {version}, from a newer pi-rollover; update pi-rollover to read it");
    json::parse(data.get()).context("it is damaged")
}
