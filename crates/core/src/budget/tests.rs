use proptest::prelude::*;

use super::*;
use crate::pi::{CompactionSettings, ResponseEnd};
use crate::settings::Settings;

const FIXED: usize = 3000;
const OPENING: usize = 500;

fn limits(window: usize, hard: usize, enabled: bool) -> Limits {
    let mut settings = Settings::default();
    settings.hard_rollover_used_tokens = hard;
    let capacity = Capacity { window, declared_window: window, ..Capacity::default() };
    Limits::new(capacity, FIXED, &settings, &CompactionSettings { enabled, reserve: 16384, keep_recent: 20000 })
}

#[test]
fn thresholds_of_common_windows() {
    let thresholds = [16_384, 32_768, 128_000, 1_000_000].map(|window| {
        let limits = limits(window, 0, true);
        (limits.reminder(), limits.fence().unwrap())
    });
    assert_eq!(thresholds, [(8704, 10_240), (15_259, 17_952), (96_000, 107_520), (940_000, 979_520)]);
}

#[test]
fn a_full_window_with_no_new_work_moves_the_next_fence_as_late_as_pi_could_go() {
    let limits = limits(64_000, 0, true);
    let fences = [true, false].map(|is_new| {
        let mut pi = FakePi::default();
        pi.turn(&[], &limits);
        pi.store(Fact::CallFinished { tool: None, ok: false, is_new });
        pi.store(Fact::CheckpointRequested(CheckpointRequest::default()));
        // A note that the fence demanded is no progress.
        assert_eq!(pi.turn(&[(Some(Tool::NotesWrite), true, 0)], &limits), Step::Rollover(Cause::Checkpoint));
        (pi.budget.inherited.windows_without_progress, pi.budget.armed_limits(&limits).fence())
    });
    assert_eq!(fences, [(0, Some(43_616)), (1, Some(limits.largest_request))]);
}

#[derive(Clone, Debug)]
enum Move {
    Prompt(usize),
    /// A response with these calls, each with whether it works and its size in thousandths of the window.
    Turn(Vec<(Option<Tool>, bool, usize)>),
    Esc,
    Overflow,
    Compact,
    CancelCompact,
    /// Another extension drops whatever the next step stores.
    Drop,
}

fn events() -> impl Strategy<Value = Vec<Move>> {
    let tool = prop_oneof![5 => Just(None), 2 => Just(Some(Tool::NotesWrite)), 1 => Just(Some(Tool::NewContext)), 1 => Just(Some(Tool::NotesRead))];
    let batch = prop::collection::vec((tool, prop::bool::weighted(0.85), 0..200usize), 0..3);
    let event = prop_oneof![
        3 => (0..100usize).prop_map(Move::Prompt),
        20 => batch.prop_map(Move::Turn),
        1 => prop::sample::select(vec![Move::Esc, Move::Overflow, Move::Compact, Move::CancelCompact, Move::Drop]),
    ];
    prop::collection::vec(event, 0..120)
}

/// Plays Pi's part: it stores what each step asks for.
#[derive(Default)]
struct FakePi {
    budget: Budget,
    exchange: Exchange,
    /// The facts of the current window, which are all that a reopen reads.
    stored: Vec<Fact>,
    reminders: usize,
    dropping: bool,
}

impl FakePi {
    fn store(&mut self, fact: Fact) {
        self.stored.push(fact);
        self.budget.apply(fact);
        match fact {
            Fact::WindowOpened { .. } => self.exchange.window_opened(),
            Fact::UserSpoke { .. } => self.exchange.user_spoke(),
            Fact::Responded { has_calls: true, .. } => self.exchange.responded(ResponseEnd::Calls),
            Fact::Responded { .. } => self.exchange.responded(ResponseEnd::Text),
            Fact::ResponseBroke => self.exchange.responded(ResponseEnd::Broken),
            Fact::CheckpointRequested(request) => self.exchange.checkpoint_requested(request.manual),
            Fact::CheckpointCancelled | Fact::FenceLifted => self.exchange.checkpoint = None,
            _ => {}
        }
    }

    fn act(&mut self, moment: Moment, limits: &Limits) -> Step {
        let step = self.budget.decide(moment, &self.exchange, limits);
        if std::mem::take(&mut self.dropping) {
            return Step::Nothing;
        }
        match step {
            Step::Remind => {
                self.reminders += 1;
                self.store(Fact::Reminded);
            }
            Step::Checkpoint(request) => self.store(Fact::CheckpointRequested(request)),
            Step::RemindOfCost => self.store(Fact::RemindedOfCost),
            Step::LiftFence => self.store(Fact::FenceLifted),
            Step::Rollover(cause) => {
                let state = self.budget.state_for_next_window(cause, FIXED + OPENING, limits);
                let inherited = serde_json::from_value(serde_json::to_value(state).unwrap()).unwrap();
                self.stored.clear();
                self.reminders = 0;
                self.store(Fact::WindowOpened { inherited, tokens: OPENING });
            }
            Step::Nothing | Step::Stop(_) => {}
        }
        step
    }

    fn turn(&mut self, batch: &[(Option<Tool>, bool, usize)], limits: &Limits) -> Step {
        self.store(Fact::Responded {
            has_calls: !batch.is_empty(),
            was_cut: false,
            reported_tokens: Some(ReportedTokens { total: self.budget.used(limits), output: 0 }),
        });
        for &(tool, ok, size) in batch {
            if tool == Some(Tool::NotesWrite) && ok {
                self.store(Fact::NoteWritten { changed: size % 2 == 0, is_save: true });
            }
            self.store(Fact::Grew((size * limits.window / 1000) as isize));
            self.store(Fact::CallFinished {
                is_new: tool.is_none() && size % 3 > 0,
                tool,
                ok: ok && !(tool == Some(Tool::NewContext) && self.budget.is_looping()),
            });
        }
        self.act(TURN_END, limits)
    }

    fn play(&mut self, event: &Move, limits: &Limits) -> Step {
        match event {
            &Move::Prompt(size) => {
                self.store(Fact::Grew((size * limits.window / 1000) as isize));
                self.store(Fact::UserSpoke { tokens: size * limits.window / 1000 });
                return self.act(Moment::Prompt, limits);
            }
            Move::Turn(batch) => return self.turn(batch, limits),
            Move::Overflow => {
                self.store(Fact::ResponseBroke);
                return self.act(Moment::Overflow, limits);
            }
            Move::Esc => self.store(Fact::ResponseBroke),
            Move::Compact => self
                .store(Fact::CheckpointRequested(CheckpointRequest { manual: true, ..CheckpointRequest::default() })),
            Move::CancelCompact => self.store(Fact::CheckpointCancelled),
            Move::Drop => self.dropping = true,
        }
        Step::Nothing
    }
}

const TURN_END: Moment = Moment::TurnEnd { queued: false, spare: 0 };

proptest! {
    #![proptest_config(crate::seeded(1000))]
    #[test]
    fn any_order_of_events_keeps_the_rules(
        events in events(),
        window in prop::sample::select(vec![4096, 16_384, 32_768, 128_000, 1_000_000]),
        hard in prop::sample::select(vec![0, 0, 100, 9000, 50_000]),
        enabled in prop::bool::weighted(0.8),
    ) {
        let (limits, mut run) = (limits(window, hard, enabled), FakePi::default());
        for event in &events {
            let answers_checkpoint = run.exchange.checkpoint.is_some();
            let step = run.play(event, &limits);
            assert!(run.reminders <= 1, "two reminders in one window");
            if matches!(event, Move::Turn(batch) if batch.is_empty()) && !answers_checkpoint {
                assert_eq!(step, Step::Nothing, "something follows a final answer");
            }
            if matches!(step, Step::Rollover(_)) {
                let again = [TURN_END, Moment::Prompt].map(|moment| run.budget.decide(moment, &run.exchange, &limits));
                assert_eq!(again, [Step::Nothing; 2], "one cause acts twice");
            }

            let mut reopened = Budget::default();
            run.stored.iter().for_each(|&fact| reopened.apply(fact));
            assert_eq!(reopened, run.budget, "a reopen changes the state");

            if run.budget.fence.is_some() {
                let ends = |step| matches!(step, Step::Rollover(_) | Step::Stop(Halt::Loop));
                let copy = || FakePi { budget: run.budget, exchange: run.exchange, ..FakePi::default() };
                assert!(ends(copy().turn(&[(Some(Tool::NotesWrite), true, 0)], &limits)), "a save does not lift the fence");
                let mut stubborn = copy();
                assert!((0..FENCED_TURNS).any(|_| ends(stubborn.turn(&[(None, false, 0)], &limits))), "no way out");
            }
        }
    }
}
