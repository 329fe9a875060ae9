//! The context tab: what fills this window, by kind and by item.

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::json;

use super::context::ViewContext;
use super::item::{self, ListedItem};
use super::opening::{self, SizedPiece};
use super::screen::{ListRow, Screen, ScreenKey, ScreenList, Span, Tab, Tone, line};
use super::words;
use crate::pi::Role;
use crate::session::{Item, gist};

const LARGEST_ITEMS: usize = 30;
const BAR_CELLS: usize = 10;
/// Our sizes are estimates. What the provider counts beyond them is shown once it is more than a tenth of all.
const UNEXPLAINED_DIVISOR: usize = 10;

fn kind(item: &Item) -> &'static str {
    match item.role {
        Role::User | Role::BashExecution => "your messages",
        Role::Assistant => "the model's replies and calls",
        Role::ToolResult => "tools' results",
        Role::CompactionSummary => "the window's opening",
        _ => "other messages",
    }
}

pub fn screen(context: &mut ViewContext) -> Result<Screen> {
    let next = opening::preview(context)?.details;
    let session = &*context.session;
    let used = session.budget.used(context.limits);
    let mut items: Vec<_> = session.window.items.values().filter(|item| item.tokens > 0).collect();
    items.sort_by_key(|item| std::cmp::Reverse(item.tokens));

    let mut kinds = IndexMap::from([("system prompt and tools", context.limits.fixed)]);
    for item in &items {
        *kinds.entry(kind(item)).or_default() += item.tokens;
    }
    let unexplained = used.saturating_sub(kinds.values().sum());
    if unexplained > used / UNEXPLAINED_DIVISOR {
        kinds.insert("counted by the provider beyond our estimates", unexplained);
    }
    kinds.sort_by(|_, one, _, other| other.cmp(one));

    let largest = largest(context, &items)?;
    let row = |piece: &SizedPiece| {
        let keys = piece.id.as_deref().map(|id| ScreenKey::read_and_forget(id, &piece.preview));
        ListRow::new(piece.line(), keys.unwrap_or_default())
    };
    let rows = largest.iter().map(row).collect();

    let window = session.branch.window().to_string();
    let room = session.budget.armed_limits(context.limits).fence().unwrap_or(context.limits.window);
    let data = json!({
        "window": window, "tokens": used, "room": room, "kinds": kinds, "largest": largest,
        "new_window_tokens": next.tokens_after,
    });
    let mut title =
        line(Tone::Bold, format!("{window} holds {} of {} tokens", words::tokens(used), words::tokens(room)));
    title.push(Span::muted(format!(" · a new window would open with {}", words::tokens(next.tokens_after))));
    let list = ScreenList { rows, when_empty: "This window has no messages yet.", ..ScreenList::default() };
    let mut screen = Screen::list(Tab::Context, title, list, data);
    for (kind, tokens) in kinds {
        let figures = format!("{} {:>6}  ", words::bar(tokens, used, BAR_CELLS), words::tokens(tokens));
        screen.facts.push(vec![Span::muted(figures), Span::plain(kind)]);
    }
    screen.keys.push(ScreenKey::go("ctrl+o", "new window", "/windows opening".into()));
    screen.hint("/windows opening lists what a new window would open with.");
    Ok(screen)
}

/// The largest of the opening's parts and of `items`, which are largest first.
fn largest(context: &ViewContext, items: &[&Item]) -> Result<Vec<SizedPiece>> {
    let session = &*context.session;
    let opening = session.window.opening.as_ref().filter(|opening| !opening.is_outdated);
    let mut largest = opening.map_or(Ok(Vec::new()), |opening| opening::pieces(context, &opening.stored))?;
    for item in items.iter().take(LARGEST_ITEMS) {
        let Some((record, text)) = item::read(session, context.host, item.position)? else { continue };
        let ListedItem { id, from, preview, .. } = ListedItem::new(&session.branch, item.position, &record, &text, 0);
        let preview = call_of(context, item)?.unwrap_or(preview);
        largest.push(SizedPiece { id: Some(id), from, tokens: item.tokens, preview });
    }
    largest.sort_by_key(|item| std::cmp::Reverse(item.tokens));
    largest.truncate(LARGEST_ITEMS);
    Ok(largest)
}

/// The call that a result answers, in a few words. That says more than the result's start.
fn call_of(context: &ViewContext, item: &Item) -> Result<Option<String>> {
    let mut items = context.session.window.items.values();
    let response = items.rfind(|other| other.role == Role::Assistant && other.position < item.position);
    let Some((call, response)) = item.call.as_ref().zip(response) else { return Ok(None) };
    let response = context.session.message(context.host, response.position)?.unwrap_or_default();
    Ok(response.content.calls().find(|block| block.id == call.id && block.name == call.name).map(gist))
}
