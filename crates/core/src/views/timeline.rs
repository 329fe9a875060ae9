//! The timeline: a row for each window, with what the person asked.

use anyhow::Result;

use super::context::ViewContext;
use super::digest::{Digest, text_at};
use super::screen::{ListRow, ScreenKey, Span, Tone};
use super::words;
use crate::ids::WindowId;
use crate::session::{Branch, RequestStatus};
use crate::text::shorten_line;

const BAR_CELLS: usize = 5;
/// A request that goes on from the row above is cut to this, where the window's files say more.
const CONTINUED_CHARS: usize = 16;

/// The position of the request that was still being worked on when `window` opened.
fn continued_request(branch: &Branch, window: WindowId) -> Option<usize> {
    let start = branch.positions_of(window).start;
    let request = branch.user_messages.iter().rfind(|message| message.position < start && !message.is_steer)?;
    let is_open = request.status == RequestStatus::Open || request.response.is_none_or(|response| response >= start);
    is_open.then_some(request.position)
}

/// A row for each of `windows`, which start at the first.
pub fn rows(context: &ViewContext, windows: &[Digest]) -> Result<Vec<ListRow>> {
    let full_bar = windows.iter().map(|window| window.tokens).max().unwrap_or_default();
    let full_bar = if windows.len() > 1 { full_bar } else { context.limits.fence_line() };
    let has_costs = windows.iter().any(|window| window.dollars > 0.0);
    let id_width = WindowId(windows.len()).to_string().len();
    let mut rows = Vec::new();
    for (number, window) in (1..).zip(windows) {
        let cost = if has_costs { format!(" {:>6}", words::dollars(window.dollars)) } else { String::new() };
        let tone = if window.ending.is_none() { Tone::Accent } else { Tone::Muted };
        let mut line = vec![
            Span::plain(format!("{:id_width$} ", window.window)),
            Span::time(window.began),
            Span::new(tone, format!(" {}", words::bar(window.tokens, full_bar, BAR_CELLS))),
            Span::muted(format!(" {:>6}{cost}  ", words::tokens(window.tokens))),
        ];
        if window.ending.as_ref().is_some_and(|ending| ending.notes_saved == Some(false)) {
            line.push(Span::new(Tone::Warning, "no notes saved "));
        }
        let files = window.file_list();
        let continued = match continued_request(&context.session.branch, WindowId(number)) {
            Some(position) if window.requests.is_empty() => words::preview(&text_at(context, position)?),
            _ => String::new(),
        };
        line.extend(if !window.requests.is_empty() {
            vec![Span::plain(window.requests.join(" · "))]
        } else if continued.is_empty() {
            vec![Span::new(Tone::Dim, "(no request)")]
        } else if files.is_empty() {
            vec![Span::muted(format!("↳ {continued}"))]
        } else {
            vec![Span::muted(format!("↳ {} · ", shorten_line(&continued, CONTINUED_CHARS))), Span::plain(&files)]
        });
        let whole_text = format!("{continued} {files} {}", window.commits.join(" "));
        rows.push(ListRow { line, whole_text, keys: vec![ScreenKey::enter("open", format!("/windows w{number}"))] });
    }
    Ok(rows)
}
