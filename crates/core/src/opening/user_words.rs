//! The messages that an opening repeats: the user's own words, what extensions attached to them, and Pi's summaries.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::build::Recipe;
use super::fit::{Piece, Rank};
use super::writer::Writer;
use super::{Audience, Next, wording};
use crate::pi::{Host, Message};
use crate::session::{FETCH_BATCH, Measure, Part, RequestStatus, Session, skill_block};
use crate::stored::{CarryLevel, ImageChoice, Shown};
use crate::{text, tokens};

/// The tools of well-known extensions whose result is what the user answered in a dialog.
const ANSWER_TOOLS: [&str; 8] = [
    "question",
    "questionnaire",
    "ask",
    "ask_user",
    "ask_question",
    "ask_user_question",
    "AskUserQuestion",
    "interview",
];
/// How many images come along, unless the request in progress has more.
const FEW_IMAGES: usize = 3;
/// The most images of a request in progress, for a model that declares no limit.
const MOST_IMAGES: usize = 20;
/// What a label and an end take, without and with tags around the body; and what the id of a reply adds.
const LABEL_TOKENS: usize = 20;
const TAGS_TOKENS: usize = 16;
const LONG_LABEL_TOKENS: usize = 50;
const REPLY_ID_TOKENS: usize = 13;
const QUESTION_TOKENS: usize = 120;

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Pin,
    User(Standing),
    /// The user's answer in a dialog that the response at this position opened.
    DialogAnswer {
        question: usize,
    },
    Extension,
    Summary,
}

/// How a user's message is marked.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    InProgress,
    /// It was sent during the work, and the model has responded since.
    SeenSteer,
    Closed(RequestStatus),
}

pub struct Repeated {
    pub position: usize,
    pub voice: Voice,
    /// The response that answered it, or that followed it.
    pub response: Option<usize>,
    /// How many messages with this text it stands for. It is the last of them.
    pub times: usize,
    /// Another message of the opening has the skill that this one starts with.
    skill_is_elsewhere: bool,
    measure: Measure,
    pub piece: Piece,
}

/// The messages before the recipe's boundary, in the branch's order, each with its rank and its size.
pub fn gather(session: &mut Session, host: &dyn Host, audience: &Audience, recipe: &Recipe) -> Result<Vec<Repeated>> {
    let mut found = candidates(session, audience, recipe);
    found.retain(|&(position, ..)| position < recipe.boundary);
    found.sort_by_key(|&(position, ..)| position);
    session.measure(host, &found.iter().map(|&(position, ..)| position).collect::<Vec<_>>())?;

    let mut messages = Vec::new();
    for (position, voice, response) in found {
        if let Some(measure) = session.measure_of(position) {
            let piece = piece_for(voice, response, &measure);
            messages.push(Repeated { position, voice, response, times: 1, skill_is_elsewhere: false, measure, piece });
        }
    }
    mark_essential(&mut messages);
    let mut messages = fold_repeats(messages);
    fold_skills(&mut messages);
    choose_images(&mut messages, session, audience, recipe.carried.images);
    Ok(messages)
}

/// Each with its position, its voice and its response.
fn candidates(session: &Session, audience: &Audience, recipe: &Recipe) -> Vec<(usize, Voice, Option<usize>)> {
    let branch = &session.branch;
    let is_abandoned = recipe.next == Next::Wait || (recipe.next == Next::Prompt && branch.is_broken);
    let mut found = Vec::new();
    for message in &branch.user_messages {
        let standing = match message.status {
            RequestStatus::Open if is_abandoned => Standing::Closed(RequestStatus::Interrupted),
            RequestStatus::Open if message.is_steer && message.response.is_some() => Standing::SeenSteer,
            RequestStatus::Open => Standing::InProgress,
            closed => Standing::Closed(closed),
        };
        let cites_response = !matches!(standing, Standing::InProgress | Standing::Closed(RequestStatus::Interrupted));
        found.push((message.position, Voice::User(standing), if cites_response { message.response } else { None }));
    }
    for (tool, results) in &branch.extension_results {
        if ANSWER_TOOLS.contains(&tool.as_str()) || audience.settings.user_answer_tools.iter().any(|name| name == tool)
        {
            // A forked agent's parent has had the earlier answers.
            let own = results.iter().filter(|place| place.result >= branch.forked_at);
            found.extend(own.map(|place| (place.result, Voice::DialogAnswer { question: place.response }, None)));
        }
    }
    found.extend(branch.pins.iter().map(|&position| (position, Voice::Pin, None)));
    found.extend(branch.attachments.iter().map(|&position| (position, Voice::Extension, None)));
    if recipe.carried.level >= CarryLevel::LastReply {
        found.extend(
            branch
                .branch_summaries
                .iter()
                .chain(&branch.last_summary)
                .map(|&position| (position, Voice::Summary, None)),
        );
    }
    found
}

/// What a pin takes in an opening.
pub fn pin_tokens(text: &str) -> usize {
    tokens::estimate(text) + LONG_LABEL_TOKENS
}

fn piece_for(voice: Voice, response: Option<usize>, measure: &Measure) -> Piece {
    let spoken_rank = if measure.states_rule { Rank::Rule } else { Rank::Message };
    let (rank, label_tokens) = match voice {
        Voice::Pin => (Rank::Pin, LONG_LABEL_TOKENS),
        Voice::User(Standing::Closed(RequestStatus::Background)) => (Rank::Aside, LONG_LABEL_TOKENS),
        Voice::User(Standing::Closed(RequestStatus::Answered | RequestStatus::Interrupted) | Standing::InProgress) => {
            let tags = if measure.could_pass_for_label { TAGS_TOKENS } else { 0 };
            (if measure.is_small_talk { Rank::SmallTalk } else { spoken_rank }, LABEL_TOKENS + tags)
        }
        Voice::User(_) => (if measure.is_small_talk { Rank::SmallTalk } else { spoken_rank }, LONG_LABEL_TOKENS),
        Voice::DialogAnswer { .. } => (spoken_rank, LONG_LABEL_TOKENS + QUESTION_TOKENS),
        Voice::Extension | Voice::Summary => (Rank::Aside, LONG_LABEL_TOKENS),
    };
    Piece {
        reply_id_tokens: if response.is_some() { REPLY_ID_TOKENS } else { 0 },
        ..Piece::new(rank, measure.tokens, label_tokens)
    }
}

impl Repeated {
    pub fn is_open(&self) -> bool {
        matches!(self.voice, Voice::User(Standing::InProgress | Standing::SeenSteer))
    }
}

/// The first real request is essential, and so are the request in progress and its latest amendment. Where no request
/// of the user's is open, the task is that which an extension gave. A bare "continue" stands for the request that was
/// left unfinished before it.
fn mark_essential(messages: &mut [Repeated]) {
    let is_real = |message: &Repeated| {
        matches!(message.voice, Voice::User(_)) && matches!(message.piece.rank, Rank::Rule | Rank::Message)
    };
    let first_request = messages.iter().position(is_real);
    let first_open = messages.iter().position(Repeated::is_open);
    let last_open = messages.iter().rposition(Repeated::is_open);
    let task = first_open.or(messages.iter().position(|message| message.voice == Voice::Extension));
    let resumed = messages.iter().rposition(is_real).filter(|&last_real| {
        let is_unfinished = matches!(
            messages[last_real].voice,
            Voice::User(Standing::Closed(RequestStatus::Interrupted | RequestStatus::Doubtful))
        );
        is_unfinished && first_open > Some(last_real)
    });
    for index in [first_request, resumed, task, last_open].into_iter().flatten() {
        messages[index].piece.rank = Rank::Essential;
    }
}

/// Keeps the last of the messages that say the same. A dialog's answers do not fold, since their questions differ.
fn fold_repeats(messages: Vec<Repeated>) -> Vec<Repeated> {
    let mut newest_first: Vec<Repeated> = Vec::new();
    let mut index_by_text = FxHashMap::default();
    for message in messages.into_iter().rev() {
        let folds = matches!(message.voice, Voice::User(_) | Voice::Extension) && message.measure.images == 0;
        let key = (message.voice == Voice::Extension, message.measure.text_hash);
        match index_by_text.get(&key) {
            Some(&index) if folds => {
                let last: &mut Repeated = &mut newest_first[index];
                last.times += 1;
                if message.piece.rank == Rank::Essential {
                    last.piece.rank = Rank::Essential;
                }
            }
            _ => {
                if folds {
                    index_by_text.insert(key, newest_first.len());
                }
                newest_first.push(message);
            }
        }
    }
    newest_first.reverse();
    newest_first
}

/// Leaves a skill's text in one of the messages that invoke it: the last essential one, or else the last.
fn fold_skills(messages: &mut [Repeated]) {
    let mut holders: FxHashMap<u64, usize> = FxHashMap::default();
    for (index, message) in messages.iter().enumerate() {
        if let Some((skill, _)) = message.measure.skill {
            let holder = holders.entry(skill).or_insert(index);
            if message.piece.rank == Rank::Essential || messages[*holder].piece.rank != Rank::Essential {
                *holder = index;
            }
        }
    }
    for (index, message) in messages.iter_mut().enumerate() {
        if let Some((skill, tokens)) = message.measure.skill
            && holders[&skill] != index
        {
            message.skill_is_elsewhere = true;
            message.piece.tokens = message.piece.tokens.saturating_sub(tokens) + LONG_LABEL_TOKENS;
        }
    }
}

/// Takes images from the newest back, within what the model declares. Older ones leave half of that to the new window.
fn choose_images(messages: &mut [Repeated], session: &Session, audience: &Audience, choice: ImageChoice) {
    let limits = audience.image_limits;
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

/// Writes those of the messages that the fit has kept.
pub fn write(
    writer: &mut Writer,
    session: &Session,
    host: &dyn Host,
    messages: &[Repeated],
    level: CarryLevel,
) -> Result<()> {
    let kept: Vec<_> = messages.iter().filter(|message| message.piece.is_kept).collect();
    for batch in kept.chunks(FETCH_BATCH) {
        let positions: Vec<_> = batch.iter().map(|repeated| repeated.position).collect();
        for (position, message) in session.messages(host, &positions)? {
            let repeated =
                batch.iter().find(|repeated| repeated.position == position).expect("a position that was asked for");
            if let Voice::DialogAnswer { question } = repeated.voice {
                // A dialog that failed has no answer of the user's.
                if message.failed() {
                    continue;
                }
                if level > CarryLevel::Nothing {
                    write_question(writer, session, host, question, &message)?;
                }
            }
            writer.push_message(
                part_for(session, repeated, &message),
                session.branch.id(position),
                repeated.piece.images,
            );
        }
    }
    Ok(())
}

fn write_question(
    writer: &mut Writer,
    session: &Session,
    host: &dyn Host,
    position: usize,
    answer: &Message,
) -> Result<()> {
    let Some(response) = session.message(host, position)? else { return Ok(()) };
    let Some((index, call)) = response.content.calls().enumerate().find(|(_, call)| call.id == answer.tool_call_id)
    else {
        return Ok(());
    };
    let body = text::at_most(&call.call_text(), QUESTION_TOKENS - LONG_LABEL_TOKENS, &session.branch.cite(position));
    let part = Part::enclosed(wording::QUESTION_LABEL, "question", body, "");
    writer.push_work(part, session.branch.id(position), Shown::Call(index));
    Ok(())
}

fn part_for(session: &Session, repeated: &Repeated, message: &Message) -> Part {
    let branch = &session.branch;
    let source = branch.cite(repeated.position);
    let mut body = message.content.text();
    if repeated.skill_is_elsewhere
        && let Some(block) = skill_block(&body)
    {
        body.replace_range(block.clone(), &wording::skill_elsewhere(&body[block]));
    }
    if let Some(tokens) = repeated.piece.cut {
        body = text::abridge(&body, tokens, &source);
    }
    let label = wording::message_label(repeated, branch.window_at(repeated.position), &message.custom_type);
    let mut end = String::new();
    if repeated.piece.has_images_left_out {
        end += &wording::images_left_out(repeated.measure.images, &source);
    }
    let response =
        if repeated.piece.reply_id_tokens > 0 { repeated.response.map(|position| branch.cite(position)) } else { None };
    end += &wording::message_end(branch.id(repeated.position), repeated.voice, response);
    match repeated.voice {
        Voice::Extension => Part::enclosed(&label, "attached", body, &end),
        Voice::Summary => Part::enclosed(&label, "summary", body, &end),
        _ if repeated.measure.could_pass_for_label => Part::enclosed(&label, "user", body, &end),
        _ => Part { label, body, end, ..Part::default() },
    }
}
