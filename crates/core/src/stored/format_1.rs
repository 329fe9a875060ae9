//! Reads an opening of format 1, which stored its text once, and lists that divide that text into parts.

use serde::Deserialize;

use super::opening::{Carried, Part, Source, StoredOpening};
use super::work_log::{Caller, LogSource};
use crate::ids::{Agent, EntryId};

#[derive(Deserialize)]
pub struct Layout {
    agent: Agent,
    tokens: usize,
    parts: PartLists,
    loose_ends: String,
    /// Version 0.1.0 has none of these three.
    usable: Option<usize>,
    #[serde(default)]
    tools: Vec<String>,
    carried: Option<CarriedByLevel>,
}

#[derive(Deserialize)]
struct CarriedByLevel {
    level: String,
    #[serde(flatten)]
    rest: Carried,
}

/// Each list but `items` names a part by its index.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PartLists {
    /// For each part, the UTF-8 lengths of its label, its body and its end.
    bytes: Vec<usize>,
    /// The messages, which come first among the parts that have an end and are not work.
    items: Vec<EntryId>,
    work: Vec<(usize, EntryId, Shown)>,
    images: Vec<(usize, EntryId)>,
    notes: Vec<(usize, String)>,
    /// The parts that hold terminal escapes, of which the text has only pictures.
    exact: Vec<(usize, [String; 3])>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shown {
    Text,
    Call(usize),
    LogLine(usize, EntryId),
}

/// `None` if the text does not match the layout.
pub fn upgrade(layout: Layout, text: &str) -> Option<StoredOpening> {
    let Layout { agent, tokens, parts: lists, loose_ends, usable, tools, carried } = layout;
    let mut parts = divide(text, &lists.bytes)?;
    for (index, [label, body, end]) in lists.exact {
        *parts.get_mut(index)? = Part::new(Source::Own, label, body, end);
    }
    for (index, _) in lists.images {
        parts.get_mut(index)?.has_images = true;
    }
    for (index, path) in lists.notes {
        parts.get_mut(index)?.source = Source::Note(path);
    }
    for (index, id, shown) in lists.work {
        parts.get_mut(index)?.source = match shown {
            Shown::Text => Source::Work(id),
            Shown::Call(call) => Source::Call(id, call),
            Shown::LogLine(call, result) => Source::Log(LogSource { by: Caller::Model, response: id, call, result }),
        };
    }
    let messages = parts.iter_mut().filter(|part| matches!(part.source, Source::Own) && !part.end.is_empty());
    for (part, id) in messages.zip(lists.items) {
        part.source = Source::Message(id);
    }
    if carried.is_none() {
        // Version 0.1.0 kept a note and the indexes in a label. They are bodies, which filters must see.
        for part in parts.iter_mut().skip(1).filter(|part| part.source.entry().is_none()) {
            part.body = std::mem::take(&mut part.label);
        }
    }
    let carried = carried.map(|carried| Carried { has_log: carried.level != "nothing", ..carried.rest });
    let carried = Carried { loose_ends, ..carried.unwrap_or_default() };
    Some(StoredOpening { agent, fitted_after: None, tokens, usable, tools, carried, parts })
}

fn divide(mut text: &str, lengths: &[usize]) -> Option<Vec<Part>> {
    let mut take = |bytes: usize| {
        let (taken, rest) = text.split_at_checked(bytes)?;
        text = rest;
        Some(taken.to_owned())
    };
    let mut parts = Vec::new();
    for lengths in lengths.chunks_exact(3) {
        if !parts.is_empty() {
            take("\n\n".len())?;
        }
        parts.push(Part::new(Source::Own, take(lengths[0])?, take(lengths[1])?, take(lengths[2])?));
    }
    text.is_empty().then_some(parts)
}
