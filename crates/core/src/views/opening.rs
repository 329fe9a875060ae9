//! `/opening`: what a new window would open with now. Nothing is stored.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::context::ViewContext;
use super::screen::{Line, ListRow, Screen, ScreenKey, ScreenList, ScreenPage, Span, Tab, Tone, line};
use super::words;
use crate::opening::{self, Next, RolloverPlan};
use crate::pi::{BlockKind, IMAGE_TOKENS};
use crate::stored::{Cause, Part, Rollover, Source, StoredOpening};

/// A part of an opening or a message of a window, with its size. Its keys are those of `--json`.
#[derive(Serialize)]
pub struct SizedPiece {
    /// The item that it is, or repeats.
    pub id: Option<String>,
    pub from: String,
    pub tokens: usize,
    pub preview: String,
}

impl SizedPiece {
    pub fn line(&self) -> Line {
        vec![Span::muted(format!("{:>6}  {:13}  ", words::tokens(self.tokens), self.from)), Span::plain(&self.preview)]
    }

    fn forget_key(&self) -> Option<ScreenKey> {
        self.id.as_deref().map(|id| ScreenKey::forget(id, &self.preview))
    }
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
    let pieces = pieces(context, &opening)?;
    if !argument.is_empty() {
        return part_screen(&opening, &pieces, argument);
    }
    let mut rows = Vec::new();
    for (number, piece) in (1..).zip(&pieces) {
        let keys =
            [ScreenKey::enter("read", format!("/windows opening {number}"))].into_iter().chain(piece.forget_key());
        rows.push(ListRow::new([line(Tone::Dim, format!("{number:3}")), piece.line()].concat(), keys.collect()));
    }
    let title = format!("A new window would open with {} tokens", words::tokens(opening.tokens));
    let data = json!({ "tokens": opening.tokens, "parts": pieces });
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

fn part_screen(opening: &StoredOpening, pieces: &[SizedPiece], argument: &str) -> Result<Screen> {
    let total = pieces.len();
    let number: usize = argument.parse().ok().filter(|number| (1..=total).contains(number)).with_context(|| {
        format!("There is no part {}. Type /opening for the list, or /opening 1 to {total}.", words::typed(argument))
    })?;
    let (piece, Part { label, body, end, .. }) = (&pieces[number - 1], &opening.parts[number - 1]);
    let text = format!("{label}{body}{end}");
    let title = format!("Part {number} of {total} · {} · {} tokens", piece.from, words::tokens(piece.tokens));
    let page = ScreenPage::of(vec![line(Tone::Plain, text.trim_end())]);
    let mut screen = Screen::page(Tab::Context, line(Tone::Bold, title), page, json!({ "text": text }));
    let line_for = |number: usize| (1..=total).contains(&number).then(|| format!("/windows opening {number}"));
    screen.step_to(line_for(number - 1), line_for(number + 1));
    screen.keys.extend(piece.forget_key());
    Ok(screen)
}

/// A piece for each part of `opening`.
pub fn pieces(context: &ViewContext, opening: &StoredOpening) -> Result<Vec<SizedPiece>> {
    let branch = &context.session.branch;
    let mut pieces = Vec::new();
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
        let preview = match part.source.note() {
            Some(path) => format!("{path}: {}", part.body),
            None if part.body.is_empty() => part.label.clone(),
            None => part.body.clone(),
        };
        let mut tokens = part.tokens();
        if let Some(position) = position.filter(|_| part.has_images) {
            let message = context.session.message(context.host, position)?.unwrap_or_default();
            tokens += message.content.blocks(BlockKind::Image).count() * IMAGE_TOKENS;
        }
        let id = part.source.entry().map(|id| id.to_string());
        pieces.push(SizedPiece { id, from: name.into(), tokens, preview: words::preview(&preview) });
    }
    Ok(pieces)
}
