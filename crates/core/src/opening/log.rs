//! The work log as an opening shows it.

use super::context::Recipe;
use crate::session::Session;
use crate::stored::{Caller, LogLine, Milestone, Outcome, Part, Source};

pub const LOG_TOKENS: usize = 1500;
const HEADING: &str =
    "[The log of recent calls, oldest first. A call ran unless it is marked. Its id reads the result.]";
const SINCE_REQUEST: &str = "[These came after the request in progress.]";

pub struct LogPart {
    /// The position of its result.
    position: usize,
    /// Its index in the log, which orders the calls of one script.
    order: usize,
    pub part: Part,
}

/// A gist as the log shows it. The quotes keep it from passing for anything but a gist.
pub fn log_gist(gist: &str) -> String {
    format!("`{}`", gist.replace('`', "'"))
}

/// The lines from before the recipe's boundary, the most needed first.
pub fn gather(session: &Session, recipe: &Recipe) -> Vec<LogPart> {
    if !recipe.carried.has_log {
        return Vec::new();
    }
    let log = session.window.log.closed();
    let own_work = session.branch.forked_at..recipe.boundary;
    let log_part = |order: usize| {
        let line = &log.lines[order];
        let position = session.branch.position(&line.source.result).filter(|position| own_work.contains(position))?;
        let part = part(line, &session.branch.cite(position));
        Some(LogPart { position, order, part })
    };
    log.by_need().into_iter().filter_map(log_part).collect()
}

fn part(line: &LogLine, item: &str) -> Part {
    let label = match line.source.by {
        Caller::Model => format!("{item}: {} ", line.tool),
        Caller::Script => format!("{item}: by a script, {} ", line.tool),
        Caller::User => format!("{item}: the user ran "),
    };
    let mut end = String::from(match (line.outcome, line.source.by) {
        (Outcome::Ran, _) => "",
        // Pi records no difference between the two for a nested call.
        (Outcome::Failed, Caller::Script) => " FAILED or was refused",
        (Outcome::Failed, _) => " FAILED",
        (Outcome::Refused, _) => " REFUSED, so not run",
        (Outcome::NoResult, _) => " got NO RESULT, so it may or may not have run",
    });
    if line.repeats > 0 {
        end += &format!(" ×{}", line.repeats + 1);
    }
    if line.milestone == Some(Milestone::Background) {
        end += " (in the background; may still be running)";
    }
    Part::new(Source::Log(line.source.clone()), label, log_gist(&line.gist), end)
}

/// As many of the lines as fit `room`, oldest first. `request` is the position of the request in progress.
pub fn parts(lines: Vec<LogPart>, room: usize, request: Option<usize>) -> Vec<Part> {
    let mut tokens = 0;
    let fits = |line: &LogPart| {
        tokens += line.part.tokens();
        tokens <= room
    };
    let mut chosen: Vec<_> = lines.into_iter().take_while(fits).collect();
    chosen.sort_by_key(|line| (line.position, line.order));
    let earlier_lines = chosen.partition_point(|line| Some(line.position) < request);
    let mut parts = Vec::new();
    for (index, line) in chosen.into_iter().enumerate() {
        if index == 0 || index == earlier_lines {
            parts.push(Part::own(if index == 0 { HEADING } else { SINCE_REQUEST }));
        }
        parts.push(line.part);
    }
    parts
}
