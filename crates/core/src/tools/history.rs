//! The history tools that list and search.

use std::ops::Range;
use std::sync::MutexGuard;

use anyhow::Result;

use super::ToolContext;
use super::args::{Filters, ListItems, Listing, Search, SearchItems};
use super::page::{Candidates, Count};
use super::results::{ItemList, More, WindowCount, WindowList};
use super::source::split_window_id;
use crate::history::{
    Archive, Found, Literal, MOST_RELATED, Pending, Row, Scope, SharedArchive, Speaker, ToolFilter, ready,
};
use crate::ids::WindowId;
use crate::team::PeerHistory;

const LIST_CHARS: usize = 6000;
const LISTED: Count = Count { name: "limit", default: 50, max: 200 };
const FOUND: Count = Count { name: "limit", default: 20, max: 200 };
const RELATED_MATCHES: usize = 2;
/// What a result gains when its search stopped before the end.
const MINIMUM_FIELD: &str = r#","remaining_is_minimum":true"#;

/// One agent's history, ready to be read.
struct OpenHistory<'a> {
    shared: &'a SharedArchive,
    archive: MutexGuard<'a, Archive>,
    /// `None` for the caller's own.
    agent_name: Option<String>,
    window_prefix: String,
}

impl OpenHistory<'_> {
    fn with_agent_name(&self, mut row: Row) -> Row {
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
    fn scope<'a>(&'a self, archive: &'a Archive, call_id: &str) -> Result<Scope<'a>> {
        let mut newest_first = (0..archive.len()).rev().map(|position| archive.at(position).record);
        let last_response = newest_first.find(|record| record.speaker == Speaker::Assistant);
        let running = last_response.and_then(|response| response.call(call_id));
        let positions = match &self.window_id {
            Some(name) => archive.window(WindowId::parse(split_window_id(name).1, archive.last_window())?),
            None => 0..archive.len(),
        };
        Ok(Scope {
            positions: self.listing.rest(positions),
            speaker: self.role,
            tools: ToolFilter { namespace: self.tool_namespace.as_deref(), name: self.tool_name.as_deref(), running },
        })
    }
}

impl ToolContext<'_> {
    fn open_history(&mut self, listing: &Listing, window_id: Option<&str>) -> Result<Pending<OpenHistory<'_>>> {
        let address = window_id.and_then(|window_id| split_window_id(window_id).0);
        let source = self.source(address.or(listing.agent_name.as_deref()))?;
        let window_prefix = self.window_prefix(source.as_ref());
        let Some(source) = source else {
            let archive = ready!(self.archive.of_own(self.session_file, self.session, self.host)?);
            return Ok(Pending::Ready(OpenHistory { shared: self.archive, archive, agent_name: None, window_prefix }));
        };
        let PeerHistory { shared, archive, .. } = ready!(self.open_source(&source)?);
        Ok(Pending::Ready(OpenHistory { shared, archive, agent_name: Some(source.agent_name()), window_prefix }))
    }

    pub(super) fn list_windows(&mut self, listing: Listing) -> Result<Pending<WindowList>> {
        let limit = LISTED.read(listing.limit)?;
        let room = self.rooms.page.at_most(LIST_CHARS);
        let archive = ready!(self.open_history(&listing, None)?).archive;
        let numbers = listing.ordered(listing.rest(1..archive.last_window().0 + 1).collect());
        let row = |&number: &usize, _| {
            let window = WindowId(number);
            WindowCount { window_id: window.to_string(), item_count: archive.item_count(window) }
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
        let history = ready!(self.open_history(&filters.listing, filters.window_id.as_deref())?);
        let scope = filters.scope(&history.archive, call_id)?;
        let positions = filters.listing.ordered(scope.list(&history.archive));
        let mut texts = history.archive.texts.reader();
        let row = |&position: &usize, width| {
            let place = history.archive.at(position);
            history.with_agent_name(Row::new(place, texts.text(place.slot), &scope.tools, width))
        };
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
        let mut history = ready!(self.open_history(&filters.listing, filters.window_id.as_deref())?);

        let scope = filters.scope(&history.archive, call_id)?;
        let Found { positions, is_all } =
            scope.search(&history.archive, &literal, filters.listing.is_recent_first(), FOUND.max);
        if !positions.is_empty() {
            let mut texts = history.archive.texts.reader();
            let row = |&position: &usize, width| {
                let place = history.archive.at(position);
                let text = texts.text(place.slot);
                let matches = literal.matches(place.record, text, &scope.tools);
                history.with_agent_name(Row::found(place, text, &scope.tools, width, matches))
            };
            let room = if is_all { room } else { room.after(MINIMUM_FIELD).ok_or(room.too_small())? };
            let (items, more) = Candidates { all: &positions, limit, width, room }.fill(row, cursor_at)?;
            let more = more.map(|more| More { remaining_is_minimum: !is_all, ..more });
            return Ok(Pending::Ready(ItemList { items, related: None, more }));
        }

        ready!(history.shared.update_index(&mut history.archive));
        let scope = filters.scope(&history.archive, call_id)?;
        let limit = limit.min(MOST_RELATED);
        let hits = scope.related(&history.archive, &query, limit);
        let mut texts = history.archive.texts.reader();
        let related = Candidates { all: &hits, limit, width, room }.share(|hit, width| {
            let matches = hit.matches.iter().take(RELATED_MATCHES).cloned();
            let place = history.archive.at(hit.position);
            history.with_agent_name(Row::found(place, texts.text(place.slot), &scope.tools, width, matches))
        });
        Ok(Pending::Ready(ItemList { items: Vec::new(), related: Some(related), more: None }))
    }
}
