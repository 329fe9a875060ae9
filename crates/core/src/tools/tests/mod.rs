//! The tools, through the engine's own interface.

mod history;
mod notes;
mod properties;
mod related;

use serde_json::{Value, json};

use crate::tests::{TestEngine, column};

#[test]
fn a_refused_call_names_its_next_move_and_stores_nothing() {
    let write = |path: &str| ("notes_write_file", json!({ "path": path, "text": "" }));
    let read = |key: &str, value: Value| ("notes_read_file", json!({ "path": "a", key: value }));
    let refusals = [
        (("notes_write_file", json!({ "path": "a", "text": "x".repeat(101) })), "101 bytes, and the limit is 100"),
        (("notes_append_to_file", json!({ "path": "a", "text": "x".repeat(94) })), "would be 101 bytes"),
        (("notes_write_file", json!({ "path": "a" })), "text is missing"),
        (write(""), "Give a plain path"),
        (write("a//b"), "Give a plain path"),
        (write("./a"), "Give a plain path"),
        (write("a/../b"), "Give a plain path"),
        (write("a/"), "Give a plain path"),
        (write("a\\b"), "Separate its parts with"),
        (write("a\0"), "Separate its parts with"),
        (write(&"é".repeat(513)), "at most 512 characters"),
        (write("/tmp/a"), "such as /root/notes/plan.md"),
        (write("/root/other/notes/a"), "no agent /root/other in this task. Use one of: /root"),
        (read("path", json!("b")), "Check the path with notes_list_files_by_prefix"),
        (read("start_line", json!(0)), "Lines count from 1"),
        (read("start_line", json!(3)), "the note has 2"),
        (("notes_read_file", json!({ "path": "a", "start_line": 2, "stop_line": 1 })), "in order"),
        (read("offset_chars", json!(8)), "has 7 characters. Choose a smaller"),
        (read("offset_chars", json!(-1)), "offset_chars cannot be negative"),
        (read("limit_chars", json!(0)), "limit_chars must be at least 1"),
        (read("limit_chars", json!("many")), "limit_chars must be a whole number"),
        (("notes_list_files_by_prefix", json!({ "prefix": "../" })), "Give a plain path"),
        (("notes_list_files_by_prefix", json!({ "file_order": "newest" })), "must be one of ascending, descending"),
        (("notes_search_contents", json!({ "query": "" })), "query is empty"),
        (("history_search_contents", json!({ "query": "x".repeat(2001) })), "at most 2000 characters"),
        (("history_list_items", json!({ "recent_first": "yes" })), "recent_first must be true or false"),
        (("history_list_items", json!({ "window_id": "w9" })), "Use one of w1 to w2"),
        (("history_list_items", json!({ "agent_name": "helper" })), "no agent /root/helper"),
        (("history_list_windows", json!({ "agent_name": "Root!" })), "not an agent name"),
        (("history_read_item", json!({ "window_id": "w1", "item_id": "nope" })), "There is no item \"nope\""),
        (("history_read_item", json!({ "window_id": "w2", "item_id": "e0" })), "is in window w1. Call again"),
    ];
    for ((tool, input), advice) in refusals {
        let mut agent = TestEngine::new(json!({ "notesMaxFileBytes": 100 }));
        agent.pi.user("Goal.");
        agent.pi.note("a", "one\ntwo");
        agent.pi.compaction("A summary.", Value::Null);
        let result = agent.tool(tool, input);
        assert!(result["error"].as_str().is_some_and(|error| error.contains(advice)), "{advice}: {result}");
        assert_eq!(agent.pi.fold().notes.writes.len(), 1, "{advice}");
    }
}

/// The previews of a result's `items`.
fn previews(result: &Value) -> Vec<&str> {
    column(&result["items"], "truncated_content")
}
