//! The windows: the footer's gauge, `/windows`, and a rollover's row in the transcript.

use anyhow::Result;
use serde::Serialize;

use crate::budget::Limits;
use crate::ids::WindowId;
use crate::pi::{Body, Host};
use crate::session::Session;
use crate::stored::{self, Cause, Receipt, RolloverDetails};
use crate::text;
use crate::tools::Workspace;

const WINDOWS_SHOWN: usize = 40;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Gauge {
    window: String,
    /// How far along the way to the fence, from 0 to 1.
    share: f64,
    /// The reminder's threshold has been passed.
    late: bool,
    checkpoint: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Timeline {
    /// How many windows come before those listed.
    earlier: usize,
    windows: Vec<WindowRow>,
    /// A name and a number of tokens; none where it is off.
    thresholds: Vec<(&'static str, Option<usize>)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct WindowRow {
    id: String,
    tokens: usize,
    /// Its size against the model's window, from 0 to 1.
    share: f64,
    /// Why it ended; none for the current window.
    ended: Option<&'static str>,
    /// Whether the notes were up to date then, if that is known.
    saved: Option<bool>,
}

fn share(part: usize, whole: usize) -> f64 {
    (part as f64 / whole.max(1) as f64).min(1.0)
}

fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Asked => "the model asked",
        Cause::Checkpoint => "checkpoint at the fence",
        Cause::Manual => "you asked",
        Cause::NoCheckpoint => "the model gave no checkpoint",
        Cause::NoRoom => "no room for a checkpoint",
        Cause::Overflow => "the request was too long",
    }
}

pub fn gauge(session: &Session, limits: &Limits) -> Gauge {
    let limits = session.budget.armed_limits(limits);
    let used = session.budget.used(&limits);
    Gauge {
        window: session.branch.window().to_string(),
        share: share(used, limits.fence_line()),
        late: used >= limits.reminder(),
        checkpoint: session.budget.fence.is_some(),
    }
}

pub fn timeline(workspace: &mut Workspace, (): ()) -> Result<Timeline> {
    let session = &*workspace.session;
    let branch = &session.branch;
    let limits = session.budget.armed_limits(workspace.limits);
    let earlier = branch.boundaries.len().saturating_sub(WINDOWS_SHOWN - 1);
    let row = |window: WindowId, tokens, ended, saved| WindowRow {
        id: window.to_string(),
        tokens,
        share: share(tokens, limits.window),
        ended,
        saved,
    };
    let mut windows = Vec::new();
    for (position, entry) in session.fetch(workspace.host, &branch.boundaries[earlier..])? {
        let Body::Compaction { summary, tokens_before, .. } = entry.body else { continue };
        let window = branch.window_at(position).previous();
        windows.push(match stored::read::<RolloverDetails>(summary.details.as_deref()) {
            Ok(ours) => row(window, ours.tokens_before, Some(reason(ours.cause)), Some(ours.notes_are_current)),
            Err(_) if stored::is_opening(&summary) => row(window, tokens_before, Some("rolled over"), None),
            Err(_) => row(window, tokens_before, Some("summarised"), None),
        });
    }
    windows.push(row(branch.window(), session.budget.used(&limits), None, None));
    let if_on = |tokens: Option<usize>| if workspace.tools.is_sufficient() { tokens } else { None };
    let thresholds = vec![
        ("reminder", if_on(Some(limits.reminder()))),
        ("fence", if_on(limits.fence())),
        ("hard trigger", if_on(limits.hard_trigger)),
        ("window", Some(limits.window)),
    ];
    Ok(Timeline { earlier, windows, thresholds })
}

/// The row of the rollover that opened the current window. `None` if another's compaction opened it.
pub fn receipt(session: &Session, host: &dyn Host) -> Result<Option<Receipt>> {
    let Some(&boundary) = session.branch.boundaries.last() else { return Ok(None) };
    let summary = session.entry(host, boundary)?.body.into_message().unwrap_or_default();
    let Ok(rollover) = stored::read::<RolloverDetails>(summary.details.as_deref()) else { return Ok(None) };
    let parts = rollover.layout.parts;
    Ok(Some(Receipt {
        window: session.branch.window().to_string(),
        reason: reason(rollover.cause),
        carried: format!(
            "{} and {}",
            text::count(parts.items.len(), "message"),
            text::count(parts.notes.len(), "note")
        ),
        notes: parts.notes.iter().map(|(_, path)| text::one_line(path)).collect(),
        before: rollover.tokens_before,
        after: rollover.tokens_after,
    }))
}
