//! What `/forget` takes out, where that holds, and which copies it names.

use serde_json::{Value, json};
use tempfile::tempdir;

use super::traces::Traces;
use crate::tests::{TestEngine, column};

const KEY: &str = "sk-live-4f9a77c1e2";
const SECRET: &str = "Deploy with token sk-live-4f9a77c1e2 please.";

fn forget(agent: &mut TestEngine, id: &str) -> String {
    agent.ask("forget", json!(id)).as_str().unwrap().into()
}

/// The ids of the items in the history of `agent_name` that a search for "token" finds.
fn found(agent: &mut TestEngine, agent_name: &str) -> Vec<String> {
    let result = agent.tool("history_search_contents", json!({ "query": "token", "agent_name": agent_name }));
    column(&result["items"], "item_id").into_iter().map(Into::into).collect()
}

/// Whether the branch itself says that the item is forgotten, as a fork from its leaf would.
fn is_forgotten(agent: &TestEngine, id: &str) -> bool {
    let branch = agent.pi.fold().branch;
    branch.is_forgotten(branch.position(id).unwrap())
}

#[test]
fn our_entry_is_stored_before_pis_edit_which_keeps_the_calls() {
    let mut agent = TestEngine::new(json!({}));
    let id = agent.pi.call("bash", json!({ "command": SECRET }));
    forget(&mut agent, &id);
    let branch = agent.pi.branch();
    assert_eq!(branch[1]["data"]["item"], id);
    let call = json!({ "type": "toolCall", "id": "call", "name": "bash", "arguments": {} });
    assert_eq!(branch[2]["replacement"]["content"][1], call);
}

#[test]
fn every_item_with_the_same_text_goes_on_any_branch_but_not_one_that_is_typed_later() {
    let mut agent = TestEngine::new(json!({}));
    let start = agent.pi.user("Goal.");
    let elsewhere = agent.pi.user(SECRET);
    agent.pi.go_to(&start);
    let id = agent.pi.user(SECRET);
    agent.pi.note("a", &format!("{SECRET}\n"));
    assert!(forget(&mut agent, &id).contains("Also forgot 2 items with the same text."));
    assert_eq!(agent.pi.fold().notes.text("a"), "");
    agent.pi.go_to(&elsewhere);
    let later = agent.pi.user(SECRET);
    assert_eq!(found(&mut agent, "/root"), [later]);
}

#[test]
fn it_holds_after_going_back_also_in_a_new_process() {
    let mut agent = TestEngine::new(json!({}));
    let id = agent.pi.user(SECRET);
    let before = agent.pi.answer("Deployed.");
    forget(&mut agent, &id);
    agent.pi.go_to(&before);
    assert!(!is_forgotten(&agent, &id));
    let reopened = TestEngine::start(agent.pi, json!({}), json!({}));
    assert!(is_forgotten(&reopened, &id));
}

#[test]
fn it_holds_in_a_fork_from_an_earlier_point() {
    let folder = tempdir().unwrap();
    let mut agent = TestEngine::stored(folder.path(), "origin");
    let id = agent.pi.user(SECRET);
    forget(&mut agent, &id);
    agent.pi.go_to(&id);
    let file = folder.path().join("fork.jsonl");
    let session = json!({ "id": "fork", "file": file, "directory": folder.path(), "parentFile": agent.pi.file });
    let fork = TestEngine::start(agent.pi.fork(&file, "fork"), json!({}), json!({ "session": session }));
    assert!(is_forgotten(&fork, &id));
}

#[test]
fn it_holds_for_a_forked_subagent_whether_or_not_that_takes_another_step() {
    let folder = tempdir().unwrap();
    let mut root = TestEngine::stored(folder.path(), "root");
    let id = root.pi.user(SECRET);
    let mut child = root.launch_on(root.pi.fork(&folder.path().join("child.jsonl"), "child"), "child");
    let twin = child.pi.user(SECRET);
    let mut sibling = root.launch("sibling");
    assert_eq!(found(&mut sibling, "/root/child"), [id.as_str(), &twin]);
    forget(&mut root, &id);
    assert_eq!(found(&mut sibling, "/root/child"), [""; 0]);
    assert_eq!(found(&mut child, "/root/child"), [""; 0]);
    assert!(is_forgotten(&child, &id));
}

#[test]
fn an_item_of_a_subagent_can_be_forgotten_from_the_root() {
    let folder = tempdir().unwrap();
    let mut root = TestEngine::stored(folder.path(), "root");
    let child = root.launch("child");
    let id = child.pi.user(SECRET);
    found(&mut root, "child");
    assert!(forget(&mut root, &id).contains("Also forgot 1 item in which the model had looked it up"));
    assert_eq!(found(&mut root, "child"), [""; 0]);
}

#[test]
fn our_own_lookups_go_with_it_and_other_copies_are_named() {
    let mut agent = TestEngine::new(json!({}));
    let id = agent.pi.user(SECRET);
    agent.tool("history_read_item", json!({ "window_id": "w1", "item_id": id }));
    agent.tool("notes_write_file", json!({ "path": "keys", "text": format!("token={KEY}") }));
    agent.tool("notes_write_file", json!({ "path": "plan", "text": "Deploy." }));
    let command = agent.pi.call("bash", json!({ "command": format!("curl -u\n{KEY}") }));
    agent.pi.result("bash", "ok", false);
    let thought =
        agent.pi.message(json!({ "role": "assistant", "content": [{ "type": "thinking", "thinking": KEY }] }));
    let answer = forget(&mut agent, &id);
    assert!(answer.contains("Also forgot 2 items in which"), "{answer}");
    assert!(answer.contains(&format!("still has some of it in {command} (model), {thought} (model).")), "{answer}");
    assert!(answer.contains("The note keys repeats"), "{answer}");
    assert!(!answer.contains("plan"), "{answer}");
}

#[test]
fn what_the_person_typed_into_a_note_goes_with_the_notice_that_showed_it() {
    let mut agent = TestEngine::new(json!({}));
    let message = agent.ask("edit_note", json!({ "path": "keys", "base": "", "text": KEY }))["message"].take();
    let notice = agent.pi.custom_message(crate::stored::NOTICE, message["content"].as_str().unwrap(), Value::Null);
    forget(&mut agent, "e0");
    assert!(is_forgotten(&agent, &notice));
    assert_eq!(agent.pi.fold().notes.text("keys"), "");
}

#[test]
fn a_copy_that_the_next_request_lacks_is_not_named() {
    let mut agent = TestEngine::new(json!({}));
    let id = agent.pi.user(SECRET);
    agent.pi.answer(&format!("Used {KEY}."));
    agent.pi.compaction("<context_window_reset/>", Value::Null);
    assert!(!forget(&mut agent, &id).contains("still has"));
}

#[test]
fn a_wrong_id_says_why() {
    let mut agent = TestEngine::new(json!({}));
    let id = agent.pi.user(SECRET);
    let opening = agent.pi.compaction("<context_window_reset/>", Value::Null);
    forget(&mut agent, &id);
    for (id, why) in [("nope", "There is no item \"nope\""), (&opening, "is not a message"), (&id, "already")] {
        assert!(agent.reply("forget", json!(id)).unwrap_err().to_string().contains(why), "{why}");
    }
}

#[test]
fn a_copy_is_a_key_or_six_words_in_a_row_or_all_of_a_shorter_text() {
    let long = "The door code is the name of my first dog.\nsk-live-4f9a77c1e2";
    for (text, other, is_copy) in [
        (long, r#"{"text":"dog.\nsk-live-4f9a77c1e2"}"#, true),
        (long, "is the name of my first…", true),
        (long, "the name of my first cat", false),
        ("pw hunter2", r#"{"text":"pw hunter2"}"#, true),
        ("pw hunter2", "pw", false),
        ("数据库的密码是芝麻开门。其余不变。", "记住：数据库的密码是芝麻开门", true),
        ("", "anything", false),
    ] {
        assert_eq!(Traces::of(text).are_in(other), is_copy, "{other}");
    }
}
