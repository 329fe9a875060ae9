//! The parts of Pi beyond its extension API that the host probes for, and what the person does without each.

use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Filters,
    AutoCompaction,
    CompactionOrder,
    CompactCheckpoint,
    Storing,
    Announcing,
    Queue,
    Routing,
    Copying,
    LateListener,
}

/// What one version of Pi lacks.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Missing {
    version: String,
    capabilities: Vec<Capability>,
}

impl Capability {
    fn loss(self) -> &'static str {
        match self {
            Self::Filters => {
                "A new window cannot pass through other extensions' filters, so it quotes nothing: the model has to look \
                 up your messages and its notes."
            }
            Self::AutoCompaction => "Other extensions and clients are not told of most rollovers.",
            Self::CompactionOrder => "An extension that writes summaries may be given what you have had forgotten.",
            Self::CompactCheckpoint => "/compact asks for no checkpoint. /rollover still does.",
            Self::Storing => "/rollover may fail while the model is not working. /compact does not.",
            Self::Announcing => "The screen may not show a rollover until the session is reopened.",
            Self::Queue => "Another extension's queued message may meet a full window.",
            Self::Routing => "A virtual model's limits follow its route one response late.",
            Self::Copying => "/copy finds no reply from before a rollover.",
            Self::LateListener => "Each turn takes a little longer.",
        }
    }
}

impl Missing {
    /// What the person is told, if anything is missing.
    pub fn warning(&self) -> Option<String> {
        if self.capabilities.is_empty() {
            return None;
        }
        let losses: Vec<_> = self.capabilities.iter().map(|capability| capability.loss()).collect();
        Some(format!(
            "Pi {} differs from the versions that we know. {} Rollovers, notes and history still work. Look for an update \
             of pi-rollover.",
            self.version,
            losses.join(" ")
        ))
    }
}
