//! What the agents of a task see of each other.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::tests::{TestEngine, TestSession, column};

fn read(agent: &mut TestEngine, path: &str) -> Value {
    agent.tool("notes_read_file", json!({ "path": path }))["text"].take()
}

fn append(agent: &mut TestEngine, path: &str, text: &str) -> Value {
    agent.tool("notes_append_to_file", json!({ "path": path, "text": text }))
}

/// Runs `check` on a root and its child, which has a session file the first time and a journal the second.
fn with_either_child(check: impl Fn(TestEngine, TestEngine)) {
    for has_file in [true, false] {
        let folder = tempdir().unwrap();
        let mut root = TestEngine::stored(folder.path(), "root");
        let child = if has_file { root.launch("child") } else { root.launch_on(TestSession::default(), "child") };
        check(root, child);
    }
}

#[test]
fn every_history_tool_reads_another_agent() {
    with_either_child(|mut root, mut child| {
        let id = child.pi.user("Match this picture.");
        child.pi.compaction("<context_window_reset/>", Value::Null);
        child.pi.answer("Matched.");
        child.ask("journal", Value::Null);
        let windows = root.tool("history_list_windows", json!({ "agent_name": "child" }));
        assert_eq!(column(&windows["windows"], "window_id"), ["w1", "w2"]);
        let items = root.tool("history_list_items", json!({ "agent_name": "child" }));
        assert_eq!(column(&items["items"], "agent_name"), ["/root/child"; 2]);
        let read = root.tool("history_read_item", json!({ "agent_name": "child", "window_id": "w1", "item_id": id }));
        assert_eq!(read["text"], "Match this picture.");
        let found = root.tool("history_search_contents", json!({ "agent_name": "child", "query": "PICTURES" }));
        assert_eq!(found["related"][0]["item_id"], id);
    });
}

#[test]
fn others_follow_the_owners_branch() {
    with_either_child(|mut root, mut child| {
        let kept = child.pi.note("a", "kept");
        child.pi.user("Abandoned.");
        append(&mut child, "a", " dropped");
        child.ask("journal", Value::Null);
        assert_eq!(read(&mut root, "/root/child/notes/a"), "kept dropped");
        child.pi.go_to(&kept);
        child.pi.user("Instead.");
        child.ask("journal", Value::Null);
        assert_eq!(read(&mut root, "/root/child/notes/a"), "kept");
        let items = root.tool("history_list_items", json!({ "agent_name": "child" }));
        assert_eq!(column(&items["items"], "truncated_content"), ["Instead."]);
    });
}

#[test]
fn a_write_is_visible_at_once_and_lands_once_at_the_owners_next_step() {
    with_either_child(|mut root, mut child| {
        root.pi.note("plan", "One.");
        append(&mut child, "/root/notes/plan", " Two.");
        assert_eq!(read(&mut child, "/root/notes/plan"), "One. Two.");
        assert_eq!(root.pi.fold().notes.text("plan"), "One.");
        append(&mut root, "plan", " Three.");
        assert_eq!(root.pi.fold().notes.text("plan"), "One. Two. Three.");
        assert_eq!(read(&mut child, "/root/notes/plan"), "One. Two. Three.");
    });
}

#[test]
fn a_write_that_landed_on_a_branch_that_was_left_is_gone_for_its_writer_too() {
    with_either_child(|mut root, mut child| {
        let kept = root.pi.note("a", "kept");
        append(&mut child, "/root/notes/a", " dropped");
        assert_eq!(read(&mut child, "/root/notes/a"), "kept dropped");
        assert_eq!(read(&mut root, "a"), "kept dropped");
        root.pi.go_to(&kept);
        root.pi.user("Instead.");
        assert_eq!(read(&mut child, "/root/notes/a"), "kept");
    });
}

#[test]
fn the_size_limit_counts_the_writes_that_are_still_queued() {
    with_either_child(|mut root, mut child| {
        child.configure(json!({ "notesMaxFileBytes": 10 }), 200_000);
        append(&mut child, "/root/notes/a", "123456");
        let refused = append(&mut child, "/root/notes/a", "123456");
        assert!(refused["error"].as_str().unwrap().contains("would be 12 bytes"));
        assert_eq!(read(&mut root, "a"), "123456");
    });
}

#[test]
fn a_prefix_may_span_agents_and_a_relative_one_stays_with_the_caller() {
    let folder = tempdir().unwrap();
    let mut root = TestEngine::stored(folder.path(), "root");
    let mut child = root.launch("child");
    let deep = child.launch("deep");
    for agent in [&root, &child, &deep] {
        agent.pi.note("a", "needle");
    }
    let paths = ["/root/child/deep/notes/a", "/root/child/notes/a", "/root/notes/a"];
    for (prefix, expected) in [
        ("/", 0..3),
        ("/root/", 0..3),
        ("/root/chi", 0..2),
        ("/root/child/notes/", 1..2),
        ("/root/notes", 2..3),
        ("a", 1..2),
    ] {
        let listed = child.tool("notes_list_files_by_prefix", json!({ "prefix": prefix }));
        assert_eq!(column(&listed["files"], "path"), paths[expected.clone()]);
        let found = child.tool("notes_search_contents", json!({ "query": "needle", "path_prefix": prefix }));
        assert_eq!(column(&found["files"], "path").len(), expected.len());
    }
}

#[test]
fn an_unknown_agent_is_an_error_that_lists_the_known_ones() {
    with_either_child(|mut root, _child| {
        for (tool, input) in [
            ("history_list_windows", json!({ "agent_name": "nobody" })),
            ("history_search_contents", json!({ "agent_name": "nobody", "query": "x" })),
            ("history_read_item", json!({ "agent_name": "nobody", "window_id": "w1", "item_id": "x" })),
            ("notes_read_file", json!({ "path": "/root/nobody/notes/a" })),
            ("notes_write_file", json!({ "path": "/root/nobody/notes/a", "text": "x" })),
            ("notes_list_files_by_prefix", json!({ "prefix": "/root/nobody/" })),
        ] {
            let error = "There is no agent /root/nobody in this task. Use one of: /root, /root/child.";
            assert_eq!(root.tool(tool, input)["error"], error);
        }
    });
}

#[test]
fn a_large_session_and_one_that_is_rewritten_are_followed() {
    let folder = tempdir().unwrap();
    let mut root = TestEngine::stored(folder.path(), "root");
    let child = root.launch("child");
    child.pi.user(&"word ".repeat(100_000));
    child.pi.note("a", "before");
    assert_eq!(read(&mut root, "/root/child/notes/a"), "before");
    let file = child.pi.file.as_ref().unwrap();
    std::fs::write(file, std::fs::read_to_string(file).unwrap().replace("before", "after!")).unwrap();
    assert_eq!(read(&mut root, "/root/child/notes/a"), "after!");
}

/// Makes a registry as versions up to 0.2.0 wrote it. 0.1.0 recorded no location.
fn make_paths_absolute(folder: &Path, has_location: bool) {
    let task_dir = folder.join("root").join("pi-rollover");
    let database = rusqlite::Connection::open(task_dir.join("task.db")).unwrap();
    database.execute("UPDATE agents SET file = ? || file", [folder.join("").to_str()]).unwrap();
    database.execute("DROP TABLE forgotten", []).unwrap();
    if has_location {
        database.execute("CREATE TABLE location AS SELECT ? AS directory", [task_dir.to_str()]).unwrap();
    }
}

#[test]
fn a_task_moves_with_its_folder_in_whichever_form_it_was_stored() {
    for had_location in [None, Some(true), Some(false)] {
        let folder = tempdir().unwrap();
        let [from, to] = ["sessions", "moved"].map(|name| folder.path().join(name));
        let mut root = TestEngine::stored(&from, "root");
        let (stored, mut journaled) = (root.launch("stored"), root.launch_on(TestSession::default(), "journaled"));
        append(&mut journaled, "a", "In a journal.");
        journaled.ask("journal", Value::Null);
        root.pi.note("a", "At the root.");
        let mut pi = stored.pi;
        drop((root, stored.engine, journaled));
        if let Some(has_location) = had_location {
            make_paths_absolute(&from, has_location);
        }
        std::fs::rename(&from, &to).unwrap();
        pi.file = Some(to.join("stored.jsonl"));
        let mut resumed = TestEngine::start(pi, json!({}), json!({}));
        assert_eq!(resumed.tool("get_context_remaining", json!({}))["agent_name"], "/root/stored");
        assert_eq!(read(&mut resumed, "/root/notes/a"), "At the root.");
        assert_eq!(read(&mut resumed, "/root/journaled/notes/a"), "In a journal.");
    }
}
