//! The history tools that list and search.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::Context;
use super::args::{Filters, ListItems, Listing, SearchItems};
use super::page::{List, Room, limit};
use crate::history::{Archive, Literal, Row, Scope, SharedArchive, Speaker, ToolFilter, rank};
use crate::session::WindowId;
use crate::team::Agent;
use crate::text;

const LIST_CHARS: usize = 6000;
const RELATED_ROWS: usize = 10;
const RELATED_MATCHES: usize = 2;

/// One agent's history, ready to be read.
struct View<'a> {
    shared: &'a SharedArchive,
    archive: &'a mut Archive,
    /// `None` for the caller.
    agent: Option<&'a str>,
}

pub(super) fn window_named(name: &str, last: WindowId) -> Result<WindowId> {
    let window = name.strip_prefix('w').and_then(|number| number.parse().ok()).map(WindowId);
    window
        .filter(|window| (1..=last.0).contains(&window.0))
        .with_context(|| format!("There is no window {}. Use one of w1 to {last}.", text::quoted(text::head(name, 40))))
}

impl Listing {
    fn is_recent_first(&self) -> bool {
        self.recent_first == Some(true)
    }

    /// The part of `range` from the cursor on. A cursor is a position, which later entries do not move, plus one:
    /// a model that fills in every argument sends 0 for none.
    fn rest(&self, range: std::ops::Range<usize>) -> std::ops::Range<usize> {
        match self.cursor.and_then(|cursor| cursor.checked_sub(1)) {
            Some(cursor) if self.is_recent_first() => range.start..range.end.min(cursor.saturating_add(1)),
            Some(cursor) => range.start.max(cursor)..range.end,
            None => range,
        }
    }

    fn ordered(&self, mut positions: Vec<usize>) -> Vec<usize> {
        if self.is_recent_first() {
            positions.reverse();
        }
        positions
    }
}

impl Filters {
    fn scope<'a>(&'a self, archive: &'a Archive, call_id: &str) -> Result<Scope<'a>> {
        let mut records = (0..archive.len()).rev().map(|position| archive.at(position).record);
        let running = records.find(|record| record.speaker == Speaker::Assistant).and_then(|last| last.call(call_id));
        let window = self.window_id.as_deref().map(|name| window_named(name, archive.last_window())).transpose()?;
        Ok(Scope {
            positions: self.listing.rest(window.map_or(0..archive.len(), |window| archive.window(window))),
            speaker: self.role,
            tools: ToolFilter { namespace: self.tool_namespace.as_deref(), name: self.tool_name.as_deref(), running },
        })
    }
}

impl<'a> View<'a> {
    fn signed(&self, mut row: Row<'a>) -> Row<'a> {
        row.agent_name = self.agent;
        row
    }
}

impl Context<'_> {
    /// The agent that `name` means, unless that is the caller.
    pub(super) fn other_agent(&self, name: Option<&str>) -> Result<Option<Agent>> {
        let agent = name.map(|name| Agent::parse(name, self.team.me())).transpose()?;
        Ok(agent.filter(|agent| agent != self.team.me()))
    }

    fn view(&mut self, listing: &Listing, read: impl FnOnce(View, Room) -> Result<Value>) -> Result<Value> {
        let room = self.room.at_most(LIST_CHARS);
        let Some(agent) = self.other_agent(listing.agent_name.as_deref())? else {
            let archive = &mut self.archive.of_own(self.file, self.session, self.host)?;
            return read(View { shared: self.archive, archive, agent: None }, room);
        };
        let (peer, _) = self.team.peer(&agent)?;
        let archive = &mut peer.archive.of_peer(&peer.file)?;
        read(View { shared: &peer.archive, archive, agent: Some(agent.as_str()) }, room)
    }

    pub(super) fn list_windows(&mut self, args: Listing) -> Result<Value> {
        let limit = limit("limit", args.limit, 50, 200)?;
        self.view(&args, |View { archive, .. }, room| {
            let rows = args.ordered(args.rest(1..archive.last_window().0 + 1).collect());
            let row = |&number: &usize, _| {
                let window = WindowId(number);
                json!({ "window_id": window.to_string(), "item_count": archive.shown_in(archive.window(window)).len() })
            };
            List { key: "windows", rows: &rows, limit, width: 0, room }.fill(row, |&number| number + 1)
        })
    }

    pub(super) fn list_items(&mut self, ListItems { filters, max_chars_per_item }: ListItems) -> Result<Value> {
        let (listing, running) = (&filters.listing, self.call_id);
        let width = max_chars_per_item.unwrap_or(self.settings.preview_chars).min(LIST_CHARS);
        let limit = limit("limit", listing.limit, 50, 200)?;
        self.view(listing, |view, room| {
            let scope = filters.scope(view.archive, running)?;
            let rows = listing.ordered(scope.list(view.archive));
            let mut reader = view.archive.texts.reader();
            let row = |&at: &usize, width| {
                let place = view.archive.at(at);
                view.signed(Row::new(place, reader.text(place.slot), &scope.tools, width))
            };
            List { key: "items", rows: &rows, limit, width, room }.fill(row, |&at| at + 1)
        })
    }

    pub(super) fn search_items(
        &mut self,
        SearchItems { query, filters }: SearchItems,
        ignore_case: bool,
    ) -> Result<Value> {
        let (listing, running) = (&filters.listing, self.call_id);
        let literal = Literal::new(&query, ignore_case)?;
        let (limit, width) = (limit("limit", listing.limit, 20, 200)?, self.settings.preview_chars.min(LIST_CHARS));
        self.view(listing, |view, room| {
            let scope = filters.scope(view.archive, running)?;
            let rows = listing.ordered(scope.search(view.archive, &literal));
            if !rows.is_empty() {
                let mut reader = view.archive.texts.reader();
                let row = |&at: &usize, width| {
                    let place = view.archive.at(at);
                    let text = reader.text(place.slot);
                    view.signed(Row::found(
                        place,
                        text,
                        &scope.tools,
                        width,
                        literal.matches(place.record, text, &scope.tools),
                    ))
                };
                return List { key: "items", rows: &rows, limit, width, room }.fill(row, |&at| at + 1);
            }
            view.shared.index(view.archive)?;
            let scope = filters.scope(view.archive, running)?;
            let limit = limit.min(RELATED_ROWS);
            let rows = rank(view.archive, &query, limit, |at| scope.admits(view.archive, at));
            let mut reader = view.archive.texts.reader();
            let related = List { key: "related", rows: &rows, limit, width, room }.share(|hit, width| {
                let matches = hit.matches.iter().take(RELATED_MATCHES).cloned();
                let place = view.archive.at(hit.position);
                view.signed(Row::found(place, reader.text(place.slot), &scope.tools, width, matches))
            });
            Ok(json!({ "items": [], "related": related }))
        })
    }
}
