//! One row of a list or a search, with the regions that a read can open.

use std::ops::Range;

use serde::Serialize;

use super::archive::Place;
use super::record::{Speaker, ToolFilter};
use crate::text;

const MAX_REGIONS: usize = 3;
const MATCHES_PER_REGION: usize = 4;
/// A region reads this many chars on each side of its matches.
const CONTEXT_CHARS: usize = 200;
/// Below this preview size a row has room for one region only.
const ROOMY_CHARS: usize = 100;

#[derive(Serialize)]
pub struct Row {
    pub window_id: String,
    pub item_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    pub role: Speaker,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    chars: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    image_count: Option<u16>,
    pub truncated_content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    regions: Option<Vec<Region>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more_matches_in_item: Option<bool>,
}

#[derive(Serialize)]
struct Region {
    matches: Vec<Match>,
    offset_chars: usize,
    limit_chars: usize,
}

#[derive(Serialize)]
struct Match {
    start: usize,
    end: usize,
}

/// At most `width` chars of `text`, with `found` near their start.
pub fn excerpt(text: &str, found: Range<usize>, width: usize) -> &str {
    let spare = width.saturating_sub(text::chars(&text[found.clone()]));
    let after = text::chars(text::head(&text[found.end..], spare));
    let before = text::tail(&text[..found.start], (spare / 4).max(spare - after));
    text::head(&text[found.start - before.len()..], width)
}

impl Row {
    /// A row that shows the start of the item.
    pub fn new(place: Place, filter: &ToolFilter, width: usize) -> Self {
        let text = place.text;
        Self::showing(place, place.record.spans(text, filter).flat_map(|span| text[span].chars()).take(width).collect())
    }

    fn showing(place: Place, shown: String) -> Self {
        let record = place.record;
        Self {
            window_id: place.window.to_string(),
            item_id: place.id.to_owned(),
            agent_name: None,
            role: record.speaker,
            source: record.source(),
            chars: record.chars,
            image_count: (record.images > 0).then_some(record.images),
            truncated_content: shown,
            regions: None,
            more_matches_in_item: None,
        }
    }

    /// A row that shows the first of `matches`, which are byte ranges in order.
    pub fn found(place: Place, filter: &ToolFilter, width: usize, matches: impl Iterator<Item = Range<usize>>) -> Self {
        let text = place.text;
        let mut matches = matches.peekable();
        let row = if let Some(first) = matches.peek()
            && let Some(span) = place.record.spans(text, filter).find(|span| span.contains(&first.start))
        {
            let within = first.start - span.start..first.end.min(span.end) - span.start;
            Self::showing(place, excerpt(&text[span], within, width).to_owned())
        } else {
            Self::new(place, filter, width)
        };
        let (most, per_region) = if width < ROOMY_CHARS { (1, 1) } else { (MAX_REGIONS, MATCHES_PER_REGION) };
        let mut regions = Vec::<Region>::new();
        let mut more = false;
        // Where the last match starts, in bytes and in chars.
        let mut byte = 0;
        let mut char = 0;
        for bytes in matches {
            char += text::chars(&text[byte..bytes.start]);
            byte = bytes.start;
            let found = Match { start: char, end: char + text::chars(&text[bytes]) };
            let end = (found.end + CONTEXT_CHARS).min(place.record.chars as usize);
            let near = |region: &Region| found.start <= region.offset_chars + region.limit_chars;
            if regions.last().is_none_or(|region| !near(region) || region.matches.len() == per_region) {
                more = regions.len() == most;
                if more {
                    break;
                }
                regions.push(Region {
                    matches: vec![],
                    offset_chars: char.saturating_sub(CONTEXT_CHARS),
                    limit_chars: 0,
                });
            }
            let region = regions.last_mut().expect("just checked");
            region.limit_chars = end - region.offset_chars;
            region.matches.push(found);
        }
        Self { regions: Some(regions), more_matches_in_item: Some(more), ..row }
    }
}
