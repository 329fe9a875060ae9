//! The report tab: how the work went, above the timeline.

use anyhow::Result;
use indexmap::IndexSet;
use serde_json::json;

use super::agents::{self, Subagent};
use super::command_line::CommandLine;
use super::context::ViewContext;
use super::digest::digests;
use super::outcome::WorkOutcome;
use super::screen::{Screen, ScreenList, Span, Tab, fact};
use super::{timeline, words};
use crate::ids::WindowId;
use crate::text::{count, one_line};

pub fn screen(context: &mut ViewContext, command: &CommandLine, is_working: bool) -> Result<Screen> {
    let current = context.session.branch.window();
    let last = command.option("--until").map_or(Ok(current), |name| WindowId::parse(name, current))?;
    let outcome = WorkOutcome::of(context, is_working)?;
    let subagents = agents::subagents(context)?;
    let windows = digests(context, WindowId(1), current)?;
    let worked_millis: f64 = windows.iter().map(|window| window.worked_millis).sum();
    let dollars: f64 = windows.iter().map(|window| window.dollars).sum();
    let files: IndexSet<_> = windows.iter().flat_map(|window| window.files.clone()).collect();
    let commits: Vec<_> = windows.iter().flat_map(|window| window.commits.clone()).collect();
    let data = json!({
        "state": outcome.state, "detail": outcome.detail, "worked_millis": worked_millis, "dollars": dollars,
        "files": files, "commits": commits, "subagents": subagents, "windows": windows,
    });
    let rows = timeline::rows(context, &windows[..last.0])?;
    let list = ScreenList { rows, selected: last.0 - 1, ..ScreenList::default() };
    let mut screen = Screen::list(Tab::Report, outcome.line(), list, data);

    let mut figures = fact("Worked", format!("{} in {}", words::duration(worked_millis), count(current.0, "window")));
    if dollars > 0.0 {
        figures.push(Span::plain(format!(" · {}", words::cost(dollars, context.model))));
    }
    if let Some(ended) = windows.iter().rev().find_map(|window| window.ended) {
        figures.extend([Span::muted(" · until "), Span::time(Some(ended))]);
    }
    screen.facts.push(figures);
    let left_behind: [(_, Vec<_>); 3] = [
        ("file", files.into_iter().collect()),
        ("commit", commits.into_iter().rev().collect()),
        ("subagent", subagents.iter().map(Subagent::label).collect()),
    ];
    for (noun, members) in left_behind.iter().filter(|(_, members)| !members.is_empty()) {
        screen.facts.push(fact(&count(members.len(), noun), one_line(&members.join(", "))));
    }
    screen.hint(format!("/windows {last} shows one window, and /windows --help what else there is."));
    Ok(screen)
}
