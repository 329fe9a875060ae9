//! Everything that pi-rollover writes to a session: names, types and the version. `docs/storage.md` is the contract.
//! A key that has been released never changes, whatever its field is called here.

mod control;
mod edit;
mod format_1;
mod member;
mod note;
mod opening;
mod recall;
mod rollover;
mod work_log;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub use control::{CheckpointRequest, ManualCheckpoint, NoDetails, StatedSize};
pub use edit::{EXCERPT_MARK, Forgotten, Trim, is_unannounced_excerpt};
pub use member::{Member, Task};
pub use note::{NoteWrite, millis, time_at};
pub use opening::{Carried, ImageChoice, Part, Source, StoredOpening};
pub use recall::{BY_RECALL, Recall};
pub use rollover::{Cause, CrossWindowState, Receipt, Refit, Rollover, RolloverDetails};
pub use work_log::{Caller, LogLine, LogSource, Milestone, Outcome};

use crate::json;
use crate::pi::{Message, Role};

/// Format 2 differs from format 1 in how a rollover holds its opening and its log.
pub const VERSION: u32 = 2;

// Custom entries, which no model sees.
pub const NOTE: &str = "pi-rollover:note";
pub const IMPORTED: &str = "pi-rollover:imported";
pub const MEMBER: &str = "pi-rollover:member";
pub const RECALL: &str = "pi-rollover:recall";
pub const REFIT: &str = "pi-rollover:refit";
pub const CANCEL: &str = "pi-rollover:cancel";
pub const HANDOVER: &str = "pi-rollover:handover";
pub const NEW_RUN: &str = "pi-rollover:run";
pub const RECEIPT: &str = "pi-rollover:receipt";
pub const FORGET: &str = "pi-rollover:forget";
pub const TRIM: &str = "pi-rollover:trim";
pub const SIZE: &str = "pi-rollover:size";

// Control messages, which the model sees and the person does not.
pub const REMINDER: &str = "pi-rollover:reminder";
pub const COST_REMINDER: &str = "pi-rollover:cost";
pub const CHECKPOINT: &str = "pi-rollover:checkpoint";
pub const COMPACT: &str = "pi-rollover:compact";
pub const LIFTED: &str = "pi-rollover:lifted";
pub const NOTICE: &str = "pi-rollover:notice";

/// A standing instruction of the person's. The message's content is their text.
pub const PIN: &str = "pi-rollover:pin";

pub fn is_control(custom_type: &str) -> bool {
    custom_type.starts_with("pi-rollover:") || custom_type.starts_with("pi-token-budget:")
}

/// Whether a message is an opening, ours or pi-token-budget's, rather than a summary or any other message.
pub fn is_opening(message: &Message) -> bool {
    let is_legacy = || message.content.0.first().is_some_and(|block| block.text.starts_with("<context_window_reset/>"));
    message.role == Role::CompactionSummary && (is_legacy() || version(message.details.as_deref()).is_some())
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
    struct VersionStamp {
        pi_rollover: u32,
    }
    json::parse(data?.get()).ok().map(|stamp: VersionStamp| stamp.pi_rollover)
}

pub fn write(data: impl Serialize) -> Value {
    serde_json::to_value(Versioned { version: VERSION, data }).expect("stored types are plain data")
}

pub fn read<T: DeserializeOwned>(data: Option<&RawValue>) -> Result<T> {
    let (data, version) = data.zip(version(data)).context("it is damaged")?;
    ensure!(version <= VERSION, "it is in format {version}, from a newer pi-rollover; update pi-rollover to read it");
    json::parse(data.get()).context("it is damaged")
}

/// The opening in the details of a rollover, whose text is `summary`, or in the data of a refit.
pub fn read_opening(data: Option<&RawValue>, summary: &str) -> Result<StoredOpening> {
    #[derive(Deserialize)]
    struct OpeningKeys {
        opening: Option<StoredOpening>,
        /// In format 1: the layout, and the text of a refit.
        layout: Option<format_1::Layout>,
        text: Option<String>,
    }
    let OpeningKeys { opening, layout, text } = read(data)?;
    let Some(layout) = layout else { return opening.context("it is damaged") };
    format_1::upgrade(layout, text.as_deref().unwrap_or(summary)).context("its text does not match its layout")
}

impl StoredOpening {
    /// The opening of the rollover that has this summary.
    pub fn read(summary: &Message) -> Result<Self> {
        read_opening(summary.details.as_deref(), &summary.content.text())
    }
}
