//! The messages that an opening repeats: the user's own words, what extensions attached to them, and Pi's summaries.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::context::{OpeningContext, Recipe};
use super::fit::{Kind, Piece};
use super::plan::Next;
use crate::pi::Host;
use crate::session::{Measure, RequestStatus, Session};
use crate::stored::ImageChoice;
use crate::tokens;

/// The tools of published extensions whose result is what the user answered in a dialog.
const ANSWER_TOOLS: [&str; 7] =
    ["question", "questionnaire", "ask", "ask_user", "ask_user_question", "AskUserQuestion", "interview"];
/// How many images come along, unless the request in progress has more.
const FEW_IMAGES: usize = 3;
/// The most images of a request in progress, for a model that declares no limit.
const MOST_IMAGES: usize = 20;
/// What a label and an end take: in full, with no ids, and as the mark before a line.
const LABEL_TOKENS: usize = 36;
const BRIEF_LABEL_TOKENS: usize = 12;
const LINE_MARK_TOKENS: usize = 2;
/// What is added by tags, a date, or a longer wording.
const ADDITION_TOKENS: usize = 18;
/// How much is shown of the call that opened a dialog.
pub const QUESTION_TOKENS: usize = 70;

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Pin,
    User(RequestStatus),
    /// A request that is still open, which was sent during the work and has had a response since.
    SeenSteer,
    /// The user's answer in a dialog that the response at this position opened.
    DialogAnswer {
        question: usize,
    },
    Extension,
    Summary,
}

pub struct CarriedMessage {
    pub position: usize,
    pub voice: Voice,
    /// The response that answered it, or the first that acted on it.
    pub response: Option<usize>,
    /// How many equal messages in a row it stands for. It is the last of them.
    pub times: usize,
    /// The position of a later message that has the skill which this one starts with.
    pub skill_is_in: Option<usize>,
    pub measure: Measure,
    pub piece: Piece,
}

impl CarriedMessage {
    pub fn is_open(&self) -> bool {
        matches!(self.voice, Voice::User(RequestStatus::Open) | Voice::SeenSteer)
    }

    /// Whether its briefest form is a line with a mark before it.
    pub fn needs_no_label(&self) -> bool {
        self.voice == Voice::User(RequestStatus::Answered) && self.times == 1 && self.measure.is_one_line
    }
}

/// What a pin takes in an opening.
pub fn pin_tokens(text: &str) -> usize {
    tokens::estimate(text) + LABEL_TOKENS + ADDITION_TOKENS
}

/// The messages before the recipe's boundary, in the branch's order.
pub fn gather(
    session: &mut Session,
    host: &dyn Host,
    context: &OpeningContext,
    recipe: &Recipe,
) -> Result<Vec<CarriedMessage>> {
    let mut found = candidates(session, context, recipe);
    found.retain(|&(position, ..)| position < recipe.boundary);
    found.sort_by_key(|&(position, ..)| position);
    session.measure(host, &found.iter().map(|&(position, ..)| position).collect::<Vec<_>>())?;

    let mut messages: Vec<CarriedMessage> = Vec::new();
    for (position, voice, response) in found {
        let Some(measure) = session.measure_of(position) else { continue };
        // A dialog's answers do not fold, since their questions differ, and with them their voices.
        let is_repeated = |last: &mut CarriedMessage| {
            let is_text_only = last.measure.images + measure.images == 0;
            is_text_only
                && (last.voice, last.measure.text_hash, last.measure.day) == (voice, measure.text_hash, measure.day)
        };
        let times = messages.pop_if(is_repeated).map_or(1, |last| last.times + 1);
        let piece = Piece::default();
        messages.push(CarriedMessage { position, voice, response, times, skill_is_in: None, measure, piece });
    }
    fold_skills(&mut messages);
    size_pieces(&mut messages, session);
    choose_images(&mut messages, session, context, recipe.carried.images);
    Ok(messages)
}

/// Each with its position, its voice and its response.
fn candidates(session: &Session, context: &OpeningContext, recipe: &Recipe) -> Vec<(usize, Voice, Option<usize>)> {
    let branch = &session.branch;
    let is_abandoned = recipe.next == Next::Wait || (recipe.next == Next::Prompt && branch.exchange.is_interrupted);
    let mut found = Vec::new();
    for message in &branch.user_messages {
        let voice = match message.status {
            // An opening that is fitted again marks a request as it stood when the window opened.
            RequestStatus::Answered if message.response >= Some(recipe.boundary) && message.is_steer => {
                Voice::SeenSteer
            }
            RequestStatus::Answered if message.response >= Some(recipe.boundary) => Voice::User(RequestStatus::Open),
            RequestStatus::Open if is_abandoned => Voice::User(RequestStatus::Interrupted),
            RequestStatus::Open if message.is_steer && message.response.is_some() => Voice::SeenSteer,
            status => Voice::User(status),
        };
        found.push((message.position, voice, message.response));
    }
    for (tool, results) in &branch.extension_results {
        if ANSWER_TOOLS.contains(&tool.as_str()) || context.settings.user_answer_tools.iter().any(|name| name == tool) {
            // A forked agent's parent has had the earlier answers.
            let own = results.iter().filter(|place| place.result >= branch.forked_at);
            found.extend(own.map(|place| (place.result, Voice::DialogAnswer { question: place.response }, None)));
        }
    }
    found.extend(branch.pins.iter().map(|&position| (position, Voice::Pin, None)));
    found.extend(branch.attachments.iter().map(|&position| (position, Voice::Extension, None)));
    if recipe.carried.work_from.is_some() {
        let summaries = branch.branch_summaries.iter().chain(&branch.last_summary);
        found.extend(summaries.map(|&position| (position, Voice::Summary, None)));
    }
    found
}

/// Leaves a skill's text in the last of the messages that invoke it.
fn fold_skills(messages: &mut [CarriedMessage]) {
    let mut holders = FxHashMap::default();
    for message in messages.iter_mut().rev() {
        let Some(skill) = &message.measure.skill else { continue };
        let holder = *holders.entry(skill.hash).or_insert(message.position);
        if holder != message.position {
            message.skill_is_in = Some(holder);
            message.measure.tokens = message.measure.tokens.saturating_sub(skill.tokens) + 2 * LABEL_TOKENS;
        }
    }
}

fn size_pieces(messages: &mut [CarriedMessage], session: &Session) {
    // Where no request of the user's is open, the task is that which an extension gave.
    let mut has_task = messages.iter().any(CarriedMessage::is_open);
    let mut is_recent = false;
    let mut day = None;
    for message in messages {
        is_recent |= message.is_open() || Some(message.position) > session.branch.last_answer;
        let kind = match message.voice {
            Voice::Pin => Kind::Pin,
            Voice::Extension if !std::mem::replace(&mut has_task, true) => Kind::Task,
            Voice::Extension | Voice::Summary | Voice::User(RequestStatus::Background) => Kind::Aside,
            Voice::User(RequestStatus::Open) if message.response.is_none() => Kind::Prompt,
            _ if is_recent => Kind::Recent,
            _ => Kind::Old,
        };
        let measure = &message.measure;
        let is_plain = matches!(message.voice, Voice::User(RequestStatus::Answered | RequestStatus::Interrupted));
        let wording = usize::from(!is_plain || message.times > 1) * ADDITION_TOKENS;
        let tags = usize::from(measure.could_pass_for_label) * ADDITION_TOKENS;
        let mut lead_in = usize::from(std::mem::replace(&mut day, measure.day) != measure.day) * ADDITION_TOKENS;
        if matches!(message.voice, Voice::DialogAnswer { .. }) {
            lead_in += QUESTION_TOKENS + LABEL_TOKENS + ADDITION_TOKENS;
        }
        let brief = if message.needs_no_label() { LINE_MARK_TOKENS } else { BRIEF_LABEL_TOKENS + wording + tags };
        message.piece = Piece::new(kind, measure.tokens, lead_in + LABEL_TOKENS + wording + tags);
        message.piece.brief_label_tokens = lead_in + brief;
    }
}

/// Takes images from the newest back, within what the model declares. Older ones leave half of that to the new window.
fn choose_images(messages: &mut [CarriedMessage], session: &Session, context: &OpeningContext, choice: ImageChoice) {
    let limits = context.image_limits;
    let most = limits.count.unwrap_or(MOST_IMAGES);
    let mut count = 0;
    let mut bytes = 0;
    for message in messages.iter_mut().rev().filter(|message| message.measure.images > 0) {
        let (allowed, byte_divisor) = match choice {
            ImageChoice::Newest | ImageChoice::CurrentRequest if message.is_open() => (most, 1),
            ImageChoice::Newest => (FEW_IMAGES.min(most / 2), 2),
            ImageChoice::CurrentRequest | ImageChoice::None => (0, 1),
        };
        let window = session.branch.window_at(message.position).0;
        let may_have_been_refused = session.budget.inherited.content_refused_in >= Some(window);
        // The request takes images from the entry itself, which an edit has overruled.
        let is_edited = session.branch.edit_of(message.position).is_some();
        let fits = count + message.measure.images <= allowed
            && limits.request_bytes.is_none_or(|most| bytes + message.measure.image_bytes <= most / byte_divisor);
        if fits && !may_have_been_refused && !is_edited {
            message.piece.images = message.measure.images;
            count += message.measure.images;
            bytes += message.measure.image_bytes;
        } else {
            message.piece.has_images_left_out = true;
        }
    }
}
