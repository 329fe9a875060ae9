//! The history tab: the newest items or those that a search finds, of this session or another. `/forget` picks from it.

use anyhow::{Context, Result};
use serde_json::json;

use super::command_line::{CommandLine, Name};
use super::context::ViewContext;
use super::item::{self, ListedItem};
use super::screen::{ListRow, ListSearch, Screen, ScreenKey, ScreenList, Span, Tab, Tone, line};
use super::words;
use crate::history::{History, Literal, MOST_RELATED, Pending, Scope, Speaker, ready};
use crate::ids::WindowId;
use crate::team::HistorySource;
use crate::text;

const ROWS: usize = 50;
const ORIGIN_CHARS: usize = 14;
/// The values of `--role`, in the order in which a key steps through them, with what each is called on the screen.
const ROLES: [(&str, Speaker, &str); 3] = [
    ("user", Speaker::User, "only yours"),
    ("model", Speaker::Assistant, "only the model's"),
    ("tool", Speaker::Tool, "only tools' results"),
];

#[derive(Default)]
struct Hits {
    newest_first: Vec<ListedItem>,
    /// The command line for those that do not fit.
    older: Option<String>,
    /// Nothing has the text as typed, and these have some of its words.
    are_related: bool,
}

pub fn screen(context: &mut ViewContext, command: &CommandLine) -> Result<Pending<Screen>> {
    let has_other_histories = context.team.sources(context.session).len() > 1;
    let source = HistorySource::named(command.option("--agent"), context.team.me(), context.session)?;
    let mut history = ready!(context.team.open(&source, context.session, context.host)?);
    ready!(history.load()?);
    let branch = &history.session.branch;
    if let Some(id) = command.option("--item") {
        return item::screen(&history, command, id).map(Pending::Ready);
    }
    if branch.position(&command.text).is_some() && !command.is_text_quoted {
        return item::screen(&history, command, &command.text).map(Pending::Ready);
    }
    let role = command.option("--role").map(role_index).transpose()?;
    let hits = ready!(find(&mut history, command, role.map(|index| ROLES[index].1))?);

    let heading = match command.name {
        Name::Forget => "Pick what the model is to forget",
        _ if hits.are_related => "No exact match; related items",
        _ => "History, newest first",
    };
    let title =
        [Some(heading), command.option("--agent"), command.option("--window"), role.map(|index| ROLES[index].2)];
    let title = line(Tone::Bold, Vec::from_iter(title.into_iter().flatten()).join(" · "));
    let from_start = command.clone().with("--before", None);
    let list = ScreenList {
        rows: rows(&hits, command),
        selected: 0,
        when_empty: if branch.user_messages.is_empty() {
            "Nothing has been said yet."
        } else {
            "Nothing matches that."
        },
        search: Some(ListSearch { command: from_start.without_text(), text: command.text.clone() }),
    };
    let data = json!({ "items": hits.newest_first, "related": hits.are_related, "older": hits.older });
    let mut screen = Screen::list(Tab::History, title, list, data);
    let next_role = ROLES.get(role.map_or(0, |index| index + 1)).map(|(name, ..)| *name);
    screen.keys.push(ScreenKey::go("ctrl+r", "role", from_start.with("--role", next_role).line()));
    if command.name == Name::Forget {
        screen.tab = None;
        screen.hint("Type /forget <id>. /windows history <text> finds the id of an older item.");
    } else {
        screen.hint("With an id in place of a text, this shows an item whole. --help lists the filters.");
        screen.keys.extend(has_other_histories.then(|| ScreenKey::go("ctrl+s", "whose", "/windows agents".into())));
    }
    Ok(Pending::Ready(screen))
}

fn role_index(name: &str) -> Result<usize> {
    ROLES.iter().position(|(known, ..)| *known == name).with_context(|| {
        format!("There is no role {}. Type --role user, --role model or --role tool.", words::typed(name))
    })
}

fn rows(hits: &Hits, command: &CommandLine) -> Vec<ListRow> {
    let items = &hits.newest_first;
    let window_width = items.iter().map(|item| item.window.len()).max().unwrap_or_default();
    let origin_width = items.iter().map(|item| text::chars(&item.from)).max().unwrap_or_default().min(ORIGIN_CHARS);
    let mut rows = Vec::new();
    for ListedItem { window, id, from, preview } in items {
        let place = Span::new(Tone::Dim, format!("{window:window_width$} {id} "));
        let origin = Span::muted(format!("{:origin_width$}  ", text::head(from, origin_width)));
        let mut reading = command.clone().with("--item", Some(id));
        reading.name = Name::History;
        let (mut read, mut forget) = (ScreenKey::enter("read", reading.line()), ScreenKey::forget(id, preview));
        if command.name == Name::Forget {
            (forget.key, read.key) = ("enter", "ctrl+o");
        }
        rows.push(ListRow::new(vec![place, origin, Span::plain(preview)], vec![read, forget]));
    }
    if let Some(older) = &hits.older {
        rows.push(ListRow::new(
            line(Tone::Dim, format!("… older: {older}")),
            vec![ScreenKey::enter("show", older.clone())],
        ));
    }
    rows
}

fn find(history: &mut History, command: &CommandLine, speaker: Option<Speaker>) -> Result<Pending<Hits>> {
    let History { session, host, .. } = *history;
    let branch = &session.branch;
    let window = command.option("--window").map(|name| WindowId::parse(name, branch.window()));
    let all = window.transpose()?.map_or(0..branch.len(), |window| branch.positions_of(window));
    let before = command.option("--before").map_or(Ok(all.end), |id| item::position_of(branch, id))?;
    let scope = Scope { positions: all.start..before.clamp(all.start, all.end), speaker, ..Scope::default() };
    let literal = if command.text.is_empty() { None } else { Some(Literal::new(&command.text, true)?) };
    let exact = match &literal {
        Some(literal) => scope.search(history, literal, true),
        None => scope.list(history).into_iter().rev().collect(),
    };
    let mut hits = Hits::default();
    // Each with the start of its match, where the ranking has found that.
    let mut found: Vec<_> = exact.iter().take(ROWS).map(|&position| (position, None)).collect();
    if exact.len() > ROWS {
        hits.older = Some(command.clone().with("--before", Some(branch.id(exact[ROWS - 1]))).line());
    } else if exact.is_empty() && literal.is_some() {
        ready!(history.index()?);
        let related = scope.related(history, &command.text, MOST_RELATED);
        found = related.iter().map(|hit| (hit.position, hit.matches.first().map(|word| word.start))).collect();
        hits.are_related = !found.is_empty();
    }

    // Pins are in no history, but can be forgotten.
    for &position in branch.pins.iter().rev().filter(|_| command.name == Name::Forget && before == all.end) {
        let Some((record, text)) = item::read(session, host, position)? else { continue };
        if text.to_lowercase().contains(&command.text.to_lowercase()) {
            hits.newest_first.push(ListedItem::new(branch, position, &record, &text, 0));
        }
    }
    for (position, start) in found {
        let place = history.at(position);
        let first_match = || Some(literal.as_ref()?.matches(place.record, place.text, &scope.tools).next()?.start);
        let start = start.or_else(first_match).unwrap_or_default();
        hits.newest_first.push(ListedItem::new(branch, position, place.record, place.text, start));
    }
    Ok(Pending::Ready(hits))
}
