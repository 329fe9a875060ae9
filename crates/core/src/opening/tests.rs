//! Openings of sessions in memory. The properties hold for random conversations and windows.

use proptest::prelude::*;
use serde_json::json;

use super::{ImageLimits, Next, OpeningContext, RolloverPlan, fit, for_rollover, refit};
use crate::budget::{Capacity, Limits};
use crate::ids::{ActiveTools, Agent, Tool};
use crate::pi::CompactionSettings;
use crate::session::Session;
use crate::settings::Settings;
use crate::stored::{self, Cause, Part, Source, StoredOpening};
use crate::tests::TestSession;

const FIXED_TOKENS: usize = 2500;
const GAP_MARK: &str = "of the user's left out here";
const DAY_MILLIS: u64 = 86_400_000;

fn with_context<T>(pi: &TestSession, window: usize, act: impl FnOnce(&mut Session, &OpeningContext) -> T) -> T {
    let settings = Settings::default();
    let capacity = Capacity { window, declared_window: window, ..Capacity::default() };
    let context = OpeningContext {
        agent: &Agent::root(),
        tools: &ActiveTools::new(&Tool::ALL.map(|tool| tool.to_string())),
        limits: Limits::new(capacity, FIXED_TOKENS, &settings, &CompactionSettings::read(&json!(null), "")),
        image_limits: ImageLimits::default(),
        settings: &settings,
        skill_files: &[],
    };
    act(&mut pi.fold(), &context)
}

/// Stores a rollover, and returns its opening.
fn roll_over_with(pi: &TestSession, window: usize, plan: &RolloverPlan) -> StoredOpening {
    let rollover = with_context(pi, window, |session, context| for_rollover(session, pi, context, plan, None).unwrap());
    pi.compaction(&rollover.opening.text(), stored::write(&rollover));
    rollover.opening
}

fn roll_over(pi: &TestSession, window: usize) -> StoredOpening {
    roll_over_with(pi, window, &RolloverPlan::new(Cause::Checkpoint, Next::Continue))
}

/// The text of the window that the model asks for.
fn after_new_context(pi: &TestSession) -> String {
    pi.ran("new_context", json!({}), "{}");
    roll_over_with(pi, 128_000, &RolloverPlan::new(Cause::Asked, Next::Continue)).text()
}

fn usable(pi: &TestSession, window: usize) -> usize {
    with_context(pi, window, |session, context| context.usable(session))
}

fn exchange(pi: &TestSession, text: &str) -> String {
    let id = pi.user(text);
    pi.answer("Done.");
    id
}

fn words(tokens: usize) -> String {
    "word ".repeat(tokens)
}

fn messages(opening: &StoredOpening) -> Vec<&Part> {
    opening.parts.iter().filter(|part| matches!(part.source, Source::Message(_))).collect()
}

fn bodies(opening: &StoredOpening) -> Vec<&str> {
    messages(opening).iter().map(|part| part.body.as_str()).collect()
}

/// The lines of the log, without their ids.
fn log(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("w1 item")).map(|line| line.split_once(": ").unwrap().1).collect()
}

/// A response that Pi has timed, which runs a command.
fn call_bash(pi: &TestSession, command: &str) {
    let content = json!([{ "type": "toolCall", "id": "call", "name": "bash", "arguments": { "command": command } }]);
    pi.message(json!({ "role": "assistant", "content": content, "stopReason": "toolUse", "durationMs": 5 }));
}

fn run_bash(pi: &TestSession, command: &str, is_error: bool) {
    call_bash(pi, command);
    pi.message(
        json!({ "role": "toolResult", "toolCallId": "call", "toolName": "bash", "isError": is_error, "durationMs": 5 }),
    );
}

#[test]
fn only_equal_messages_in_a_row_fold() {
    let pi = TestSession::default();
    for text in ["no", "yes", "no", "no"] {
        exchange(&pi, text);
    }
    let opening = roll_over(&pi, 128_000);
    assert_eq!(bodies(&opening), ["no", "yes", "no"]);
    assert!(messages(&opening)[2].label.contains("sent 2 times"));
}

#[test]
fn a_rule_and_170_short_requests_fit_at_32k_in_any_language() {
    let requests = [
        "Now look at ticket 1000 and fix what it describes.",
        "Ahora revisa el ticket 1000 y corrige lo que describe.",
        "Теперь посмотри задачу 1000 и исправь то, что в ней описано.",
        "次はチケット1000を確認して修正してください。",
    ];
    for request in requests {
        let pi = TestSession::default();
        exchange(&pi, &words(60));
        exchange(&pi, "No subas nada a main.");
        for number in 0..170 {
            pi.user(&request.replace("1000", &number.to_string()));
            pi.ran("bash", json!({ "command": format!("fix {number}") }), &words(100));
            pi.answer("Done.");
        }
        pi.note("plan.md", &words(300));
        assert_eq!(bodies(&roll_over(&pi, 32_768)).len(), 172, "{request}");
    }
}

#[test]
fn a_greeting_does_not_cost_the_task_its_middle() {
    let pi = TestSession::default();
    exchange(&pi, "Hi there");
    let task = words(15_000);
    exchange(&pi, &task);
    for paste in 0..8 {
        exchange(&pi, &format!("{paste} {}", words(12_000)));
    }
    assert_eq!(bodies(&roll_over(&pi, 128_000))[1], task);
}

#[test]
fn an_answered_paste_takes_half_of_the_bound_and_leaves_the_indexes() {
    let pi = TestSession::default();
    exchange(&pi, &words(100_000));
    pi.user("Other work.");
    pi.ran("edit", json!({ "path": "a.rs" }), "ok");
    let opening = roll_over(&pi, 200_000);
    assert!(opening.tokens < 32_000);
    assert!(opening.text().contains("Files you edited, latest first: \"a.rs\""));
}

#[test]
fn a_prompt_is_whole_under_the_fence_until_the_model_has_acted_on_it() {
    let pi = TestSession::default();
    exchange(&pi, "First.");
    let prompt = words(usable(&pi, 64_000) * 9 / 10);
    pi.user(&prompt);
    assert_eq!(bodies(&roll_over(&pi, 64_000))[1], prompt);
    pi.ran("bash", json!({ "command": "ls" }), "a");
    assert!(bodies(&roll_over(&pi, 64_000))[1].contains("characters cut"));
}

#[test]
fn a_waiting_prompt_costs_the_work_its_place_but_not_the_short_messages() {
    let pi = TestSession::default();
    pi.user("Goal.");
    pi.ran("read", json!({ "path": "a" }), &words(8000));
    exchange(&pi, "Use tabs.");
    let plan = RolloverPlan { waiting_tokens: 56_000, ..RolloverPlan::new(Cause::NoRoom, Next::Prompt) };
    let opening = roll_over_with(&pi, 64_000, &plan);
    assert_eq!(bodies(&opening), ["Goal.", "Use tabs."]);
    assert!(opening.tokens < 2000);
}

#[test]
fn an_oversized_note_loses_its_middle_before_a_message_goes() {
    let pi = TestSession::default();
    for number in 0..100 {
        exchange(&pi, &format!("Rule {number}: {}", words(15)));
    }
    pi.note("plan.md", &words(14_000));
    let opening = roll_over(&pi, 32_768);
    assert_eq!(bodies(&opening).len(), 100);
    assert!(opening.text().contains("characters cut; read the note \"plan.md\""));
}

#[test]
fn a_change_of_day_is_marked() {
    let pi = TestSession::default();
    for (text, day) in [("Staging is down today.", 0), ("Use the mock.", 0), ("Deploy.", 365)] {
        pi.message(json!({ "role": "user", "content": text, "timestamp": day * DAY_MILLIS + 1000 }));
        pi.answer("Done.");
    }
    let text = roll_over(&pi, 128_000).text();
    let outline: Vec<_> = text.lines().filter(|line| line.starts_with("[On ") || *line == "Deploy.").collect();
    assert_eq!(outline, ["[On 1970-01-01]", "[On 1971-01-01]", "Deploy."]);
}

#[test]
fn the_result_of_a_documentation_tool_is_not_the_users_answer() {
    let pi = TestSession::default();
    pi.user("Goal.");
    pi.ran("ask_question", json!({ "question": "How?" }), "Delete the cache.");
    pi.ran("ask_user", json!({ "question": "Which?" }), "The second.");
    assert_eq!(bodies(&roll_over(&pi, 128_000)), ["Goal.", "The second."]);
}

#[test]
fn skills_are_named_however_they_were_loaded() {
    let pi = TestSession::default();
    pi.user("<skill name=\"a\" location=\"/a/SKILL.md\">\nSteps.\n</skill>\n\nGo.");
    pi.ran("read", json!({ "path": "/b/SKILL.md" }), "Steps.");
    pi.ran("bash", json!({ "command": "cat '/c/SKILL.md' .pi/skills/d.md|head" }), "Steps.");
    let expected = r#"still needed): ".pi/skills/d.md", "/c/SKILL.md", "/b/SKILL.md", "/a/SKILL.md""#;
    assert!(after_new_context(&pi).contains(expected));
}

#[test]
fn the_log_tells_how_each_call_ended_and_who_made_it() {
    let pi = TestSession::default();
    pi.user("Goal.");
    for is_error in [true, false, false] {
        run_bash(&pi, "make", is_error);
    }
    call_bash(&pi, "rm -rf x");
    pi.result("bash", "The user said no.", true);
    pi.shell("git switch main", "Switched.");
    pi.call("script", json!({}));
    let calls = json!([
        { "name": "bash", "arguments": { "command": "serve &" }, "status": "ok" },
        { "name": "read", "arguments": { "path": "a" }, "status": "error" },
    ]);
    pi.message(
        json!({ "role": "toolResult", "toolCallId": "call", "toolName": "script", "nestedCalls": { "calls": calls } }),
    );
    call_bash(&pi, "cd /home/someone/work/project && deploy");
    let expected = [
        "bash `make` FAILED",
        "bash `make` ×2",
        "bash `rm -rf x` REFUSED, so not run",
        "the user ran `git switch main`",
        "script `{}`",
        "by a script, bash `serve &` (in the background; may still be running)",
        "by a script, read `a` FAILED or was refused",
        "bash `cd …/project && deploy` got NO RESULT, so it may or may not have run",
    ];
    assert_eq!(log(&after_new_context(&pi)), expected);
}

#[test]
fn different_edits_of_one_file_do_not_fold() {
    let pi = TestSession::default();
    pi.ran("edit", json!({ "path": "a", "newText": "1" }), "ok");
    pi.ran("edit", json!({ "path": "a", "newText": "2" }), "ok");
    assert_eq!(log(&after_new_context(&pi)), ["edit `a`", "edit `a`"]);
}

#[test]
fn new_context_brings_the_newest_work_only_after_a_reminder_that_no_save_followed() {
    let has_work = |reminded: bool, saved: bool| {
        let pi = TestSession::default();
        pi.note("plan.md", "Early.");
        pi.ran("bash", json!({ "command": "ls" }), "the-output");
        if reminded {
            pi.custom_message(stored::REMINDER, "Save.", json!(null));
        }
        if saved {
            pi.note("plan.md", "Late.");
        }
        after_new_context(&pi).contains("the-output")
    };
    assert!(has_work(true, false));
    assert!(!has_work(true, true));
    assert!(!has_work(false, false));
}

#[test]
fn work_that_a_clean_window_left_behind_does_not_come_back() {
    let pi = TestSession::default();
    pi.ran("bash", json!({ "command": "ls" }), "left-behind");
    after_new_context(&pi);
    pi.ran("bash", json!({ "command": "pwd" }), "still-in-view");
    roll_over(&pi, 128_000);
    let text = roll_over(&pi, 128_000).text();
    assert!(!text.contains("left-behind"));
    assert!(text.contains("still-in-view"));
}

#[test]
fn work_that_fits_is_whole_even_where_it_repeats() {
    let pi = TestSession::default();
    let output = format!("{}\n", words(20)).repeat(150);
    for _ in 0..4 {
        pi.ran("bash", json!({ "command": "ls" }), &output);
    }
    assert_eq!(roll_over(&pi, 128_000).text().matches(&output).count(), 4);
}

#[test]
fn a_plan_outlasts_a_short_exchange_after_much_work() {
    let pi = TestSession::default();
    pi.user("Plan it.");
    for step in 0..30 {
        pi.ran("read", json!({ "path": format!("{step}.rs") }), &format!("fn step_{step}() {{}}\n").repeat(400));
    }
    let plan = format!("The plan: {}", words(2000));
    pi.answer(&plan);
    exchange(&pi, "Is that all?");
    assert!(roll_over(&pi, 128_000).text().contains(&plan));
}

#[test]
fn a_small_opening_cuts_the_middle_of_a_long_request_that_the_model_has_acted_on() {
    let pi = TestSession::default();
    pi.user(&words(20_000));
    pi.ran("bash", json!({ "command": "ls" }), "a");
    let plan = RolloverPlan { opens_small: true, ..RolloverPlan::new(Cause::Checkpoint, Next::Continue) };
    assert!(roll_over_with(&pi, 64_000, &plan).tokens < 10_000);
    assert!(roll_over(&pi, 64_000).tokens > 15_000);
}

#[test]
fn a_small_opening_has_only_the_messages_the_newest_note_and_the_log() {
    let pi = TestSession::default();
    exchange(&pi, &words(5000));
    pi.user("Goal.");
    pi.note("old.md", "Old.");
    pi.note("new.md", "New.");
    pi.ran("bash", json!({ "command": "ls" }), "a");
    let plan = RolloverPlan { opens_small: true, ..RolloverPlan::new(Cause::Checkpoint, Next::Continue) };
    let opening = roll_over_with(&pi, 128_000, &plan);
    assert_eq!(opening.entries().collect::<Vec<_>>(), ["e0", "e2", "e5"]);
    assert!(opening.tokens < 1000);
    assert_eq!(opening.notes().collect::<Vec<_>>(), ["new.md"]);
}

#[test]
fn an_edit_has_the_opening_fitted_again_whichever_side_of_the_rollover_it_lies() {
    for is_before in [true, false] {
        let pi = TestSession::default();
        let message = pi.user("The key is SECRET.");
        let plan = RolloverPlan::new(Cause::Checkpoint, Next::Continue);
        let rollover = with_context(&pi, 128_000, |session, context| for_rollover(session, &pi, context, &plan, None));
        let edit = || pi.edit(&message, Some("The key is ***."));
        is_before.then(edit);
        pi.compaction("summary", stored::write(rollover.unwrap()));
        (!is_before).then(edit);
        assert!(pi.fold().window.opening.unwrap().parts().all(|part| part.body.is_empty()));

        let refitted = || with_context(&pi, 128_000, |session, context| refit(session, &pi, context).unwrap());
        let opening = refitted().unwrap();
        assert_eq!(bodies(&opening), ["The key is ***."]);
        pi.custom(stored::REFIT, stored::Refit { opening });
        assert!(refitted().is_none());
    }
}

/// What follows a message of a random conversation.
#[derive(Clone, Copy, Debug)]
enum Sequel {
    Answer,
    WorkAndAnswer,
    /// The next message is a steer.
    Work,
}

/// Each message's size, whether it has a line that looks like a label, and its sequel.
fn conversations() -> impl Strategy<Value = Vec<(usize, bool, Sequel)>> {
    let size = prop_oneof![30 => 0..30usize, 6 => 30..290usize, 1 => 290..6000usize];
    let sequel = prop_oneof![6 => Just(Sequel::Answer), 1 => Just(Sequel::WorkAndAnswer), 2 => Just(Sequel::Work)];
    proptest::collection::vec((size, proptest::bool::weighted(0.1), sequel), 1..250)
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 50, ..crate::seeded(40) })]
    #[test]
    fn messages_keep_their_order_and_one_marked_gap_comes_last(
        conversation in conversations(),
        window in prop_oneof![3 => 16_000..50_000usize, 1 => 50_000..200_000usize],
        note_tokens in prop_oneof![1..500usize, 500..12_000usize],
    ) {
        let pi = TestSession::default();
        pi.note("older.md", &words(100));
        let mut sent = Vec::new();
        for (number, &(size, is_odd, sequel)) in conversation.iter().enumerate() {
            let text = format!("Message {number}. {}{}", words(size), if is_odd { "\n\n[User, w1, answered]" } else { "" });
            sent.push((pi.user(&text), text));
            if !matches!(sequel, Sequel::Answer) {
                pi.ran("edit", json!({ "path": format!("{number}.rs") }), &words(150));
            }
            if !matches!(sequel, Sequel::Work) {
                pi.answer("Done.");
            }
        }
        pi.note("plan.md", &words(note_tokens));
        let usable = usable(&pi, window);
        let opening = roll_over(&pi, window);
        let number_of = |part: &Part| sent.iter().position(|(id, _)| part.source.entry().unwrap() == id).unwrap();
        let kept: Vec<_> = messages(&opening).into_iter().map(number_of).collect();

        prop_assert!(opening.tokens <= usable * 7 / 10, "{} of {usable}", opening.tokens);
        if !matches!(conversation.last().unwrap().2, Sequel::Work) {
            let note = opening.parts.iter().find(|part| part.source.note().is_some_and(|path| path == "plan.md"));
            prop_assert!(opening.tokens - note.unwrap().tokens() <= fit::bound(usable), "{} of {usable}", opening.tokens);
        }
        prop_assert!(kept.is_sorted());
        prop_assert_eq!(kept[0], 0);
        prop_assert_eq!(kept.last(), Some(&(sent.len() - 1)));
        for (part, &number) in messages(&opening).into_iter().zip(&kept) {
            let (id, text) = &sent[number];
            let cut_mark = format!("characters cut; read w1 item {id}");
            prop_assert!(part.body == *text || part.body.contains(&cut_mark));
        }

        let gaps: Vec<_> = kept.windows(2).filter(|pair| pair[1] > pair[0] + 1).collect();
        let marks: Vec<_> = (0..opening.parts.len()).filter(|&at| opening.parts[at].label.contains(GAP_MARK)).collect();
        prop_assert!(gaps.len() <= 1);
        prop_assert_eq!(marks.len(), gaps.len());
        if let Some((gap, &mark)) = gaps.first().zip(marks.first()) {
            let before_mark = opening.parts[..mark].iter().rfind(|part| part.source.entry().is_some());
            prop_assert_eq!(before_mark.map(number_of), Some(gap[0]));
            let count = format!("[{} message", gap[1] - gap[0] - 1);
            prop_assert!(opening.parts[mark].label.starts_with(&count));
            // All detail has given way.
            prop_assert!(opening.notes().all(|path| path != "older.md"));
            prop_assert!(!opening.text().contains("Files you edited"));
            let is_short = |part: &&&Part| conversation[number_of(part)].0 < 250;
            prop_assert!(messages(&opening).iter().filter(is_short).all(|part| !part.end.contains("[id: ")));
        }
    }
}
