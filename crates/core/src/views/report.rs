//! The report tab: how the work went, above the timeline.

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use super::agents::{self, Subagent};
use super::command_line::CommandLine;
use super::context::ViewContext;
use super::digest::{Digest, digests};
use super::outcome::{WorkOutcome, WorkState};
use super::screen::{Line, Screen, ScreenAction, ScreenKey, ScreenList, ScreenPage, Span, Tab, Tone, fact, line};
use super::{timeline, words};
use crate::ids::WindowId;
use crate::text::{count, one_line, shorten_line};

const LIST_CHARS: usize = 400;

/// Its keys are those of `--json`.
#[derive(Serialize)]
struct Report {
    state: WorkState,
    detail: String,
    worked_millis: f64,
    dollars: f64,
    files: IndexSet<String>,
    commits: Vec<String>,
    subagents: Vec<Subagent>,
    windows: Vec<Digest>,
}

impl Report {
    fn of(context: &mut ViewContext, outcome: &WorkOutcome) -> Result<Self> {
        let windows = digests(context, WindowId(1), context.session.branch.window())?;
        Ok(Self {
            state: outcome.state,
            detail: outcome.detail.clone(),
            worked_millis: windows.iter().map(|window| window.worked_millis).sum(),
            dollars: windows.iter().map(|window| window.dollars).sum(),
            files: windows.iter().flat_map(|window| window.files.clone()).collect(),
            commits: windows.iter().flat_map(|window| window.commits.clone()).collect(),
            subagents: agents::subagents(context)?,
            windows,
        })
    }

    /// How long the work took and what it cost.
    fn figures(&self, context: &ViewContext) -> Line {
        let mut figures = format!("{} in {}", words::duration(self.worked_millis), count(self.windows.len(), "window"));
        if self.dollars > 0.0 {
            figures += &format!(" · {}", words::cost(self.dollars, context.model));
        }
        let mut figures = fact("Worked", figures);
        if let Some(ended) = self.windows.iter().rev().find_map(|window| window.ended) {
            figures.extend([Span::muted(" · until "), Span::time(Some(ended))]);
        }
        figures
    }

    /// What the work has left behind: each kind that there is any of, with its members.
    fn lists(&self) -> Vec<(String, Vec<String>)> {
        let lists: [(_, Vec<_>); 3] = [
            ("file", self.files.iter().map(|path| one_line(path)).collect()),
            ("commit", self.commits.iter().rev().cloned().collect()),
            ("subagent", self.subagents.iter().map(Subagent::label).collect()),
        ];
        let lists = lists.into_iter().filter(|(_, members)| !members.is_empty());
        lists.map(|(noun, members)| (count(members.len(), noun), members)).collect()
    }
}

pub fn screen(context: &mut ViewContext, command: &CommandLine, is_working: bool) -> Result<Screen> {
    let current = context.session.branch.window();
    let last =
        command.option("--until").map_or(Ok(current), |name| words::window(name, current, "/windows --until"))?;
    let outcome = WorkOutcome::of(context, is_working)?;
    let report = Report::of(context, &outcome)?;
    let (rows, requests) = timeline::rows(context, &report.windows[..last.0])?;
    let mut data = json!(report);
    for (index, requests) in requests.into_iter().enumerate() {
        data["windows"][index]["requests"] = json!(requests);
    }

    let list = ScreenList { rows, selected: last.0 - 1, ..ScreenList::default() };
    let mut screen = Screen::list(Tab::Report, outcome.line(&words::preview(&outcome.detail)), list, data);
    screen.facts.push(report.figures(context));
    for (name, members) in report.lists() {
        screen.facts.push(fact(&name, shorten_line(&members.join(", "), LIST_CHARS)));
    }
    screen.keys.push(ScreenKey::new("ctrl+o", "in full", ScreenAction::Open { line: "/windows summary".into() }));
    screen.hint(format!("/windows {last} shows one window, and /windows --help what else there is."));
    Ok(screen)
}

/// The report with nothing cut, and without the timeline.
pub fn summary(context: &mut ViewContext, is_working: bool) -> Result<Screen> {
    let outcome = WorkOutcome::of(context, is_working)?;
    let report = Report::of(context, &outcome)?;
    let mut lines = vec![line(Tone::Plain, &outcome.detail), Line::new(), report.figures(context)];
    for (name, members) in report.lists() {
        lines.extend([Line::new(), line(Tone::Accent, name), line(Tone::Plain, members.join("\n"))]);
    }
    Ok(Screen::page(Tab::Report, outcome.line(""), ScreenPage::of(lines), json!(report)))
}
