//! `/windows`: the timeline, with a row for each window.

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use super::context::ViewContext;
use super::digest::{Digest, UtteranceKind, digests};
use super::screen::{Line, ListRow, Screen, ScreenAction, ScreenKey, Span, Tone, line};
use super::{window, words};
use crate::ids::WindowId;
use crate::text::shorten_line;

const WINDOWS_SHOWN: usize = 20;
const BAR_CELLS: usize = 6;
const LINE_CHARS: usize = 160;
/// A line of a note with fewer words is likely a heading.
const HEADLINE_WORDS: usize = 3;
/// A line that starts with one of these says what is wanted, and not what was done.
const PLAN_WORDS: [&str; 7] = ["goal", "task", "objective", "request", "next", "todo", "remaining"];

pub fn screen(context: &ViewContext, argument: &str) -> Result<Screen> {
    let current = context.session.branch.window();
    match words::first_word(argument) {
        ("", _) => timeline(context, current),
        ("--until", name) => timeline(context, parse_window(name, current, "/windows --until")?),
        _ => window::screen(context, parse_window(argument, current, "/windows")?),
    }
}

/// The window that the person means by `w3` or `3`. `command` is what they typed before it.
pub fn parse_window(name: &str, current: WindowId, command: &str) -> Result<WindowId> {
    let number = name.strip_prefix(['w', 'W']).unwrap_or(name).parse().ok();
    number.filter(|number| (1..=current.0).contains(number)).map(WindowId).with_context(|| {
        let others = if current.0 > 1 { format!(", or any up to {current}") } else { String::new() };
        format!("There is no window {}. Type {command} w1{others}.", words::typed(name))
    })
}

fn timeline(context: &ViewContext, last: WindowId) -> Result<Screen> {
    let session = &*context.session;
    let limits = session.budget.armed_limits(context.limits);
    let earlier = last.0.saturating_sub(WINDOWS_SHOWN);
    // The window before the first row tells which lines of the notes are old.
    let mut digests = digests(session, context.host, WindowId(earlier.max(1)), last)?;
    let mut known_lines = FxHashSet::default();
    let mut headlines: Vec<_> = digests.iter().map(|digest| headline(digest, &mut known_lines)).collect();
    let mut rows = Vec::new();
    if earlier > 0 {
        digests.remove(0);
        headlines.remove(0);
        rows.push(ListRow::more(&format!("{earlier} earlier"), format!("/windows --until w{earlier}")));
    }

    let size = |digest: &Digest| digest.ending.as_ref().map_or(session.budget.used(&limits), |ending| ending.tokens);
    let cost_point = session.budget.cost_reminder_point(&limits);
    let full_bar = digests.iter().map(size).fold(cost_point.unwrap_or(limits.fence_line()), usize::max);
    let dollars: f64 = digests.iter().map(|digest| digest.dollars).sum();
    let cost_column = |text: &str| if dollars > 0.0 { format!(" {text:>6}") } else { String::new() };
    let id_width = last.to_string().len();
    for (index, (digest, headline)) in digests.iter().zip(headlines).enumerate() {
        let id = WindowId(earlier + index + 1).to_string();
        let tone = match &digest.ending {
            None => Tone::Accent,
            Some(ending) if ending.had_checkpoint == Some(false) => Tone::Warning,
            Some(_) => Tone::Muted,
        };
        let figures = format!(" {:>6}{}", words::tokens(size(digest)), cost_column(&words::dollars(digest.dollars)));
        rows.push(ListRow {
            line: vec![
                Span::plain(format!("{id:id_width$} ")),
                Span::time(digest.began),
                Span::new(tone, format!(" {}", words::bar(size(digest), full_bar, BAR_CELLS))),
                Span::muted(figures),
                Span::plain(format!("  {headline}")),
            ],
            aside: digest.ending_line(),
            details: details(digest),
            keys: vec![ScreenKey::new("enter", "open", ScreenAction::Open(format!("/windows {id}")))],
        });
    }

    let mut title = format!("Context windows w{} to {last}", earlier + 1);
    if last.0 == 1 {
        title = "Context window w1".into();
    }
    if dollars > 0.0 {
        title += &format!(" · {}", words::dollars(dollars));
    }
    let heading =
        format!("{:id_width$} {:12} {:BAR_CELLS$} tokens{}  what happened", "", "began", "", cost_column("cost"));
    let selected = rows.len() - 1;
    let mut screen = Screen::list(&title, Some(heading), rows, selected);
    screen.footer.push(line(Tone::Dim, thresholds(context)));
    screen.hint(format!("/windows {last} shows one window."));
    Ok(screen)
}

/// The best line for telling this window from the others. A checkpoint mostly repeats the one before it, so its
/// first new line says what was done. `known_lines` are those of earlier windows' notes, and gets this one's.
fn headline<'a>(digest: &'a Digest, known_lines: &mut FxHashSet<&'a str>) -> String {
    let note_lines = digest.notes.values().rev().flat_map(|write| write.text.lines());
    let new_lines: Vec<_> = note_lines.filter(|line| known_lines.insert(line.trim())).collect();
    let from_notes = new_lines.into_iter().find(|line| tells_of_work(line));
    let best = from_notes
        .map(|line| line.trim_start_matches([' ', '-', '*']).trim_start_matches("[x]"))
        .or_else(|| digest.said(UtteranceKind::Reply).next_back())
        .or_else(|| digest.said(UtteranceKind::Request).next())
        .or_else(|| digest.said(UtteranceKind::Remark).next_back());
    let text = match best {
        Some(text) => text,
        None if !digest.files_changed.is_empty() => &format!("Changed {}", files(digest)),
        None if !digest.calls.is_empty() => &format!("Tool calls: {}", digest.calls_in_words()),
        None if digest.ending.is_none() => "Nothing yet",
        None => "No messages",
    };
    shorten_line(text, LINE_CHARS)
}

fn tells_of_work(line: &str) -> bool {
    let is_heading = line.starts_with('#') || line.trim_end().ends_with(':');
    let first_word = line.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    let is_plan = line.contains("[ ]") || PLAN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first_word));
    !is_heading && !is_plan && line.split_whitespace().count() >= HEADLINE_WORDS
}

fn files(digest: &Digest) -> String {
    digest.files_changed.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}

fn details(digest: &Digest) -> Vec<Line> {
    let label = |name: &str| Span::new(Tone::Dim, format!("{name:9}"));
    let last_words = digest.said(UtteranceKind::Reply).next_back().or(digest.said(UtteranceKind::Remark).next_back());
    let files = files(digest);
    let facts =
        [("You:", digest.said(UtteranceKind::Request).next_back()), ("Model:", last_words), ("Changed:", Some(&files))];
    let mut lines = Vec::new();
    for (name, text) in facts {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            lines.push(vec![label(name), Span::plain(shorten_line(text, LINE_CHARS))]);
        }
    }
    let name = if digest.ending.is_some() { "Ended:" } else { "State:" };
    lines.push([vec![label(name)], digest.ending_line()].concat());
    lines
}

/// The thresholds in force, each by what happens there.
pub fn thresholds(context: &ViewContext) -> String {
    let budget = &context.session.budget;
    let limits = budget.armed_limits(context.limits);
    let size = format!("A window holds {} tokens.", words::tokens(limits.window));
    if !context.tools.is_sufficient() {
        return format!("{size} The model lacks the tools for notes, so Pi writes summaries as usual.");
    }
    let mut sentences = vec![size];
    if let Some(point) = budget.cost_reminder_point(&limits) {
        sentences.push(format!("From {} a new one is cheaper, and the model is told so.", words::tokens(point)));
    }
    let reminder = format!("At {} the model is reminded to save notes", words::tokens(limits.reminder()));
    sentences.push(match limits.fence() {
        Some(fence) => {
            let setting = if limits.hard_trigger == Some(fence) { " (your hardRolloverUsedTokens)" } else { "" };
            format!("{reminder}; at {}{setting} it must (a checkpoint), and a new window opens.", words::tokens(fence))
        }
        None => format!("{reminder}; nothing forces a new window."),
    });
    sentences.join(" ")
}
