//! Properties of the notes and history tools, through the engine's own interface.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::tests::TestEngine;

struct Tools {
    engine: TestEngine,
    cap: usize,
}

impl Tools {
    /// Tools whose results have at most `cap` characters, on a session with these messages of the user's.
    fn new(cap: usize, texts: &[String]) -> Self {
        let engine = TestEngine::new(json!({ "maxToolOutputChars": cap }));
        for text in texts {
            engine.pi.user(text);
        }
        Self { engine, cap }
    }

    /// Every result must be within the cap, and no error.
    fn call(&mut self, name: &str, input: Value) -> Value {
        let reply = self.engine.ask("tool", json!({ "name": name, "id": "call", "input": input }));
        let text = reply["text"].as_str().unwrap();
        assert_eq!(reply["isError"], false, "{text}");
        let cap =
            if name.starts_with("history_read") || name.starts_with("notes") { self.cap } else { self.cap.min(6000) };
        assert!(text.encode_utf16().count() <= cap, "{text}");
        serde_json::from_str(text).unwrap()
    }

    /// Follows `next` into the argument `from` until the end, and returns every page.
    fn pages(&mut self, name: &str, mut input: Value, next: &str, from: &str) -> Vec<Value> {
        let mut pages = vec![self.call(name, input.clone())];
        while let Some(next) = pages.last().unwrap().get(next) {
            assert_ne!(input[from], *next, "no progress");
            input[from] = next.clone();
            pages.push(self.call(name, input.clone()));
        }
        pages
    }

    fn read(&mut self, name: &str, input: Value) -> String {
        let pages = self.pages(name, input, "next_offset_chars", "offset_chars");
        pages.iter().map(|page| page["text"].as_str().unwrap()).collect()
    }

    fn rows(&mut self, name: &str, input: Value, key: &str) -> Vec<Value> {
        self.pages(name, input, "next_cursor", "cursor")
            .iter()
            .flat_map(|page| page[key].as_array().unwrap().clone())
            .collect()
    }
}

const TEXT: &str = "[ab😀日本é\"\\\\\n\u{1} ]{1,700}";
const QUERY: &str = "[ab😀日\"\\\\]{1,3}";

fn slice(text: &str, start: &Value, end: u64) -> String {
    text.chars().take(end as usize).skip(start.as_u64().unwrap() as usize).collect()
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn pages_of_any_size_reassemble_the_original(text in TEXT, limit in 1..300usize, cap in 80..1000usize) {
        let mut tools = Tools::new(cap, std::slice::from_ref(&text));
        tools.call("notes_write_file", json!({ "path": "a", "text": text }));
        assert_eq!(tools.read("notes_read_file", json!({ "path": "a", "limit_chars": limit })), text);
        assert_eq!(tools.read("history_read_item", json!({ "window_id": "w1", "item_id": "e0", "limit_chars": limit })), text);
    }

    #[test]
    fn every_match_is_reached_and_every_region_reads_it_back(
        texts in prop::collection::vec(TEXT, 1..12), query in QUERY, cap in 400..9000usize, recent in any::<bool>(),
    ) {
        let mut tools = Tools::new(cap, &texts);
        let rows = tools.rows("history_search_contents", json!({ "query": query, "recent_first": recent }), "items");
        let index = |row: &Value| row["item_id"].as_str().unwrap()[1..].parse::<usize>().unwrap();
        let mut expected: Vec<_> = (0..texts.len()).filter(|&at| texts[at].contains(&query)).collect();
        if recent {
            expected.reverse();
        }
        assert_eq!(rows.iter().map(index).collect::<Vec<_>>(), expected);
        for row in &rows {
            let (text, mut shown) = (&texts[index(row)], 0);
            for region in row["regions"].as_array().unwrap() {
                let (offset, limit) = (&region["offset_chars"], region["limit_chars"].as_u64().unwrap());
                let input = json!({ "window_id": "w1", "item_id": row["item_id"], "offset_chars": offset, "limit_chars": limit });
                let read = tools.read("history_read_item", input);
                for found in region["matches"].as_array().unwrap() {
                    let within = |key: &str| found[key].as_u64().unwrap() - offset.as_u64().unwrap();
                    assert!(within("end") <= limit);
                    assert_eq!(slice(&read, &within("start").into(), within("end")), query);
                    shown += 1;
                }
            }
            assert_eq!(row["more_matches_in_item"], shown < text.matches(&query).count());
        }
    }

    #[test]
    fn every_matching_line_of_every_note_is_reached(
        texts in prop::collection::vec(TEXT, 1..5), query in QUERY, cap in 400..3000usize, per_file in 1..20usize,
    ) {
        let mut tools = Tools::new(cap, &[]);
        let mut expected = Vec::new();
        for (number, text) in texts.iter().enumerate() {
            tools.call("notes_write_file", json!({ "path": number.to_string(), "text": text }));
            let lines = text.split('\n').enumerate().filter(|(_, line)| line.contains(&query));
            expected.extend(lines.map(|(line, _)| format!("/root/notes/{number}:{}", line + 1)));
        }
        let (mut found, mut cursor) = (Vec::new(), Some(json!(0)));
        while let Some(from) = cursor {
            let input = json!({ "query": query, "max_files": 1, "max_matches_per_file": per_file, "cursor": from });
            let page = tools.call("notes_search_contents", input);
            let file = &page["files"][0];
            let lines = file["matches"].as_array().into_iter().flatten();
            found.extend(lines.map(|found| format!("{}:{}", file["path"].as_str().unwrap(), found["line"])));
            cursor = file.get("next_cursor").or(page.get("next_cursor")).cloned();
        }
        assert_eq!(found, expected);
    }

    #[test]
    fn an_entry_of_any_shape_leaves_the_others_readable(
        kind in prop::sample::select(vec!["message", "custom", "custom_message", "compaction", "context_edit", "new_kind"]),
        fields in prop::collection::vec((any::<prop::sample::Index>(), any_json()), 0..6),
    ) {
        let mut tools = Tools::new(12_000, &["before".into()]);
        let mut entry = json!({ "type": kind, "customType": "pi-rollover:note", "message": { "role": "toolResult" } });
        for (key, value) in fields {
            let key = *key.get(&KEYS);
            entry["message"][key] = value.clone();
            entry[key] = value;
        }
        tools.engine.pi.push(entry);
        tools.engine.pi.push(json!({ "type": "message", "message": { "role": "user", "content": "after" } }));
        let rows = tools.rows("history_list_items", json!({ "role": "user" }), "items");
        assert_eq!((&rows[0]["truncated_content"], &rows[rows.len() - 1]["truncated_content"]), (&json!("before"), &json!("after")));
        tools.call("history_search_contents", json!({ "query": "absent" }));
        tools.call("get_context_remaining", json!({}));
    }
}

const KEYS: [&str; 16] = [
    "content",
    "data",
    "details",
    "summary",
    "usage",
    "totalTokens",
    "timestamp",
    "type",
    "text",
    "role",
    "arguments",
    "piRollover",
    "path",
    "at",
    "replacement",
    "firstKeptEntryId",
];

fn any_json() -> impl Strategy<Value = Value> {
    let word = prop::sample::select(vec!["", "0", "text", "toolCall", "image", "assistant", "😀"]);
    let leaf =
        prop_oneof![Just(Value::Null), Just(json!(1)), any::<f64>().prop_map(Value::from), word.prop_map(Value::from)];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let field = (prop::sample::select(&KEYS[..]).prop_map(String::from), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            prop::collection::vec(field, 0..4).prop_map(|fields| Value::Object(fields.into_iter().collect())),
        ]
    })
}
