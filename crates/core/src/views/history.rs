//! `/history`: the newest items, or those that a search finds. Only a search loads the whole history.

use anyhow::Result;

use super::context::ViewContext;
use super::history_query::HistoryQuery;
use super::item::{self, HistoryItem};
use super::screen::{ListRow, Screen, ScreenAction, ScreenKey, Span, Tone, line};
use super::words;
use crate::history::{Literal, MOST_RELATED, Pending, Scope, Speaker, ready};
use crate::text::{self, shorten_line};

const ROWS: usize = 50;
/// A list with no search stops after so many entries or bytes, even if it has found few items, and offers to go on.
const MOST_ENTRIES_READ: usize = 2000;
const MOST_BYTES_READ: usize = 4 << 20;
const ENTRIES_AT_ONCE: usize = 8;
/// How much of a preview comes before its match, which a narrow screen must still show.
const LEAD_CHARS: usize = 16;
const PREVIEW_CHARS: usize = 200;
const ORIGIN_CHARS: usize = 14;

/// An item as a list shows it.
pub struct Hit {
    pub position: usize,
    origin: String,
    preview: String,
}

#[derive(Default)]
pub struct Hits {
    pub newest_first: Vec<Hit>,
    /// The list goes on before this position.
    rest: Option<usize>,
    /// Nothing has the text as typed, and these have some of its words.
    are_related: bool,
}

impl From<HistoryItem> for Hit {
    fn from(item: HistoryItem) -> Self {
        Self { position: item.position, origin: item.origin, preview: item.preview }
    }
}

pub fn screen(context: &ViewContext, argument: &str) -> Result<Pending<Screen>> {
    let query = HistoryQuery::parse(argument, &context.session.branch)?;
    if let Some(id) = &query.item {
        return Ok(Pending::Ready(item::screen(context, id, &query.text)?));
    }
    let hits = if query.text.is_empty() { newest(context, &query)? } else { ready!(search(context, &query)?) };
    let title = if hits.are_related {
        format!("No exact match for {}; related items", words::typed(&query.text))
    } else if query.text.is_empty() {
        "History, newest first".into()
    } else {
        format!("History with {}, newest first", words::typed(&query.text))
    };
    let keys = |id: &str| {
        let read = ScreenAction::Open(format!("/history --item {id} -- {}", query.text));
        vec![ScreenKey::new("enter", "read", read), ScreenKey::forget(id)]
    };
    let mut screen = list(context, "/history", title, &query, &hits, keys);
    if !hits.newest_first.is_empty() {
        screen.hint("/history <id> shows an item whole. --role user|model|tool and --window w1 narrow the list.");
    }
    Ok(Pending::Ready(screen))
}

/// The list that `command` shows for `query`. `keys` gives those of an item's row.
pub fn list(
    context: &ViewContext,
    command: &str,
    mut title: String,
    query: &HistoryQuery,
    hits: &Hits,
    keys: impl Fn(&str) -> Vec<ScreenKey>,
) -> Screen {
    let branch = &context.session.branch;
    let mut rows = rows(context, &hits.newest_first, keys);
    if let Some(rest) = hits.rest {
        let older = HistoryQuery { before: Some(rest), ..query.clone() };
        rows.push(ListRow::more("older", older.command_line(command, branch)));
    }
    if let Some(window) = query.window {
        title += &format!(" · {window}");
    }
    if query.role.is_some() {
        title += &format!(" · {}", query.role_in_words());
    }
    let is_empty = rows.is_empty();
    let mut screen = Screen::list(&title, None, rows, 0);
    if is_empty {
        let text = if branch.user_messages.is_empty() { "Nothing has been said yet." } else { "Nothing matches that." };
        screen.footer.push(line(Tone::Muted, text));
    }
    if !is_empty || query.role.is_some() {
        let next = query.with_next_role();
        screen.keys.push(ScreenKey::new(
            "tab",
            next.role_in_words(),
            ScreenAction::Go(next.command_line(command, branch)),
        ));
    }
    screen
}

pub fn rows(context: &ViewContext, hits: &[Hit], keys: impl Fn(&str) -> Vec<ScreenKey>) -> Vec<ListRow> {
    let branch = &context.session.branch;
    let windows = hits.iter().map(|hit| branch.window_at(hit.position).to_string().len());
    let window_width = windows.max().unwrap_or_default();
    let origin_width = hits.iter().map(|hit| text::chars(&hit.origin)).max().unwrap_or_default().min(ORIGIN_CHARS);
    let row = |hit: &Hit| {
        let id = branch.id(hit.position);
        let place = format!("{:window_width$} {id} ", branch.window_at(hit.position).to_string());
        let origin = format!("{:origin_width$}  ", text::head(&hit.origin, origin_width));
        let line = vec![Span::new(Tone::Dim, place), Span::muted(origin), Span::plain(&hit.preview)];
        ListRow { line, keys: keys(id), ..ListRow::default() }
    };
    hits.iter().map(row).collect()
}

pub fn newest(context: &ViewContext, query: &HistoryQuery) -> Result<Hits> {
    let branch = &context.session.branch;
    let range = query.positions(branch);
    let mut candidates: Vec<_> = if query.role == Some(Speaker::User) {
        let own = branch.user_messages.iter().map(|message| message.position).chain(branch.pins.iter().copied());
        own.filter(|position| range.contains(position)).collect()
    } else {
        range.rev().take(MOST_ENTRIES_READ + ENTRIES_AT_ONCE).collect()
    };
    candidates.sort_unstable_by_key(|&position| std::cmp::Reverse(position));

    let mut hits = Hits::default();
    let mut bytes = 0;
    for (index, batch) in candidates.chunks(ENTRIES_AT_ONCE).enumerate() {
        let entries = index * ENTRIES_AT_ONCE;
        if hits.newest_first.len() >= ROWS || entries >= MOST_ENTRIES_READ || bytes >= MOST_BYTES_READ {
            hits.rest = Some(candidates[entries - 1]);
            break;
        }
        for (position, entry) in context.session.fetch(context.host, batch)? {
            let Some(item) = HistoryItem::read(context, position, entry)? else { continue };
            bytes += item.text.len();
            if item.is_listed && query.role.is_none_or(|role| role == item.speaker) {
                hits.newest_first.push(item.into());
            }
        }
    }
    Ok(hits)
}

fn search(context: &ViewContext, query: &HistoryQuery) -> Result<Pending<Hits>> {
    let literal = Literal::new(&query.text, true)?;
    let mut archive = ready!(context.archive.of_own(context.session_file, context.session, context.host)?);
    let scope = Scope { positions: query.positions(&context.session.branch), speaker: query.role, ..Scope::default() };
    let exact = scope.search(&archive, &literal, true, ROWS).positions;
    let mut hits = Hits::default();
    // Each with the start of its match, where the ranking has found that.
    let mut found: Vec<_> = exact.iter().take(ROWS).map(|&position| (position, None)).collect();
    if exact.len() > ROWS {
        hits.rest = Some(exact[ROWS - 1]);
    } else if exact.is_empty() {
        ready!(context.archive.update_index(&mut archive));
        let related = scope.related(&archive, &query.text, MOST_RELATED);
        found = related.iter().map(|hit| (hit.position, hit.matches.first().map(|word| word.start))).collect();
        hits.are_related = !found.is_empty();
    }

    let mut texts = archive.texts.reader();
    for (position, start) in found {
        let place = archive.at(position);
        let text = texts.text(place.slot);
        let first_match = || literal.matches(place.record, text, &scope.tools).next().map(|found| found.start);
        let start = start.or_else(first_match).unwrap_or_default();
        // The calls of our own tools are no part of what was searched.
        let span = place.record.spans(text, &scope.tools).find(|span| span.contains(&start)).unwrap_or(0..text.len());
        let preview = preview(&text[span.clone()], start - span.start);
        hits.newest_first.push(Hit { position, origin: item::origin(place.record), preview });
    }
    Ok(Pending::Ready(hits))
}

/// `text` on one line, from a word or two before the byte at `start`.
fn preview(text: &str, start: usize) -> String {
    let lead = text::tail(&text[..start], LEAD_CHARS);
    if lead.len() == start {
        return shorten_line(text, PREVIEW_CHARS);
    }
    let whole_words = lead.split_once(char::is_whitespace).map_or(lead, |(_, words)| words);
    format!("…{}", shorten_line(&text[start - whole_words.len()..], PREVIEW_CHARS))
}
