//! `/opening`: what a new window would open with now. Nothing is stored.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::context::ViewContext;
use super::screen::{ListRow, Screen, ScreenKey, ScreenList, ScreenPage, Span, Tab, Tone, line};
use super::words;
use crate::opening::{self, Next, RolloverPlan};
use crate::pi::{BlockKind, IMAGE_TOKENS};
use crate::stored::{Cause, Part, Rollover, Source, StoredOpening};
use crate::text::count;

/// A longer message is not offered as the text of a pin.
const PINNED_CHARS: usize = 2000;

/// A part of an opening, as a row shows it. Its keys are those of `--json`.
#[derive(Serialize)]
pub struct Section {
    pub name: &'static str,
    /// The id of the item that it repeats.
    pub item: Option<String>,
    pub tokens: usize,
    #[serde(skip)]
    pub preview: String,
    /// As the model gets it.
    text: String,
    /// What a pin made from it would say.
    #[serde(skip)]
    pin: Option<String>,
}

/// The rollover that `/rollover --now` would store.
pub fn preview(context: &mut ViewContext) -> Result<Rollover> {
    let host = context.host;
    let (session, opening_context) = context.for_opening();
    let next = if session.branch.is_mid_work() { Next::Continue } else { Next::Wait };
    opening::for_rollover(session, host, &opening_context, &RolloverPlan::new(Cause::Manual, next), None)
}

pub fn screen(context: &mut ViewContext, argument: &str) -> Result<Screen> {
    let Rollover { details: rollover, opening } = preview(context)?;
    let sections = sections(context, &opening)?;
    if !argument.is_empty() {
        return section_screen(&sections, argument);
    }
    let number_width = sections.len().to_string().len();
    let name_width = sections.iter().map(|section| section.name.len()).max().unwrap_or_default();
    let mut rows = Vec::new();
    for (number, section) in (1..).zip(&sections) {
        let columns =
            format!("{number:>number_width$} {:>6}  {:name_width$}  ", words::tokens(section.tokens), section.name);
        let mut keys = vec![ScreenKey::enter("read", format!("/windows opening {number}"))];
        keys.extend(section.keys());
        let line = vec![Span::muted(columns), Span::plain(&section.preview)];
        rows.push(ListRow { line, whole_text: section.text.clone(), keys, ..ListRow::default() });
    }
    let title = format!("A new window would open with {} tokens", words::tokens(opening.tokens));
    let data = json!({ "tokens": opening.tokens, "parts": sections });
    let list = ScreenList { rows, ..ScreenList::default() };
    let mut screen = Screen::list(Tab::Context, line(Tone::Bold, title), list, data);
    let (after, before) = (words::tokens(rollover.tokens_after), words::tokens(rollover.tokens_before));
    screen.facts = vec![
        line(Tone::Muted, format!("With the system prompt and tools that is {after}, against {before} now.")),
        line(Tone::Muted, "/rollover --now gives this. /rollover has the model save its notes first."),
    ];
    screen.keys.push(ScreenKey::go("ctrl+o", "back", "/windows context".into()));
    screen.hint("/windows opening <number> shows a part whole.");
    Ok(screen)
}

fn section_screen(sections: &[Section], argument: &str) -> Result<Screen> {
    let total = sections.len();
    let number = argument.parse().ok().filter(|number| (1..=total).contains(number)).with_context(|| {
        format!("There is no part {}. Type /opening for the list, or /opening 1 to {total}.", words::typed(argument))
    })?;
    let section: &Section = &sections[number - 1];
    let title = format!("Part {number} of {total} · {} · {} tokens", section.name, words::tokens(section.tokens));
    let page = ScreenPage::of(vec![line(Tone::Plain, section.text.trim_end())]);
    let mut screen = Screen::page(Tab::Context, line(Tone::Bold, title), page, json!(section));
    let line_for = |number: usize| (1..=total).contains(&number).then(|| format!("/windows opening {number}"));
    screen.step_to(line_for(number - 1), line_for(number + 1));
    screen.keys.extend(section.keys());
    Ok(screen)
}

impl Section {
    fn keys(&self) -> Vec<ScreenKey> {
        let pin = self.pin.as_deref().map(ScreenKey::pin);
        pin.into_iter().chain(self.item.as_deref().map(|id| ScreenKey::forget(id, &self.preview))).collect()
    }
}

pub fn sections(context: &ViewContext, opening: &StoredOpening) -> Result<Vec<Section>> {
    let branch = &context.session.branch;
    let mut sections = Vec::new();
    for part in &opening.parts {
        let position = part.source.entry().and_then(|id| branch.position(id));
        let is_request = |at| branch.user_messages.binary_search_by_key(&at, |message| message.position).is_ok();
        let is_request = position.is_some_and(is_request);
        let name = match &part.source {
            Source::Note(_) => "note",
            Source::Own if part.body.is_empty() => "guidance",
            Source::Own => "overview",
            Source::Log(_) => "call made",
            Source::Call(..) => "recent call",
            Source::Message(_) if is_request => "your message",
            Source::Message(_) if position.is_some_and(|position| branch.pins.contains(&position)) => "your pin",
            Source::Message(_) => "other message",
            Source::Work(_) if position == branch.last_answer => "last reply",
            Source::Work(_) => "recent work",
        };
        let text = format!("{}{}{}", part.label, part.body, part.end);
        let preview: &str = match part.source.note() {
            Some(path) => &format!("{path}: {}", part.body),
            None if part.body.is_empty() => &text,
            // Such a line is the result's id, and then the call.
            None if matches!(part.source, Source::Log(_)) => text.split_once(": ").unwrap_or_default().1,
            None => &part.body,
        };
        let is_pinnable = is_request && part.body.len() <= PINNED_CHARS;
        let images = image_count(context, part)?;
        sections.push(Section {
            name,
            item: part.source.entry().map(|id| id.to_string()),
            tokens: part.tokens() + images * IMAGE_TOKENS,
            preview: match images {
                0 => words::preview(preview),
                images => format!("({}) {}", count(images, "image"), words::preview(preview)),
            },
            pin: is_pinnable.then(|| part.body.clone()),
            text,
        });
    }
    Ok(sections)
}

fn image_count(context: &ViewContext, part: &Part) -> Result<usize> {
    let session = &context.session;
    let Some(position) = part.source.entry().filter(|_| part.has_images).and_then(|id| session.branch.position(id))
    else {
        return Ok(0);
    };
    Ok(session.message(context.host, position)?.unwrap_or_default().content.blocks(BlockKind::Image).count())
}
