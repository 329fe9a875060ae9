//! The fold: what notes say, and what edits and forgetting make of earlier entries.

use proptest::prelude::*;
use serde_json::json;

use super::Session;
use crate::stored::{self, EXCERPT_MARK, Forgotten, NoteWrite, Trim};
use crate::tests::TestSession;

fn reads(pi: &TestSession, id: &str) -> Option<String> {
    let session = pi.fold();
    session.item(pi, session.branch.position(id).unwrap()).unwrap().map(|message| message.content.text())
}

fn append(pi: &TestSession, path: &str, text: &str) -> String {
    pi.custom(stored::NOTE, NoteWrite::now(path.into(), text.into(), true))
}

fn forget(pi: &TestSession, id: &str) {
    pi.custom(stored::FORGET, Forgotten { item: id.into() });
}

/// A session with one result, whose id is returned.
fn with_result() -> (TestSession, String) {
    let pi = TestSession::default();
    let id = pi.ran("bash", json!({}), "original");
    (pi, id)
}

#[test]
fn a_forgotten_write_leaves_its_note_also_as_it_stood_before() {
    let pi = TestSession::default();
    pi.note("a", "one ");
    let secret = append(&pi, "a", "secret ");
    append(&pi, "a", "two");
    forget(&pi, &secret);
    assert_eq!(pi.fold().notes.text("a"), "one two");
    pi.note("a", "new");
    assert_eq!(pi.fold().notes_at(&pi, 2).unwrap().text("a"), "one ");
}

#[test]
fn a_queued_write_that_is_stored_twice_counts_once() {
    let pi = TestSession::default();
    let write = NoteWrite { ticket: Some("t".into()), ..NoteWrite::now("a".into(), "once".into(), true) };
    pi.custom(stored::NOTE, &write);
    pi.custom(stored::NOTE, &write);
    assert_eq!(pi.fold().notes.text("a"), "once");
}

#[test]
fn the_last_edit_holds_but_none_undoes_forgetting() {
    let (pi, id) = with_result();
    pi.edit(&id, None);
    assert_eq!(reads(&pi, &id), None);
    pi.edit(&id, Some("second"));
    assert_eq!(reads(&pi, &id).unwrap(), "second");
    forget(&pi, &id);
    pi.edit(&id, Some("third"));
    assert_eq!(reads(&pi, &id), None);
}

#[test]
fn our_own_edits_leave_the_original_in_history() {
    for excerpt in [Some("orig…"), None] {
        let (pi, id) = with_result();
        pi.custom(stored::TRIM, Trim::new(&id, excerpt));
        pi.edit(&id, excerpt);
        assert_eq!(reads(&pi, &id).unwrap(), "original");
    }
}

#[test]
fn our_omission_does_not_undo_anothers_edit() {
    let (pi, id) = with_result();
    pi.edit(&id, Some("redacted"));
    pi.custom(stored::TRIM, Trim::new(&id, None));
    pi.edit(&id, None);
    assert_eq!(reads(&pi, &id).unwrap(), "redacted");
}

#[test]
fn an_excerpt_that_another_extension_redacts_is_theirs() {
    let [ours, theirs] = ["key", "***"].map(|text| format!("{text}{EXCERPT_MARK}read it]"));
    for (is_announced, is_stored_first) in [(true, true), (true, false), (false, true)] {
        let (pi, id) = with_result();
        if is_announced {
            pi.custom(stored::TRIM, Trim::new(&id, Some(&ours)));
        }
        if is_stored_first {
            pi.edit(&id, Some(&ours));
            assert_eq!(reads(&pi, &id).unwrap(), "original");
        }
        pi.edit(&id, Some(&theirs));
        assert_eq!(reads(&pi, &id).unwrap(), theirs);
    }
}

#[test]
fn a_skill_that_a_command_names_leaves_the_list_with_that_command() {
    let pi = TestSession::default();
    let call = pi.call("bash", json!({ "command": "cat secret/SKILL.md" }));
    pi.result("bash", "done", false);
    assert!(pi.fold().window.files_read.contains("secret/SKILL.md"));
    pi.edit(&call, Some("withheld"));
    assert!(pi.fold().window.files_read.is_empty());
}

#[test]
fn a_file_stays_listed_until_edits_have_taken_every_call_that_names_it() {
    let pi = TestSession::default();
    let calls = ["read", "edit"].map(|tool| {
        let call = pi.call(tool, json!({ "path": "a.rs" }));
        pi.result(tool, "done", false);
        call
    });
    pi.edit(&calls[0], None);
    assert!(pi.fold().window.files_edited.contains("a.rs"));
    pi.edit(&calls[1], Some("withheld"));
    let window = pi.fold().window;
    assert!(window.files_edited.is_empty());
    assert!(window.files_read.is_empty());
}

#[test]
fn a_private_command_is_no_item() {
    let pi = TestSession::default();
    let id = pi.message(json!({ "role": "bashExecution", "command": "env", "excludeFromContext": true }));
    assert_eq!(reads(&pi, &id), None);
}

/// The notes, and every entry as it reads.
fn state(session: &Session, pi: &TestSession) -> (Vec<String>, Vec<Option<String>>) {
    let notes = session.notes.files.iter().map(|(path, note)| format!("{path}: {}", note.text));
    let items = (0..session.branch.len()).map(|at| Some(session.item(pi, at).unwrap()?.content.text()));
    (notes.collect(), items.collect())
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn folding_step_by_step_across_branches_agrees_with_folding_at_once(
        steps in prop::collection::vec((0..8u8, "[ab]", "[xy]{0,2}", any::<prop::sample::Index>()), 1..30),
    ) {
        let pi = TestSession::default();
        let mut ids = vec![pi.user("Goal.")];
        let mut session = Session::default();
        for (kind, path, text, earlier) in steps {
            let on_branch = earlier.get(&pi.branch())["id"].as_str().unwrap().to_owned();
            match kind {
                0 => ids.push(pi.user(&text)),
                1 => ids.push(pi.note(&path, &text)),
                2 => ids.push(append(&pi, &path, &text)),
                3 => ids.push(pi.edit(&on_branch, Some(&text))),
                4 => ids.push(pi.edit(&on_branch, None)),
                5 => ids.push(pi.compaction(&text, json!(null))),
                6 => forget(&pi, &on_branch),
                _ => pi.go_to(&ids[earlier.index(ids.len())]),
            }
            session.sync(&pi).unwrap();
        }
        let at_once = pi.fold();
        assert_eq!(state(&session, &pi), state(&at_once, &pi));
        assert_eq!(session.overlooked().len(), at_once.overlooked().len());
        let notes = session.notes_at(&pi, session.branch.len()).unwrap();
        assert_eq!(["a", "b"].map(|path| notes.text(path)), ["a", "b"].map(|path| session.notes.text(path)));
    }
}
