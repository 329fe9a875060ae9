//! `/history`: the model's own search and read, for the person.

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::json;

use crate::history::{Literal, Pending, Row, ready};
use crate::ids::Tool;
use crate::text::{self, one_line, printable};
use crate::tools::Workspace;
use crate::tools::results::ToolResult;

const HITS_SHOWN: usize = 100;
/// How much of a preview comes before its match.
const LEAD_CHARS: usize = 16;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct HistoryHit {
    window: String,
    item: String,
    origin: String,
    preview: String,
    related: bool,
}

fn hit(row: &Row, query: &Literal, related: bool) -> HistoryHit {
    // A narrow screen shows only the start of a preview, so the match moves there.
    let content = &row.truncated_content;
    let start = query.find(content).next().map_or(0, |found| found.start);
    let preview = &content[start - text::tail(&content[..start], LEAD_CHARS).len()..];
    HistoryHit {
        window: row.window_id.clone(),
        item: row.item_id.clone(),
        origin: one_line(row.origin()),
        preview: one_line(preview),
        related,
    }
}

pub fn find(workspace: &mut Workspace, query: String) -> Result<Pending<Vec<HistoryHit>>> {
    let literal = Literal::new(&query, true)?;
    let mut hits = Vec::new();
    let mut cursor = None;
    loop {
        let output = ready!(workspace.run(Tool::HistorySearch, json!({ "query": query, "cursor": cursor }))?);
        let ToolResult::Items(page) = output.result else { bail!("A search gave no list.") };
        hits.extend(page.items.iter().map(|row| hit(row, &literal, false)));
        hits.extend(page.related.iter().flatten().map(|row| hit(row, &literal, true)));
        cursor = page.more.map(|more| more.next_cursor);
        if cursor.is_none() || hits.len() >= HITS_SHOWN {
            return Ok(Pending::Ready(hits));
        }
    }
}

pub fn item(workspace: &mut Workspace, id: String) -> Result<Pending<String>> {
    let branch = &workspace.session.branch;
    let window = branch.window_at(branch.position(&id).context("That item is not on this branch.")?);
    let output = ready!(workspace.run(Tool::HistoryRead, json!({ "window_id": window.to_string(), "item_id": id }))?);
    let ToolResult::Text(page) = output.result else { bail!("A read gave no text.") };
    Ok(Pending::Ready(printable(&page.text)))
}
