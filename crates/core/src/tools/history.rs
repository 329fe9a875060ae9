//! The history tools that list and search.

use std::ops::Range;

use anyhow::Result;

use super::ToolContext;
use super::args::{Filters, ListItems, Listing, Search, SearchItems};
use super::page::{Candidates, Count};
use super::results::{ItemList, WindowCount, WindowList};
use super::source::split_window_id;
use crate::history::{History, Literal, MOST_RELATED, Pending, Row, Scope, Speaker, ToolFilter, ready};
use crate::ids::WindowId;

const LIST_CHARS: usize = 6000;
const LISTED: Count = Count { name: "limit", default: 50, max: 200 };
const FOUND: Count = Count { name: "limit", default: 20, max: 200 };
const RELATED_MATCHES: usize = 2;

/// What the rows of a history that is not the caller's own say of it.
struct RowLabel {
    agent_name: Option<String>,
    window_prefix: String,
}

impl RowLabel {
    fn on(&self, mut row: Row) -> Row {
        row.agent_name = self.agent_name.clone();
        row.window_id.insert_str(0, &self.window_prefix);
        row
    }
}

impl Listing {
    fn is_recent_first(&self) -> bool {
        self.recent_first == Some(true)
    }

    /// The part of `range` from the cursor on. A cursor is a position, which later entries do not move, plus one:
    /// a model that fills in every argument sends 0 for none.
    fn rest(&self, range: Range<usize>) -> Range<usize> {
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

fn cursor_at(position: &usize) -> usize {
    position + 1
}

impl Filters {
    fn scope<'a>(&'a self, history: &'a History, call_id: &str) -> Result<Scope<'a>> {
        let branch = &history.session.branch;
        let mut newest_first = (0..branch.len()).rev().map(|position| history.at(position).record);
        let last_response = newest_first.find(|record| record.speaker == Speaker::Assistant);
        let running = last_response.and_then(|response| response.call(call_id));
        let positions = match &self.window_id {
            Some(name) => branch.positions_of(WindowId::parse(split_window_id(name).1, branch.window())?),
            None => 0..branch.len(),
        };
        Ok(Scope {
            positions: self.listing.rest(positions),
            speaker: self.role,
            tools: ToolFilter { namespace: self.tool_namespace.as_deref(), name: self.tool_name.as_deref(), running },
        })
    }
}

impl ToolContext<'_> {
    fn load_history(&mut self, listing: &Listing, window_id: Option<&str>) -> Result<Pending<(History<'_>, RowLabel)>> {
        let source = self.source(listing.agent_name.as_deref(), window_id)?;
        let label = RowLabel { agent_name: source.address(), window_prefix: self.window_prefix(&source) };
        let mut history = ready!(self.team.open(&source, self.session, self.host)?);
        ready!(history.load()?);
        Ok(Pending::Ready((history, label)))
    }

    pub(super) fn list_windows(&mut self, listing: Listing) -> Result<Pending<WindowList>> {
        let limit = LISTED.read(listing.limit)?;
        let room = self.rooms.page.at_most(LIST_CHARS);
        let (history, _) = ready!(self.load_history(&listing, None)?);
        let numbers = listing.ordered(listing.rest(1..history.session.branch.window().0 + 1).collect());
        let row = |&number: &usize, _| {
            let window = WindowId(number);
            WindowCount { window_id: window.to_string(), item_count: history.item_count(window) }
        };
        let (windows, more) = Candidates { all: &numbers, limit, width: 0, room }.fill(row, cursor_at)?;
        Ok(Pending::Ready(WindowList { windows, more }))
    }

    pub(super) fn list_items(
        &mut self,
        ListItems { filters, max_chars_per_item }: ListItems,
    ) -> Result<Pending<ItemList>> {
        let width = max_chars_per_item.unwrap_or(self.settings.preview_chars).min(LIST_CHARS);
        let limit = LISTED.read(filters.listing.limit)?;
        let room = self.rooms.page.at_most(LIST_CHARS);
        let call_id = self.call_id;
        let (history, label) = ready!(self.load_history(&filters.listing, filters.window_id.as_deref())?);
        let scope = filters.scope(&history, call_id)?;
        let positions = filters.listing.ordered(scope.list(&history));
        let row = |&position: &usize, width| label.on(Row::new(history.at(position), &scope.tools, width));
        let (items, more) = Candidates { all: &positions, limit, width, room }.fill(row, cursor_at)?;
        Ok(Pending::Ready(ItemList { items, related: None, more }))
    }

    /// The simple set's search.
    pub(super) fn search_simply(&mut self, search: Search) -> Result<Pending<ItemList>> {
        let mut search = SearchItems::from(search);
        if let (Some(address), query) = self.split_query(&search.query) {
            search.filters.listing.agent_name = Some(address.to_owned());
            search.query = query.to_owned();
        }
        self.search_items(search, true)
    }

    pub(super) fn search_items(&mut self, search: SearchItems, ignore_case: bool) -> Result<Pending<ItemList>> {
        let SearchItems { query, filters } = search;
        let literal = Literal::new(&query, ignore_case)?;
        let limit = FOUND.read(filters.listing.limit)?;
        let width = self.settings.preview_chars.min(LIST_CHARS);
        let room = self.rooms.page.at_most(LIST_CHARS);
        let call_id = self.call_id;
        let (mut history, label) = ready!(self.load_history(&filters.listing, filters.window_id.as_deref())?);

        let scope = filters.scope(&history, call_id)?;
        let positions = scope.search(&history, &literal, filters.listing.is_recent_first());
        if !positions.is_empty() {
            let row = |&position: &usize, width| {
                let place = history.at(position);
                let matches = literal.matches(place.record, place.text, &scope.tools);
                label.on(Row::found(place, &scope.tools, width, matches))
            };
            let (items, more) = Candidates { all: &positions, limit, width, room }.fill(row, cursor_at)?;
            return Ok(Pending::Ready(ItemList { items, related: None, more }));
        }

        ready!(history.index()?);
        let scope = filters.scope(&history, call_id)?;
        let limit = limit.min(MOST_RELATED);
        let hits = scope.related(&history, &query, limit);
        let related = Candidates { all: &hits, limit, width, room }.share(|hit, width| {
            let matches = hit.matches.iter().take(RELATED_MATCHES).cloned();
            label.on(Row::found(history.at(hit.position), &scope.tools, width, matches))
        });
        Ok(Pending::Ready(ItemList { items: Vec::new(), related: Some(related), more: None }))
    }
}
