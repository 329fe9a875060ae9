//! The footer's gauge.

use serde::Serialize;

use super::screen::{Line, Span, Tone};
use super::words;
use crate::budget::Limits;
use crate::session::Session;

const CELLS: usize = 5;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Gauge {
    line: Line,
}

/// The way to the fence. Where a fresh window pays off sooner, the way to there: a gauge of a million tokens would
/// hardly move in a window's usual life.
pub fn gauge(session: &Session, limits: &Limits) -> Gauge {
    let budget = &session.budget;
    let limits = budget.armed_limits(limits);
    let used = budget.used(&limits);
    let cost_point = budget.cost_reminder_point(&limits);
    let warning = if budget.fence.is_some() {
        Some(" checkpoint".to_owned())
    } else if cost_point.is_some_and(|point| used >= point) {
        Some(format!(" {} of {} · /rollover cuts the cost", words::tokens(used), words::tokens(limits.fence_line())))
    } else {
        None
    };
    let tone = if warning.is_some() || used >= limits.reminder() { Tone::Warning } else { Tone::Dim };
    let cells = words::bar(used, cost_point.unwrap_or(limits.fence_line()), CELLS);
    let window = Span::new(Tone::Dim, format!("{} ", session.branch.window()));
    Gauge { line: vec![window, Span::new(tone, cells + &warning.unwrap_or_default())] }
}
