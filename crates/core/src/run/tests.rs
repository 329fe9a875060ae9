//! The machine's behaviour as transcripts, and the proof by trial that no phase is a dead end.

mod fake_pi;

use proptest::prelude::*;

use super::*;
use fake_pi::FakePi;

/// Plays one step a line. After `->` stand the actions that the step must lead to, and no others.
#[track_caller]
fn check(transcript: &str) {
    let mut pi = FakePi::new();
    for line in transcript.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (step, expected) = line.split_once("->").unwrap_or((line, ""));
        assert_eq!(pi.play(step.trim()).join(", "), expected.trim(), "at the step: {line}");
    }
}

#[test]
fn the_fence_admits_one_save_and_that_rolls_over() {
    check(
        "prompt
        call bash
        used 97000
        turn ends               -> remind
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        call bash               -> block
        call new_context        -> block
        turn ends
        save fails
        turn ends
        save
        call notes_write_file   -> block
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: Checkpoint Continue
        compaction ends         -> announce w1
        call bash",
    );
}

#[test]
fn the_simple_set_is_asked_but_never_blocked() {
    check(
        "simple set
        prompt
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        call bash
        turn ends
        call bash
        turn ends
        call bash
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: NoCheckpoint Continue",
    );
}

#[test]
fn nothing_follows_a_final_answer_and_the_next_prompt_meets_the_fence() {
    check(
        "prompt
        used 115000
        answer
        turn ends
        Pi wants to compact
        settles
        prompt                  -> ask for checkpoint while the prompt waits",
    );
}

#[test]
fn whatever_the_model_does_while_a_prompt_waits_the_window_rolls_over_and_the_run_goes_on() {
    for (turn, cause, steering) in [
        ("save", "Checkpoint", ""),
        ("save fails", "NoCheckpoint", ""),
        ("call bash -> block", "NoCheckpoint", ""),
        ("answer", "NoCheckpoint", "continue, "),
    ] {
        check(&format!(
            "prompt
            used 115000
            answer
            settles
            prompt                  -> ask for checkpoint while the prompt waits
            {turn}
            turn ends               -> ask Pi to compact
            hook                    -> answer hook: {cause} Continue
            compaction ends         -> {steering}announce w1"
        ));
    }
}

#[test]
fn a_save_that_a_neighbour_blocks_is_not_asked_for_again() {
    check(
        "prompt
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        a neighbour blocks the save
        turn ends               -> tell SaveWasBlocked, ask Pi to compact
        hook                    -> answer hook: NoCheckpoint Continue",
    );
}

#[test]
fn a_rollover_outlives_a_neighbour_s_cancelling_but_not_the_person_s() {
    check(
        "prompt
        answer
        settles
        /rollover --now         -> ask Pi to compact
        compaction is cancelled
        /rollover --now         -> ask Pi to compact
        a neighbour cancels     -> tell CancelledByNeighbour
        compaction is cancelled -> store: Manual Wait
        stored                  -> announce w1",
    );
}

#[test]
fn after_a_neighbour_s_summary_the_run_goes_on_without_us_and_without_a_companion() {
    check(
        "claimed
        prompt
        new_context             -> terminate
        turn ends               -> ask Pi to compact
        a neighbour summarises  -> leavetopi
        compaction ends         -> resume, announce w1
        call bash
        used 108000
        turn ends
        Pi wants to compact     -> leavetopi",
    );
}

#[test]
fn a_prompt_that_leaves_no_room_rolls_over_first() {
    check(
        "prompt
        used 126000
        answer
        turn ends
        settles
        prompt                  -> ask Pi to compact
        compaction ends         -> store: NoRoom Prompt
        stored                  -> announce w1",
    );
}

#[test]
fn a_status_in_answer_to_the_fence_rolls_over_and_goes_on() {
    check(
        "prompt
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        answer
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: NoCheckpoint ContinueAfterStatus
        compaction ends         -> continue, announce w1
        answer
        turn ends",
    );
}

#[test]
fn a_cut_save_gets_one_more_try() {
    check(
        "prompt
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        output is cut
        turn ends               -> omit last turn, say that the save was cut, continue
        output is cut
        turn ends               -> tell CheckpointWasCut, ask Pi to compact
        hook                    -> answer hook: NoCheckpoint Continue
        compaction ends         -> continue, announce w1",
    );
}

#[test]
fn only_a_request_that_is_too_large_ends_a_window() {
    check(
        "prompt
        too large 429 too many tokens
        turn ends               -> omit last turn, retry
        too large 429 too many tokens
        turn ends
        error 500 overloaded
        turn ends
        call bash
        turn ends
        too large 413 request_too_large
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: Overflow Continue CurrentRequest",
    );
}

#[test]
fn an_error_at_the_fence_keeps_the_window_and_rollover_now_leaves_the_images() {
    check(
        "prompt
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        error 400 bad image
        turn ends
        settles                 -> tell RequestFailed
        /rollover --now         -> ask Pi to compact
        hook                    -> answer hook: Manual Wait None",
    );
}

#[test]
fn a_rollover_that_is_dropped_lifts_the_block_and_is_tried_again() {
    check(
        "prompt
        call bash
        used 108000
        turn ends               -> ask for checkpoint
        save
        turn ends               -> ask Pi to compact
        drop the next rollover
        compaction ends         -> store: Checkpoint Continue
        turn starts             -> tell RolloverFailed
        call bash
        turn ends               -> ask Pi to compact",
    );
}

#[test]
fn under_a_claim_the_owner_hears_of_the_rollover_when_the_run_has_ended() {
    check(
        "claimed
        prompt
        new_context             -> terminate
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: Asked Continue
        compaction ends
        Pi wants to compact
        settles                 -> announce w1 under claim",
    );
}

#[test]
fn compact_resumes_the_work_that_it_interrupted_however_long_pi_takes() {
    check(
        "prompt
        call bash
        turn ends
        /compact
        Esc
        settles
        manual hook             -> run checkpoint
        checkpoint run starts
        Pi wants to compact
        save                    -> terminate
        turn ends
        settles
        checkpoint run ends     -> answer hook: Manual Continue
        /compact returns        -> announce w1, resume",
    );
}

#[test]
fn compact_after_esc_waits_for_the_user() {
    check(
        "prompt
        call bash
        turn ends
        Esc
        settles
        /compact
        manual hook             -> run checkpoint
        checkpoint run starts
        save                    -> terminate
        turn ends
        settles
        checkpoint run ends     -> answer hook: Manual Wait
        /compact returns        -> announce w1",
    );
}

#[test]
fn esc_in_compact_withdraws_the_request_and_opens_the_tools() {
    check(
        "prompt
        answer
        settles
        /compact
        manual hook             -> run checkpoint
        checkpoint run starts
        call bash               -> block
        Esc
        settles                 -> mark cancelled
        checkpoint run ends
        /compact returns
        prompt
        call bash",
    );
}

#[test]
fn compact_that_saves_nothing_keeps_the_window_and_the_fence() {
    check(
        "prompt
        answer
        settles
        /compact
        manual hook             -> run checkpoint
        checkpoint run starts
        answer
        turn ends
        settles
        checkpoint run ends     -> tell NothingSaved
        /compact returns
        prompt                  -> ask for checkpoint
        call bash               -> block
        turn ends
        answer
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: NoCheckpoint ContinueAfterStatus",
    );
}

#[test]
fn a_second_compact_joins_the_first() {
    check(
        "prompt
        /compact
        /compact                -> join compact
        Esc
        settles
        manual hook             -> run checkpoint
        checkpoint run starts
        /compact                -> join compact
        save                    -> terminate
        turn ends
        settles
        checkpoint run ends     -> answer hook: Manual Continue",
    );
}

#[test]
fn compact_keeps_the_window_when_its_turn_fails_or_never_starts() {
    check(
        "prompt
        answer
        settles
        /compact
        manual hook             -> run checkpoint
        checkpoint run fails    -> tell CheckpointFailed
        /compact returns
        /rollover               -> run checkpoint
        checkpoint run starts
        error 503 unavailable
        turn ends
        settles
        checkpoint run ends     -> tell CheckpointFailed",
    );
}

#[test]
fn rollover_during_a_run_counts_once_and_now_asks_the_model_nothing() {
    check(
        "prompt
        /rollover               -> steer checkpoint
        /rollover
        /rollover --now         -> tell AlreadyRollingOver
        Esc
        settles
        prompt
        /rollover --now
        call bash
        turn ends               -> ask Pi to compact
        hook                    -> answer hook: Manual Continue",
    );
}

#[test]
fn after_a_fault_nothing_is_blocked() {
    check(
        "prompt
        answer
        settles
        /compact
        manual hook             -> run checkpoint
        checkpoint run starts
        save                    -> terminate
        turn ends
        call bash               -> block, terminate
        fault
        call bash",
    );
}

const STEPS: [&str; 30] = [
    "prompt",
    "turn starts",
    "call bash",
    "save",
    "save fails",
    "new_context",
    "answer",
    "output is cut",
    "error 400 bad image",
    "too large prompt is too long",
    "used 108000",
    "turn ends",
    "Esc",
    "settles",
    "claimed",
    "/rollover",
    "/rollover --now",
    "/compact",
    "manual hook",
    "checkpoint run starts",
    "checkpoint run ends",
    "checkpoint run fails",
    "/compact returns",
    "Pi wants to compact",
    "hook",
    "compaction ends",
    "drop the next rollover",
    "compaction is cancelled",
    "a neighbour cancels",
    "a neighbour blocks the save",
];

fn after(steps: &[&str]) -> FakePi {
    let mut pi = FakePi::new();
    for step in steps {
        pi.play(step);
    }
    pi
}

proptest! {
    #![proptest_config(crate::seeded(3000))]
    /// The steps come in any order, also in ones that Pi never gives.
    #[test]
    fn every_phase_has_an_exit(steps in prop::collection::vec(prop::sample::select(&STEPS[..]), 0..40)) {
        // The adapter always reports the end of what it awaited, and Pi that of each call and each run.
        let all_ends = ["settles", "compaction ends", "/compact returns", "/compact returns", "settles"];
        for (exit, first) in [("the run settles", "checkpoint run ends"), ("Pi fails", "checkpoint run fails")] {
            let pi = after(&[&steps[..], &[first], &all_ends].concat());
            assert_eq!(pi.machine.phase, Phase::Idle, "no exit when {exit}");
        }

        let mut pi = after(&[&steps[..], &["fault"]].concat());
        assert_eq!(pi.play("call bash"), Vec::<String>::new(), "a call is blocked after a fault");
        pi.play("settles");
        assert_eq!(pi.machine.phase, Phase::Idle, "no exit when we panic");
    }
}
