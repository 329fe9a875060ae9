//! What a search with no literal match finds.

use serde_json::{Value, json};

use crate::tests::{TestEngine, column};

/// A session in which each text was said, with enough between them that none is another's neighbour.
fn having(texts: &[&str]) -> TestEngine {
    let agent = TestEngine::new(json!({}));
    for text in texts {
        for text in [text, "Noted.", "Next.", "Noted."] {
            agent.pi.user(text);
        }
    }
    agent
}

fn related(agent: &mut TestEngine, input: Value) -> Value {
    let mut result = agent.tool("history_search_contents", input);
    assert_eq!(result["items"], json!([]));
    assert!(result.to_string().len() <= 6000);
    result["related"].take()
}

fn previews(agent: &mut TestEngine, query: &str) -> Vec<String> {
    column(&related(agent, json!({ "query": query })), "truncated_content").into_iter().map(Into::into).collect()
}

#[test]
fn other_forms_of_the_words_are_found() {
    let cases = [
        ("refused connection", "The deploy failed with Connection Refused."),
        ("invoice migration", "We are migrating the invoices tonight."),
        ("http response parse", "Call parseHTTPResponse first."),
        ("maxRetryCount", "Raise MAX_RETRY_COUNT to 9."),
        ("billing rates", "It lives in src/billing/tax-rates.ts now."),
        ("连接数据库", "数据库连接超时了，请重试。"),
        ("ファイルの設定", "設定ファイルを読み込めません。"),
        ("журнал откройте", "Откройте Журнал событий."),
        ("background configuration", "Set the sidebar bg in the cfg."),
        ("r\u{e9}sum\u{e9}", "Open re\u{301}sume\u{301}.pdf."),
        ("cafe\u{301}", "Meet at the caf\u{e9}."),
    ];
    let mut agent = having(&cases.map(|(_, said)| said));
    for (query, said) in cases {
        assert_eq!(previews(&mut agent, query)[0], said);
    }
    assert_eq!(previews(&mut agent, "zebra xylophone"), [""; 0]);
}

#[test]
fn a_literal_match_leaves_no_room_for_related_ones() {
    let result = having(&["red apple", "apple, red"]).tool("history_search_contents", json!({ "query": "red apple" }));
    assert_eq!(super::previews(&result), ["red apple"]);
    assert_eq!(result.get("related"), None);
}

#[test]
fn words_that_stand_together_beat_the_same_words_far_apart() {
    let padding = "lorem ipsum dolor ".repeat(10);
    let mut agent =
        having(&[&format!("Stale Lock File {padding}{padding}"), &format!("Stale {padding}Lock {padding}File")]);
    assert!(previews(&mut agent, "stale lock file")[0].starts_with("Stale Lock File"));
}

#[test]
fn an_answer_is_found_by_the_words_of_its_question() {
    let mut agent = having(&["Unrelated."]);
    agent.pi.user("Which port does staging use?");
    agent.pi.answer("It is 8443.");
    assert_eq!(previews(&mut agent, "staging port")[..2], ["Which port does staging use?", "It is 8443."]);
}

#[test]
fn filters_apply_before_the_limit() {
    let mut agent = having(&["Disk Quota"; 25]);
    agent.pi.compaction("<context_window_reset/>", Value::Null);
    agent.pi.ran("df", json!({}), &format!("Quota of the disk: {}", "80% ".repeat(50)));
    let mut rows = |key: &str, value: Value| related(&mut agent, json!({ "query": "quota disk", key: value }));
    assert_eq!(column(&rows("limit", json!(99)), "role"), ["user"; 10]);
    assert_eq!(column(&rows("limit", json!(3)), "role").len(), 3);
    assert_eq!(column(&rows("role", json!("tool")), "source"), ["df"]);
    assert_eq!(column(&rows("tool_name", json!("df")), "role"), ["tool", "assistant"]);
    assert_eq!(column(&rows("window_id", json!("w2")), "window_id"), ["w2"; 2]);
}

#[test]
fn a_long_record_shows_its_best_passage_and_its_region_reads_it() {
    let wanted = "Error: the Certificate has Expired";
    let padding = "lorem ipsum dolor\n".repeat(10_000);
    let mut agent = having(&[&format!("A certificate. 😀\n{padding}{wanted}\n{padding}Expired.")]);
    let row = related(&mut agent, json!({ "query": "expired certificate error" }))[0].take();
    assert!(row["truncated_content"].as_str().unwrap().contains(wanted));
    let region = &row["regions"][0];
    let input = json!({
        "window_id": "w1", "item_id": row["item_id"],
        "offset_chars": region["offset_chars"], "limit_chars": region["limit_chars"],
    });
    assert!(agent.tool("history_read_item", input)["text"].as_str().unwrap().contains(wanted));
}

#[test]
fn ten_long_records_share_the_room() {
    let text = "\"Quoted\"\t\"Path\"\n".repeat(200);
    assert_eq!(previews(&mut having(&[text.as_str(); 12]), "path quoted").len(), 10);
}

#[test]
fn the_index_follows_the_branch_and_skips_the_search_itself() {
    let mut agent = having(&["Unrelated."]);
    assert_eq!(previews(&mut agent, "driver postgres"), [""; 0]);
    assert_eq!(previews(&mut agent, "postgres driver"), [""; 0]);
    let fork = agent.pi.answer("Nothing.");
    agent.pi.user("Use the Postgres Driver.");
    assert_eq!(previews(&mut agent, "driver postgres")[0], "Use the Postgres Driver.");
    agent.pi.go_to(&fork);
    agent.pi.user("Use the Sqlite Driver.");
    let found = previews(&mut agent, "driver postgres");
    assert_eq!(found[0], "Use the Sqlite Driver.");
    assert!(!found.concat().contains("Postgres"));
}
