use serde_json::{Value, json};

use super::previews;
use crate::tests::{TestEngine, column};

/// Two windows. The first response has text, a call of ours and another.
fn with_history(settings: Value) -> TestEngine {
    let agent = TestEngine::new(settings);
    let pi = &agent.pi;
    pi.user("Goal.");
    pi.custom_message("tickets", "ticket", Value::Null);
    let content = json!([
        { "type": "text", "text": "Starting." },
        { "type": "toolCall", "id": "own", "name": "notes_write_file", "arguments": { "text": "private" } },
        { "type": "toolCall", "id": "call", "name": "emit", "arguments": { "text": "alpha" } },
    ]);
    pi.message(json!({ "role": "assistant", "content": content }));
    pi.result("emit", "alpha", false);
    pi.compaction("<context_window_reset/>", Value::Null);
    pi.ran("db.query", json!({}), "rows");
    pi.answer("Done.");
    agent
}

fn found(agent: &mut TestEngine, query: &str) -> Vec<String> {
    previews(&agent.tool("history_search_contents", json!({ "query": query }))).into_iter().map(Into::into).collect()
}

#[test]
fn windows_are_listed_with_their_counts() {
    let mut agent = with_history(json!({}));
    let windows = json!([{ "window_id": "w1", "item_count": 4 }, { "window_id": "w2", "item_count": 3 }]);
    assert_eq!(agent.tool("history_list_windows", json!({ "agent_name": "/root" }))["windows"], windows);
    let page = agent.tool("history_list_windows", json!({ "limit": 1, "recent_first": true }));
    assert_eq!(column(&page["windows"], "window_id"), ["w2"]);
    let rest = agent.tool("history_list_windows", json!({ "recent_first": true, "cursor": page["next_cursor"] }));
    assert_eq!(column(&rest["windows"], "window_id"), ["w1"]);
}

#[test]
fn items_are_listed_without_our_own_calls_by_every_filter() {
    let mut agent = with_history(json!({ "historyItemPreviewChars": 30 }));
    for (input, expected) in [
        (json!({ "window_id": "w1" }), &["Goal.", "ticket", "Starting.\n\nemit\ntext: alpha", "alpha"][..]),
        (json!({ "role": "assistant", "recent_first": true, "limit": 2, "max_chars_per_item": 3 }), &["Don", "db."]),
        (json!({ "role": "developer" }), &["ticket"]),
        (json!({ "tool_namespace": "db" }), &["db.query", "rows"]),
        (json!({ "tool_name": "query", "role": "tool" }), &["rows"]),
        (json!({ "tool_name": "query", "tool_namespace": "functions" }), &[]),
        (json!({ "tool_name": "write_file" }), &["Starting.\nnotes_write_file\ntex"]),
    ] {
        assert_eq!(previews(&agent.tool("history_list_items", input)), expected);
    }
    let own = agent.tool("history_list_items", json!({ "tool_namespace": "history", "role": "assistant" }));
    assert_eq!(previews(&own).len(), 7, "every earlier call, and not the one that is running");
}

#[test]
fn a_search_takes_every_filter_and_skips_only_our_own_call_in_a_message() {
    let mut agent = with_history(json!({}));
    for (input, roles) in [
        (json!({ "query": "alpha" }), &["assistant", "tool"][..]),
        (json!({ "query": "Alpha" }), &[]),
        (json!({ "query": "alpha", "recent_first": true, "limit": 1 }), &["tool"]),
        (json!({ "query": "alpha", "window_id": "w2" }), &[]),
        (json!({ "query": "alpha", "role": "tool", "tool_name": "emit", "tool_namespace": "functions" }), &["tool"]),
        (json!({ "query": "private" }), &[]),
        (json!({ "query": "private", "tool_name": "notes_write_file" }), &["assistant"]),
    ] {
        assert_eq!(column(&agent.tool("history_search_contents", input)["items"], "role"), roles);
    }
}

#[test]
fn an_argument_is_found_as_typed_and_without_echoes() {
    for query in ["日本語のテキスト", "foo(bar[0])", "C:\\Users\\me\\\"a b\".txt", "line one\nline two"] {
        let mut agent = TestEngine::new(json!({}));
        agent.pi.ran("edit", json!({ "edits": [{ "old": query }] }), "ok");
        found(&mut agent, query);
        assert_eq!(found(&mut agent, query), [format!("edit\nedits[0].old: {query}")]);
    }
}

#[test]
fn the_simple_search_ignores_case_runs_newest_first_and_keeps_its_place() {
    let mut agent = TestEngine::new(json!({}));
    for text in ["Étoile one", "éTOILE two", "ÉTOILE three"] {
        agent.pi.user(text);
    }
    let page = agent.tool("history_search", json!({ "query": "étoile", "limit": 2, "cursor": "" }));
    assert_eq!(previews(&page), ["ÉTOILE three", "éTOILE two"]);
    agent.pi.user("étoile four");
    let rest = agent.tool("history_search", json!({ "query": "étoile", "cursor": page["next_cursor"] }));
    assert_eq!(previews(&rest), ["Étoile one"]);
}

#[test]
fn a_history_of_megabytes_is_counted_exactly_and_paged_to_its_end() {
    let mut agent = TestEngine::new(json!({}));
    let ids: Vec<_> = (0..300).map(|_| agent.pi.user(&format!("const {}", "x ".repeat(2500)))).collect();
    agent.pi.compaction("<context_window_reset/>", Value::Null);
    let (mut seen, mut cursor) = (Vec::<String>::new(), json!(0));
    while !cursor.is_null() {
        let mut page =
            agent.tool("history_search_contents", json!({ "query": "const x", "limit": 999, "cursor": cursor }));
        seen.extend(column(&page["items"], "item_id").into_iter().map(Into::into));
        assert_eq!(seen.len() as u64 + page["remaining"].as_u64().unwrap_or(0), 300);
        cursor = page["next_cursor"].take();
    }
    assert_eq!(seen, ids);
}

#[test]
fn an_edit_holds_in_a_history_that_is_already_loaded() {
    let mut agent = TestEngine::new(json!({}));
    let result = agent.pi.ran("bash", json!({}), "key hunter2");
    assert_eq!(found(&mut agent, "key"), ["key hunter2"]);
    agent.tool("history_search_contents", json!({ "query": "Hunter2" }));
    agent.pi.edit(&result, Some("key hidden"));
    assert_eq!(found(&mut agent, "key"), ["key hidden"]);
    assert_eq!(agent.tool("history_search_contents", json!({ "query": "Hunter2" }))["related"], json!([]));
    agent.pi.edit(&result, None);
    assert_eq!(found(&mut agent, "key"), [""; 0]);
}

#[test]
fn a_search_finds_the_last_earlier_version_of_a_note_until_that_is_cleared() {
    let mut agent = TestEngine::new(json!({}));
    for text in ["port 1", "port 2", "port 3"] {
        agent.pi.note("a", text);
    }
    assert_eq!(found(&mut agent, "port"), ["port 2"]);
    agent.pi.note("a", "");
    assert_eq!(found(&mut agent, "port"), [""; 0]);
}
