//! The timeline: a row for each window, with what the person asked.

use anyhow::Result;

use super::context::ViewContext;
use super::digest::{Digest, text_at};
use super::screen::{ListRow, ScreenKey, Span, Tone};
use super::words;
use crate::ids::WindowId;
use crate::session::{Branch, RequestStatus};
use crate::text::{one_line, shorten_line};

const BAR_CELLS: usize = 5;
/// How many of a window's requests its row has.
const MOST_REQUESTS: usize = 5;
/// A request that goes on from the row above is cut to this, where the window's files say more.
const CONTINUED_CHARS: usize = 16;

/// What a window worked on.
struct Requests {
    positions: Vec<usize>,
    /// The person asked nothing in this window, and the one message is from an earlier one.
    is_continued: bool,
}

impl Requests {
    fn of(branch: &Branch, window: WindowId) -> Self {
        let range = branch.positions_of(window);
        let count_before = |position| branch.user_messages.partition_point(|message| message.position < position);
        let (earlier, own) = branch.user_messages[..count_before(range.end)].split_at(count_before(range.start));
        let still_open = earlier.iter().rfind(|message| !message.is_steer).filter(|message| {
            message.status == RequestStatus::Open || message.response.is_none_or(|response| response >= range.start)
        });
        match still_open {
            Some(message) if own.is_empty() => Self { positions: vec![message.position], is_continued: true },
            _ => Self { positions: own.iter().map(|message| message.position).collect(), is_continued: false },
        }
    }
}

/// A row for each of `windows`, which start at the first; and the starts of each one's requests.
pub fn rows(context: &ViewContext, windows: &[Digest]) -> Result<(Vec<ListRow>, Vec<Vec<String>>)> {
    let full_bar = windows.iter().map(|window| window.tokens).max().unwrap_or_default();
    let full_bar = if windows.len() > 1 { full_bar } else { context.limits.fence_line() };
    let has_costs = windows.iter().any(|window| window.dollars > 0.0);
    let id_width = WindowId(windows.len()).to_string().len();
    let mut rows = Vec::new();
    let mut all_requests = Vec::new();
    for (number, window) in (1..).zip(windows) {
        let requests = Requests::of(&context.session.branch, WindowId(number));
        let mut asked = Vec::new();
        for &position in requests.positions.iter().take(MOST_REQUESTS) {
            asked.push(words::preview(&text_at(context, position)?));
        }
        asked.retain(|text| !text.is_empty());

        let cost = if has_costs { format!(" {:>6}", words::dollars(window.dollars)) } else { String::new() };
        let tone = if window.ending.is_none() { Tone::Accent } else { Tone::Muted };
        let mut line = vec![
            Span::plain(format!("{:id_width$} ", window.window)),
            Span::time(window.began),
            Span::new(tone, format!(" {}", words::bar(window.tokens, full_bar, BAR_CELLS))),
            Span::muted(format!(" {:>6}{cost}  ", words::tokens(window.tokens))),
        ];
        if window.was_unsaved() {
            line.push(Span::new(Tone::Warning, "no notes saved "));
        }
        let files = one_line(&Vec::from_iter(window.files.iter().cloned()).join(", "));
        line.extend(match asked.first() {
            None => vec![Span::new(Tone::Dim, "(no request)")],
            Some(_) if !requests.is_continued => vec![Span::plain(asked.join(" · "))],
            Some(request) if files.is_empty() => vec![Span::muted(format!("↳ {request}"))],
            Some(request) => {
                vec![Span::muted(format!("↳ {} · ", shorten_line(request, CONTINUED_CHARS))), Span::plain(&files)]
            }
        });
        rows.push(ListRow {
            line,
            whole_text: format!("{} {files} {}", asked.join(" "), window.commits.join(" ")),
            keys: vec![ScreenKey::enter("open", format!("/windows {}", window.window))],
        });
        all_requests.push(asked);
    }
    Ok((rows, all_requests))
}
