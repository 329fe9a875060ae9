//! The footer's gauge.

use super::screen::{Line, Span, Tone};
use super::words;
use crate::budget::Limits;
use crate::session::Session;

const CELLS: usize = 5;

/// The window, and the way to its fence as a bar and in figures.
pub fn gauge(session: &Session, limits: &Limits) -> Line {
    let budget = &session.budget;
    let limits = budget.armed_limits(limits);
    let used = budget.used(&limits);
    let warning = if budget.fence.is_some() {
        " checkpoint"
    } else if budget.cost_reminder_point(&limits).is_some_and(|point| used >= point) {
        " · /rollover cuts the cost"
    } else {
        ""
    };
    let tone = if !warning.is_empty() || used >= limits.reminder() { Tone::Warning } else { Tone::Dim };
    let fence = limits.fence_line();
    let way = format!("{} {}/{}{warning}", words::bar(used, fence, CELLS), words::tokens(used), words::tokens(fence));
    vec![Span::new(Tone::Dim, format!("{} ", session.branch.window())), Span::new(tone, way)]
}
