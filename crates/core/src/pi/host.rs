//! Pi's session, as the adapter lends it to the core for one call.

use anyhow::Result;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entry::Entry;
use super::message::StopReason;
use crate::ids::EntryId;
use crate::json;

pub trait Host {
    /// Carries out `request`, and returns the text that its variant describes.
    fn answer(&self, request: &HostRequest) -> Result<String>;
}

/// What the core can ask of the session.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "ask", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum HostRequest<'a> {
    /// Answered with an `Outline` as JSON.
    Outline { after: Option<&'a str> },
    /// Answered with one line of JSON for each id.
    Entries { ids: Vec<&'a str> },
    /// Answered with a JSON list of the ids of the entries on every branch, or only of the custom entries of one type.
    Ids { custom_type: Option<&'a str> },
    /// Stores a context edit at the end of the branch. The answer is empty.
    Edit {
        target_id: &'a str,
        #[cfg_attr(test, ts(type = "unknown"))]
        content: Value,
    },
    /// Stores a custom entry at the end of the branch. The answer is empty.
    Append {
        custom_type: &'a str,
        #[cfg_attr(test, ts(type = "unknown"))]
        data: Value,
    },
}

impl HostRequest<'_> {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a request is plain data")
    }
}

/// The entries of the branch that follow a known one.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    /// The known entry is not on the branch, so the rows are the whole branch.
    pub from_root: bool,
    pub rows: Vec<OutlineRow>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OutlineRow(#[cfg_attr(test, ts(as = "String"))] pub EntryId, pub Outlined);

/// The little that the core needs to know of every entry, however old.
#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Outlined {
    User,
    /// A response, with its stop reason and whether it has calls.
    Response(#[cfg_attr(test, ts(as = "String"))] StopReason, bool),
    /// An extension's message, with its custom type.
    CustomMessage(#[cfg_attr(test, ts(as = "String"))] CompactString),
    /// An extension's entry that no model sees, with its custom type.
    Custom(#[cfg_attr(test, ts(as = "String"))] CompactString),
    /// A context edit, with the id of its target.
    Edit(#[cfg_attr(test, ts(as = "String"))] EntryId),
    /// A tool's result, with the tool's name.
    Result(#[cfg_attr(test, ts(as = "String"))] CompactString),
    /// A compaction of ours.
    Rollover,
    /// Any other compaction.
    Compaction,
    BranchSummary,
    Other,
}

impl dyn Host + '_ {
    pub fn outline(&self, after: Option<&str>) -> Result<Outline> {
        Ok(json::parse(&self.answer(&HostRequest::Outline { after })?)?)
    }

    /// One line of JSON for each id.
    pub fn entry_lines(&self, ids: Vec<&str>) -> Result<String> {
        self.answer(&HostRequest::Entries { ids })
    }

    /// These entries, on whichever branch. One that the session lacks is skipped.
    pub fn entries(&self, ids: Vec<&str>) -> Result<Vec<Entry>> {
        Ok(self.entry_lines(ids)?.lines().filter_map(Entry::parse).collect())
    }

    pub fn ids(&self, custom_type: Option<&str>) -> Result<Vec<EntryId>> {
        Ok(json::parse(&self.answer(&HostRequest::Ids { custom_type })?)?)
    }

    pub fn edit(&self, target_id: &str, content: Value) -> Result<()> {
        self.answer(&HostRequest::Edit { target_id, content })?;
        Ok(())
    }

    pub fn append(&self, custom_type: &str, data: Value) -> Result<()> {
        self.answer(&HostRequest::Append { custom_type, data })?;
        Ok(())
    }
}
