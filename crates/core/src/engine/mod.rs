//! One session's engine: it joins the parts, and turns Pi's events into what the host should do.
//!
//! A run calls `prompt`; then for each turn `request`, `foresee` for each message, `gate` and `tool` for each call,
//! and `turn_end` if `foresee` asked for it; and last `settled`. The fields here live as long as the process and
//! only describe work under way. All that must last is in the [`Session`].

mod boundary;
mod calls;
mod compact;
mod companion;
mod config;
mod describe;
mod excerpt;
mod request;
mod rollover;
mod start;
#[cfg(test)]
mod tests;
mod tool;
mod upkeep;
mod views;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::budget::Limits;
use crate::continuation::{Continuation, CoordinationState};
use crate::history::SharedArchive;
use crate::session::{Host, Session, WindowId, stored, torn};
use crate::settings::Settings;
use crate::team::{SessionInfo, Team};
use crate::text;
use crate::tools::Kit;
use calls::Json;

/// Work that the host runs off its own thread, before it repeats the call that returned nothing.
pub type Job = Box<dyn FnOnce() -> Result<()> + Send + Sync>;

#[derive(Default)]
pub struct Engine {
    session: Session,
    info: SessionInfo,
    team: Team,
    archive: SharedArchive,
    settings: Settings,
    kit: Kit,
    model: config::Capacity,
    limits: Limits,
    skills: Vec<String>,
    continuation: Continuation,
    /// A rollover that the host has been handed, and has not been seen to store.
    rolling: Option<rollover::Rolling>,
    /// The window in which a rollover failed. Its fence blocks nothing, so that the run goes on.
    failed_in: Option<WindowId>,
    /// Pi's `/compact` is waiting for its checkpoint turn.
    compacting: Option<compact::Compacting>,
    /// The size of each of our results that Pi has not stored yet, by call id.
    granted: FxHashMap<String, usize>,
    /// The position of the response that made those calls.
    granted_to: Option<usize>,
    job: Option<Job>,
    notices: Vec<Notice>,
    told: FxHashSet<String>,
    states: Vec<CoordinationState>,
}

/// For the person.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Notice {
    level: Level,
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum Level {
    Info,
    Warning,
    Error,
}

/// A message for the model that the person does not see.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Control {
    custom_type: &'static str,
    content: String,
    display: bool,
    details: Json,
}

#[derive(Serialize)]
struct NoDetails {}

impl Control {
    fn new(custom_type: &'static str, content: String, details: impl Serialize) -> Self {
        Self { custom_type, content, display: false, details: Json(stored::write(details)) }
    }

    fn notice(content: impl Into<String>) -> Self {
        Self::new(stored::NOTICE, content.into(), NoDetails {})
    }
}

impl Engine {
    /// The job that the last call left.
    pub fn take_job(&mut self) -> Option<Job> {
        self.job.take()
    }

    /// After a panic the fold may be half done, so the next call makes it again.
    pub fn recover(&mut self) {
        self.session.reset();
    }

    /// An engine that is not on stands aside, and Pi compacts as usual.
    fn is_on(&self) -> bool {
        self.settings.enabled && self.kit.is_sufficient()
    }

    fn used(&self) -> usize {
        self.session.budget.used(&self.limits)
    }

    fn sync(&mut self, host: &dyn Host) -> Result<()> {
        if !self.settings.enabled {
            return Ok(());
        }
        // A file that cannot be mended cannot be written either, which Pi reports.
        self.info.file.as_deref().map(torn::mend);
        self.session.sync(host)?;
        let problems = std::mem::take(&mut self.session.problems);
        if let Some(first) = problems.first() {
            let more = Some(problems.len() - 1).filter(|&more| more > 0).map(|more| format!(" And {more} more."));
            self.warn_once(format!("{first}{}", more.unwrap_or_default()));
        }
        if let Err(error) = self.team.write_journal(&self.session, host) {
            self.warn_once(format!("Other agents cannot read this one's history: {error:#}"));
        }
        Ok(())
    }

    fn tell(&mut self, level: Level, text: impl AsRef<str>) {
        self.notices.push(Notice { level, text: format!("pi-rollover: {}", text::printable(text.as_ref())) });
    }

    fn warn_once(&mut self, text: String) {
        if self.told.insert(text.clone()) {
            self.tell(Level::Warning, text);
        }
    }

    fn is_started(&self) -> bool {
        !self.info.id.is_empty()
    }
}
