use serde_json::{Value, json};

use crate::tests::{TestEngine, column};

fn having(notes: &[(&str, &str)]) -> TestEngine {
    let agent = TestEngine::new(json!({}));
    for (path, text) in notes {
        agent.pi.note(path, text);
    }
    agent
}

#[test]
fn the_working_notes_are_replaced_read_whole_and_cleared() {
    let mut agent = TestEngine::new(json!({ "maxToolOutputChars": 200 }));
    assert_eq!(agent.tool("notes_read", json!({})), json!({ "text": "" }));
    let long = "word ".repeat(1000);
    agent.tool("notes_write", json!({ "text": "first" }));
    agent.tool("notes_write", json!({ "text": long }));
    assert_eq!(agent.tool("notes_read", json!({})), json!({ "text": long }));
    let saved = agent.tool("notes_write", json!({ "text": "" }));
    assert_eq!(saved, json!({ "saved": "/root/notes/notes.md", "bytes": 0 }));
    assert_eq!(agent.tool("notes_read", json!({})), json!({ "text": "" }));
}

#[test]
fn a_file_is_appended_to_exactly_and_read_by_lines_and_characters() {
    let mut agent = having(&[("empty", "")]);
    for text in ["one\r\ntw", "o\n", "三😀\nfour"] {
        agent.tool("notes_append_to_file", json!({ "path": "/root/notes/a/b.md", "text": text }));
    }
    for (input, text) in [
        (json!({ "path": "a/b.md", "start_line": null, "stop_line": "" }), "one\r\ntwo\n三😀\nfour"),
        (json!({ "path": "a/b.md", "start_line": 2, "stop_line": 3 }), "two\n三😀\n"),
        (json!({ "path": "a/b.md", "start_line": -2 }), "三😀\nfour"),
        (json!({ "path": "a/b.md", "start_line": -99, "stop_line": -4 }), "one\r\n"),
        (json!({ "path": "a/b.md", "start_line": "3", "stop_line": 99, "offset_chars": 1, "limit_chars": 3 }), "😀\nf"),
        (json!({ "path": "empty" }), ""),
    ] {
        assert_eq!(agent.tool("notes_read_file", input)["text"], text);
    }
}

#[test]
fn files_are_listed_by_prefix_in_any_order_a_page_at_a_time() {
    let mut agent = having(&[("b/2", "é"), ("a", ""), ("b/1", ""), ("bb", ""), ("a", "again")]);
    let mut list = |input: Value| agent.tool("notes_list_files_by_prefix", input);
    for (input, paths) in [
        (json!({}), "a b/1 b/2 bb"),
        (json!({ "prefix": "b/" }), "b/1 b/2"),
        (json!({ "prefix": "/root/notes/b", "file_order": "descending" }), "bb b/2 b/1"),
        (json!({ "prefix": "/root/", "file_order_by": "updated_at" }), "b/2 b/1 bb a"),
        (json!({ "file_order_by": "created_at", "cursor": 1 }), "a b/1 bb"),
    ] {
        assert_eq!(column(&list(input)["files"], "path").join(" ").replace("/root/notes/", ""), paths);
    }
    let time = "2027-01-15T08:00:00.000Z";
    let file = json!({ "path": "/root/notes/b/2", "bytes": 2, "created_at": time, "updated_at": time });
    assert_eq!(
        list(json!({ "file_order_by": "created_at", "max_results": 1 })),
        json!({ "files": [file], "remaining": 3, "next_cursor": 1 })
    );
}

#[test]
fn files_are_searched_by_line() {
    let mut agent = having(&[("z/old", "todo a todo\nTODO\r\ntodo b\r\ntodo c"), ("new", "\ntodo d")]);
    let mut search = |input: Value| agent.tool("notes_search_contents", input)["files"].take();
    let matches = json!([{ "line": 1, "text": "todo a todo" }, { "line": 3, "text": "todo b" }]);
    assert_eq!(
        search(json!({ "query": "todo", "path_prefix": "z/", "max_matches_per_file": 2 })),
        json!([{ "path": "/root/notes/z/old", "matches": matches, "remaining": 1, "next_cursor": 2 }])
    );
    assert_eq!(search(json!({ "query": "todo", "cursor": 2 }))[0]["matches"], json!([{ "line": 4, "text": "todo c" }]));
    let newest = search(json!({ "query": "todo", "recent_file_first": true, "max_files": 1 }));
    assert_eq!(column(&newest, "path"), ["/root/notes/new"]);
}

#[test]
fn bloat_shows_in_the_listing_and_in_what_remains() {
    let mut agent = TestEngine::new(json!({ "notesMaxFileBytes": 1600 }));
    agent.pi.note("a", &"x".repeat(100));
    assert_eq!(agent.tool("notes_list_files_by_prefix", json!({})).get("warning"), None);
    agent.pi.note("a", &"x".repeat(101));
    let warning = "Notes are large: \"a\" is 101 bytes. Prune what is stale.";
    assert_eq!(agent.tool("notes_list_files_by_prefix", json!({}))["warning"], warning);
    assert_eq!(agent.tool("get_context_remaining", json!({}))["warning"], warning);
}
