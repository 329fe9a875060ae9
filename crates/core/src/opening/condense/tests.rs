use proptest::prelude::*;

use super::PassageKind::{Call, Reply, Result};
use super::*;
use crate::tokens;

const LABEL_TOKENS: usize = 14;

fn cost(passages: &[Passage], kept: &[Kept], label_tokens: usize) -> usize {
    let each = passages.iter().zip(kept).map(|(passage, kept)| match kept {
        Kept::Whole => tokens::estimate(passage.text) + label_tokens,
        Kept::Condensed(text) => tokens::estimate(text) + label_tokens,
        Kept::LeftOut => 0,
    });
    each.sum()
}

/// Passages that own their text.
#[derive(Debug, Default)]
struct Work(Vec<(PassageKind, String, bool, usize)>);

impl Work {
    fn turn(&mut self, reply: &str, call: &str, result: &str, failed: bool) {
        let turn = self.0.len() / 3;
        self.0.push((Reply, reply.into(), false, turn));
        self.0.push((Call, call.into(), false, turn));
        self.0.push((Result, result.into(), failed, turn));
    }

    fn read(&mut self, path: &str, result: &str) {
        self.turn(&format!("Next is {path}."), &format!("read\npath: {path}"), result, false);
    }

    /// Turns that bring no new name, and cost about a thousand tokens each.
    fn idle(&mut self, turns: usize) {
        for _ in 0..turns {
            self.turn("Waiting.", "bash\ncommand: tail log", &"still waiting for the lock\n".repeat(150), false);
        }
    }

    fn passages(&self) -> Vec<Passage<'_>> {
        self.0
            .iter()
            .map(|(kind, text, failed, turn)| Passage { kind: *kind, text, failed: *failed, turn: *turn })
            .collect()
    }

    fn condense(&self, elsewhere: &[&str], budget: usize) -> Vec<Kept> {
        let passages = self.passages();
        let kept = condense(&passages, elsewhere, budget, LABEL_TOKENS);
        assert_eq!(kept.len(), passages.len());
        assert!(cost(&passages, &kept, LABEL_TOKENS) <= budget);
        kept
    }

    /// What is shown of each passage.
    fn shown(&self, elsewhere: &[&str], budget: usize) -> Vec<String> {
        let each =
            self.condense(elsewhere, budget).into_iter().zip(self.passages()).map(|(kept, passage)| match kept {
                Kept::Whole => passage.text.into(),
                Kept::Condensed(text) => text,
                Kept::LeftOut => String::new(),
            });
        each.collect()
    }
}

/// Lines that each bring a new name.
fn source(prefix: &str, lines: usize) -> String {
    (0..lines).map(|line| format!("let {prefix}_{line} = compute();\n")).collect()
}

#[test]
fn no_work_or_no_budget_keeps_nothing() {
    let mut work = Work::default();
    assert_eq!(work.condense(&[], 1000), []);
    work.idle(1);
    assert_eq!(work.condense(&[], 0), vec![Kept::LeftOut; 3]);
}

#[test]
fn the_newest_turn_is_whole_and_older_ones_get_less() {
    let mut work = Work::default();
    for file in 0..30 {
        work.read(&format!("file{file}.rs"), &source(&format!("item{file}"), 40));
    }
    let shown = work.shown(&[], 4000);
    let bytes = |turns: std::ops::Range<usize>| shown[turns.start * 3..turns.end * 3].concat().len();
    assert_eq!(shown[89], source("item29", 40));
    assert!(bytes(0..14) < bytes(14..28));
}

#[test]
fn repeated_lines_give_way_to_a_marked_gap() {
    let mut work = Work::default();
    work.read("app.log", &format!("started\n{}listening on unix_socket\n", "retrying the connection\n".repeat(500)));
    work.idle(5);
    assert_eq!(work.shown(&[], 1000)[2], "started\n…\nretrying the connection\nlistening on unix_socket");
}

#[test]
fn names_that_stand_elsewhere_make_room_for_others() {
    let mut work = Work::default();
    work.read("first.rs", &source("first", 100));
    work.read("second.rs", &source("second", 100));
    work.idle(2);
    let lines_of_first = |elsewhere: &[&str]| work.shown(elsewhere, 800)[2].lines().count();
    assert!(lines_of_first(&[&source("first", 100)]) < lines_of_first(&[]));
}

#[test]
fn a_huge_newest_result_keeps_its_ends_and_leaves_room() {
    let mut work = Work::default();
    work.read("config.rs", &source("setting", 20));
    work.read("dump.sql", &source("row", 200_000));
    let shown = work.shown(&[], 4000);
    assert_eq!(shown[2], source("setting", 20));
    assert!(shown[5].starts_with(&source("row", 5)));
    assert!(shown[5].ends_with("let row_199999 = compute();"));
}

#[test]
fn many_huge_results_do_not_hide_the_work_before_them() {
    let mut work = Work::default();
    work.turn("The cause is in retry_policy.", "bash\ncommand: git stash", "Saved", false);
    for _ in 0..20 {
        work.read("server.log", &"GET /health 200\n".repeat(15_000));
    }
    assert_eq!(work.shown(&[], 4000)[0], "The cause is in retry_policy.");
}

#[test]
fn a_failure_keeps_its_error_and_its_call() {
    let mut work = Work::default();
    let output = format!("{}error: the linker is missing\n{}exit code 1", source("a", 300), source("b", 300));
    work.turn("Building.", "bash\ncommand: cargo build", &output, true);
    work.idle(4);
    let shown = work.shown(&[], 500);
    assert_eq!(shown[1], "bash\ncommand: cargo build");
    assert!(shown[2].contains("\nerror: the linker is missing\n"));
    assert!(shown[2].ends_with("exit code 1"));
}

#[test]
fn a_line_of_a_call_comes_with_its_argument_and_the_path() {
    let mut work = Work::default();
    let same = "// as before\n".repeat(400);
    let call = format!("edit\noldText: start\n{same}newText: start\n{same}use new_parser;\npath: src/lib.rs");
    work.turn("Switching.", &call, "Done", false);
    work.idle(4);
    let shown = &work.shown(&[], 500)[1];
    assert!(shown.starts_with("edit\noldText: start\n…\nnewText: start\n…\n"), "{shown}");
    assert!(shown.ends_with("use new_parser;\npath: src/lib.rs"), "{shown}");
}

#[test]
fn a_long_line_is_cut_between_names() {
    let names: Vec<_> = (0..3000).map(|number| format!("größe_{number}.json")).collect();
    for separator in [" ", ",", "、"] {
        let mut work = Work::default();
        work.read("list", &names.join(separator));
        let shown = &work.shown(&[], 1000)[2];
        assert!(shown.contains("…\n…"));
        for name in shown.split(['…', '\n', ' ', ',', '、']).filter(|name| !name.is_empty()) {
            assert!(names.iter().any(|whole| whole == name), "{name}");
        }
    }
}

#[test]
fn a_huge_line_with_nowhere_to_cut_is_one_gap() {
    let mut work = Work::default();
    work.read("blob", &"é".repeat(1 << 20));
    assert_eq!(work.shown(&[], 1000), ["Next is blob.", "read\npath: blob", "…"]);
}

#[test]
fn condensed_output_has_no_colours() {
    let mut work = Work::default();
    work.read("test.log", "\x1b[2K\x1b[32mpassed\x1b[0m parse_dates\n\x1b[é");
    work.idle(4);
    assert_eq!(work.shown(&[], 500)[2], "passed parse_dates\né");
}

fn any_text() -> impl Strategy<Value = String> {
    let line = prop_oneof![
        4 => "[a-cA_. é漢🙂]{0,30}",
        2 => "(error: |path: |  )[a-c]{1,3}",
        2 => "[}\r\t ]{0,3}",
        1 => "[a-z_é漢🙂, ]{300,700}",
    ];
    prop::collection::vec(line, 0..25).prop_map(|lines| lines.join("\n"))
}

fn any_work() -> impl Strategy<Value = Work> {
    let passage = (prop::sample::select(&[Reply, Call, Result]), any_text(), any::<bool>(), 0..2usize);
    prop::collection::vec(passage, 0..14).prop_map(|mut passages| {
        let mut turn = 0;
        for (.., step) in &mut passages {
            turn += *step;
            *step = turn;
        }
        Work(passages)
    })
}

/// Whether the runs between the gaps stand in `original`, in their order.
fn is_excerpt(condensed: &str, original: &str) -> bool {
    let mut rest = original;
    for run in condensed.split('…').map(str::trim) {
        let Some(at) = rest.find(run) else { return false };
        rest = &rest[at + run.len()..];
    }
    true
}

proptest! {
    #![proptest_config(crate::seeded(200))]
    #[test]
    fn any_work_fits_in_order_with_its_calls_and_failures(work in any_work(), budget in 0..5000usize) {
        let kept = work.condense(&[], budget);
        let passages = work.passages();
        for (passage, kept) in passages.iter().zip(&kept) {
            if let Kept::Condensed(text) = kept {
                assert!(is_excerpt(text, passage.text), "{text:?}");
            }
        }
        for (pair, kept) in passages.windows(2).zip(kept.windows(2)) {
            if pair[0].kind != Call || pair[1].kind != Result {
                continue;
            }
            let has_call = kept[0] != Kept::LeftOut;
            let has_result = kept[1] != Kept::LeftOut;
            assert!(has_call || !has_result, "a result stands without its call");
            assert!(has_result || !has_call || !pair[1].failed, "a call stands without its failure");
        }
    }
}
