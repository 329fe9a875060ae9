//! The history tab: the newest items or those that a search finds, of this session or another. `/forget` picks from it.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::command_line::{CommandLine, Name};
use super::context::ViewContext;
use super::item::{self, HistoryItem};
use super::screen::{
    ListRow, ListSearch, Screen, ScreenAction, ScreenKey, ScreenList, ScreenPage, Span, Tab, Tone, line,
};
use super::words;
use crate::history::{History, Literal, MOST_RELATED, Pending, Scope, Speaker, ready};
use crate::pi::Entry;
use crate::session::Branch;
use crate::team::Source;
use crate::text::{self, shorten_line};

const ROWS: usize = 50;
/// How much of a preview comes before its match, which a narrow screen must still show.
const LEAD_CHARS: usize = 16;
const PREVIEW_CHARS: usize = 200;
const ORIGIN_CHARS: usize = 14;
/// The values of `--role`, in the order in which a key steps through them, with what each is called on the screen.
const ROLES: [(&str, Speaker, &str); 3] = [
    ("user", Speaker::User, "only yours"),
    ("model", Speaker::Assistant, "only the model's"),
    ("tool", Speaker::Tool, "only tools' results"),
];

/// An item as a list shows it.
struct Hit {
    window: String,
    id: String,
    origin: String,
    preview: String,
}

#[derive(Default)]
struct Hits {
    newest_first: Vec<Hit>,
    has_more: bool,
    /// Nothing has the text as typed, and these have some of its words.
    are_related: bool,
}

/// The history of the agent or the recalled session at `address`, or this session's.
fn open<'a>(context: &'a mut ViewContext, address: Option<&str>) -> Result<Pending<History<'a>>> {
    let source = Source::named(address, context.team.me(), context.session)?;
    let mut history = ready!(context.team.open(&source, context.session, context.host)?);
    ready!(history.load()?);
    Ok(Pending::Ready(history))
}

pub fn screen(context: &mut ViewContext, mut command: CommandLine) -> Result<Pending<Screen>> {
    if command.option("--agent") == Some(context.team.me().as_str()) {
        command = command.with("--agent", None);
    }
    if command.name == Name::History
        && !command.is_text_quoted
        && context.session.branch.position(&command.text).is_some()
    {
        let id = std::mem::take(&mut command.text);
        command = command.with("--item", Some(&id));
    }
    if let Some(id) = command.option("--item") {
        return item_screen(context, &command, id);
    }
    let role = command.option("--role").map(role_index).transpose()?;
    let mut hits = ready!(find(context, &command, role.map(|index| ROLES[index].1))?);
    let last_id = hits.newest_first.last().filter(|_| hits.has_more).map(|hit| hit.id.clone());
    let older = last_id.map(|id| command.clone().with("--before", Some(&id)).line());
    if command.name == Name::Forget && command.option("--before").is_none() {
        hits.newest_first.splice(0..0, pins(context, &command.text)?);
    }

    let mut rows = rows(&hits.newest_first, &command);
    rows.extend(older.iter().map(|older| ListRow {
        line: line(Tone::Dim, format!("… older: {older}")),
        keys: vec![ScreenKey::enter("show", older.clone())],
        ..ListRow::default()
    }));
    let items = hits.newest_first.iter();
    let items =
        items.map(|hit| json!({ "window": hit.window, "id": hit.id, "from": hit.origin, "preview": hit.preview }));
    let data = json!({ "items": Vec::from_iter(items), "related": hits.are_related, "older": older });

    let from_start = command.clone().with("--before", None);
    let search = Some(ListSearch { command: from_start.without_text(), text: command.text.clone() });
    let when_empty = if context.session.branch.user_messages.is_empty() && command.option("--agent").is_none() {
        "Nothing has been said yet."
    } else {
        "Nothing matches that."
    };
    let title = line(Tone::Bold, title(&command, &hits, role));
    let mut screen = Screen::list(Tab::History, title, ScreenList { rows, selected: 0, when_empty, search }, data);
    let next_role = ROLES.get(role.map_or(0, |index| index + 1)).map(|(name, ..)| *name);
    screen.keys.push(ScreenKey::go("ctrl+r", "role", from_start.with("--role", next_role).line()));
    if command.name == Name::Forget {
        screen.tab = None;
        screen.hint("Type /forget <id>. /windows history <text> finds the id of an older item.");
        return Ok(Pending::Ready(screen));
    }
    if context.team.agents()?.len() > 1 || !context.session.recalls.is_empty() {
        screen.keys.push(ScreenKey::go("ctrl+s", "whose", "/windows agents".into()));
        screen.hint("/windows agents lists the other histories.");
    }
    let whose = command.option("--agent").map(|address| format!(" --agent {address}")).unwrap_or_default();
    screen.hint(format!("/windows history{whose} --item <id> shows an item whole, and --help the filters."));
    Ok(Pending::Ready(screen))
}

fn role_index(name: &str) -> Result<usize> {
    match name {
        "user" | "you" | "me" => Ok(0),
        "model" | "assistant" => Ok(1),
        "tool" | "tools" => Ok(2),
        _ => bail!("There is no role {}. Type --role user, --role model or --role tool.", words::typed(name)),
    }
}

fn title(command: &CommandLine, hits: &Hits, role: Option<usize>) -> String {
    let start = match command.name {
        Name::Forget => "Pick what the model is to forget",
        _ if hits.are_related => "No exact match; related items",
        _ => "History, newest first",
    };
    let parts = [Some(start), command.option("--agent"), command.option("--window"), role.map(|index| ROLES[index].2)];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
}

fn rows(hits: &[Hit], command: &CommandLine) -> Vec<ListRow> {
    let window_width = hits.iter().map(|hit| hit.window.len()).max().unwrap_or_default();
    let origin_width = hits.iter().map(|hit| text::chars(&hit.origin)).max().unwrap_or_default().min(ORIGIN_CHARS);
    let row = |Hit { window, id, origin, preview }: &Hit| {
        let place = Span::new(Tone::Dim, format!("{window:window_width$} {id} "));
        let origin = Span::muted(format!("{:origin_width$}  ", text::head(origin, origin_width)));
        let mut reading = command.clone().with("--item", Some(id));
        reading.name = Name::History;
        let mut keys = vec![ScreenKey::enter("read", reading.line())];
        if command.name == Name::Forget {
            keys[0] = ScreenKey::new("enter", "forget", ScreenAction::Forget { id: id.clone() });
            keys.push(ScreenKey::new("ctrl+o", "read", ScreenAction::Open { line: reading.line() }));
        } else {
            keys.push(ScreenKey::forget(id));
        }
        ListRow { line: vec![place, origin, Span::plain(preview)], keys, ..ListRow::default() }
    };
    hits.iter().map(row).collect()
}

/// The pins that have `text`, newest first.
fn pins(context: &ViewContext, text: &str) -> Result<Vec<Hit>> {
    let branch = &context.session.branch;
    let mut pins = Vec::new();
    for &position in branch.pins.iter().rev() {
        let Some(HistoryItem { origin, preview, text: whole, .. }) =
            HistoryItem::at(context.session, context.host, position)?
        else {
            continue;
        };
        if whole.to_lowercase().contains(&text.to_lowercase()) {
            pins.push(Hit {
                window: branch.window_at(position).to_string(),
                id: branch.id(position).into(),
                origin,
                preview,
            });
        }
    }
    Ok(pins)
}

fn position_of(branch: &Branch, id: &str) -> Result<usize> {
    let position = branch.position(id);
    position.with_context(|| format!("There is no item {} here. Type /history to list the newest.", words::typed(id)))
}

/// The positions that `--window` and `--before` leave.
fn positions(branch: &Branch, command: &CommandLine) -> Result<Range<usize>> {
    let all = match command.option("--window") {
        Some(name) => branch.positions_of(words::window(name, branch.window(), "/history --window")?),
        None => 0..branch.len(),
    };
    let before = command.option("--before").map_or(Ok(all.end), |id| position_of(branch, id))?;
    Ok(all.start..before.clamp(all.start, all.end))
}

fn find(context: &mut ViewContext, command: &CommandLine, speaker: Option<Speaker>) -> Result<Pending<Hits>> {
    let mut history = ready!(open(context, command.option("--agent"))?);
    let scope = Scope { positions: positions(&history.session.branch, command)?, speaker, ..Scope::default() };
    let literal = if command.text.is_empty() { None } else { Some(Literal::new(&command.text, true)?) };
    let exact = match &literal {
        Some(literal) => scope.search(&history, literal, true),
        None => scope.list(&history).into_iter().rev().collect(),
    };
    let mut hits = Hits { has_more: exact.len() > ROWS, ..Hits::default() };
    // Each with the start of its match, where the ranking has found that.
    let mut found: Vec<_> = exact.iter().take(ROWS).map(|&position| (position, None)).collect();
    if found.is_empty() && literal.is_some() {
        ready!(history.index()?);
        let related = scope.related(&history, &command.text, MOST_RELATED);
        found = related.iter().map(|hit| (hit.position, hit.matches.first().map(|word| word.start))).collect();
        hits.are_related = !found.is_empty();
    }

    for (position, start) in found {
        let place = history.at(position);
        let text = place.text;
        let first_match = || Some(literal.as_ref()?.matches(place.record, text, &scope.tools).next()?.start);
        let start = start.or_else(first_match).unwrap_or_default();
        // The calls of our own tools are no part of what is listed or searched.
        let span = place.record.spans(text, &scope.tools).find(|span| span.end > start).unwrap_or(0..text.len());
        let mut preview = preview(&text[span.clone()], start.saturating_sub(span.start));
        if preview.is_empty() && place.record.images > 0 {
            preview = format!("({})", text::count(place.record.images.into(), "image"));
        }
        let origin = item::origin(place.record);
        hits.newest_first.push(Hit { window: place.window.to_string(), id: place.id.into(), origin, preview });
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

/// An item whole, opened at the text that was searched for.
fn item_screen(context: &mut ViewContext, command: &CommandLine, id: &str) -> Result<Pending<Screen>> {
    let history = ready!(open(context, command.option("--agent"))?);
    let History { session, host, .. } = history;
    let HistoryItem { position, origin, text, .. } =
        HistoryItem::named(session, host, id, "Type /history to list the items with their ids.")?;
    let at = Entry::billing(&session.lines(host, &[position])?).at;
    let place = history.at(position);
    let mut lines = vec![line(Tone::Plain, &text)];
    if place.record.images > 0 {
        lines.push(line(Tone::Dim, format!("({}, not shown)", text::count(place.record.images.into(), "image"))));
    }
    let title = vec![Span::new(Tone::Bold, format!("{} {id} · {origin} · ", place.window)), Span::time(at)];
    let data = json!({ "window": place.window.to_string(), "id": id, "from": origin, "at": at, "text": text });
    let page = ScreenPage { lines, find: command.text.clone(), is_document: false };
    let mut screen = Screen::page(Tab::History, title, page, data);

    let list = |positions| Scope { positions, ..Scope::default() }.list(&history);
    let line_for = |&position: &usize| command.clone().with("--item", Some(history.at(position).id)).without_text();
    let (earlier, later) =
        (list(0..position).last().map(line_for), list(position + 1..session.branch.len()).first().map(line_for));
    for (name, line) in [("earlier", &earlier), ("later", &later)] {
        screen.hints.extend(line.iter().map(|line| text::printable(&format!("One {name}: {line}"))));
    }
    screen.step_to(earlier, later);
    screen.keys.push(ScreenKey::forget(id));
    Ok(Pending::Ready(screen))
}
