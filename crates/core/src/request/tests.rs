use serde_json::{Value, json};

use crate::prompts::{FORGOTTEN, PAUSED};
use crate::stored::{self, Forgotten};
use crate::tests::TestEngine;

fn engine() -> TestEngine {
    TestEngine::new(Value::Null)
}

/// The keys of the messages in Pi's next request.
fn keys(engine: &TestEngine) -> Vec<Value> {
    let branch = engine.pi.branch();
    let window_start = branch.iter().rposition(|entry| entry["type"] == "compaction").unwrap_or(0);
    let key = |entry: &Value| {
        let time = humantime::parse_rfc3339(entry["timestamp"].as_str()?).ok().map(stored::millis);
        let message = &entry["message"];
        match entry["type"].as_str()? {
            "message" => Some(json!([message["role"], message["timestamp"], message["toolCallId"]])),
            "custom_message" => Some(json!(["custom", time, null])),
            "compaction" => Some(json!(["compactionSummary", time, null])),
            _ => None,
        }
    };
    branch[window_start..].iter().filter_map(key).collect()
}

fn before_filters(engine: &mut TestEngine) -> Value {
    engine.ask("before_request", json!({ "messages": keys(engine), "hasFilters": true }))
}

fn plan(engine: &mut TestEngine, filtering: Value) -> Value {
    engine.ask("request", json!({ "messages": keys(engine), "filtering": filtering }))
}

/// What is done to each message of the next request.
fn changes(engine: &mut TestEngine) -> Vec<Value> {
    before_filters(engine);
    plan(engine, json!("no_filters"))["changes"].as_array().cloned().unwrap()
}

fn opening(engine: &mut TestEngine, filtering: Value) -> String {
    plan(engine, filtering)["opening"][0]["text"].as_str().unwrap().to_owned()
}

/// `/rollover --now`, in a session that Pi finds too small to compact.
fn roll_over(engine: &mut TestEngine) -> String {
    engine.ask("event", json!({ "event": { "event": "rollover_command", "working": false, "now": true } }));
    let effects = engine.ask("event", json!({ "event": { "event": "compaction_ended", "cancelled": false } }));
    let rollover = &effects[0]["rollover"];
    engine.pi.compaction(rollover["summary"].as_str().unwrap(), rollover["details"].clone())
}

fn forget(engine: &TestEngine, id: &str) {
    engine.pi.custom(stored::FORGET, Forgotten { item: id.into() });
}

/// An engine in its second window, and the id of the first window's one message, which has a key.
fn after_rollover() -> (TestEngine, String) {
    let mut engine = engine();
    let id = engine.pi.user("Use sk-live.");
    engine.pi.answer("Used.");
    roll_over(&mut engine);
    (engine, id)
}

#[test]
fn what_can_be_recovered_ends_in_its_id() {
    let mut engine = engine();
    let user = engine.pi.user("Go.");
    let result = engine.pi.ran("bash", json!({}), "output");
    engine.tool("notes_read", json!({}));
    let marks: Vec<_> = changes(&mut engine).iter().map(|change| change["after"].as_str().map(str::to_owned)).collect();
    assert_eq!(marks, [Some(format!("\n[id: {user}]")), None, Some(format!("\n[id: {result}]")), None, None]);
}

#[test]
fn control_text_is_a_turn_of_its_own_only_after_a_response() {
    let mut engine = engine();
    engine.pi.user("Go.");
    engine.pi.ran("bash", json!({}), "output");
    engine.pi.custom_message(stored::NOTICE, "After a result.", Value::Null);
    engine.pi.answer("Done.");
    engine.pi.custom_message(stored::NOTICE, "After a response.", Value::Null);
    engine.pi.user("More.");
    let joins: Vec<_> = changes(&mut engine).iter().map(|change| change["joins"].is_string()).collect();
    assert_eq!(joins, [false, false, false, true, false, false, true]);
}

#[test]
fn a_reply_stands_between_a_checkpoint_and_the_next_message() {
    let mut engine = engine();
    engine.pi.user("Go.");
    engine.pi.answer("Done.");
    engine.pi.custom_message(stored::COMPACT, "Save.", stored::write(json!({})));
    engine.pi.ran("bash", json!({}), "blocked");
    engine.pi.user("More.");
    assert_eq!(changes(&mut engine).last().unwrap()["bridge"], PAUSED);
}

#[test]
fn a_request_keeps_the_changes_of_the_one_before() {
    let (mut engine, _) = after_rollover();
    let mut earlier = Vec::new();
    for step in 0..12 {
        match step % 4 {
            0 => engine.pi.user("More."),
            1 => engine.pi.ran("bash", json!({ "command": step }), "output"),
            2 => engine.pi.custom_message(stored::NOTICE, "Notice.", Value::Null),
            _ => engine.pi.answer("Done."),
        };
        let later = changes(&mut engine);
        assert_eq!(later[..earlier.len()], earlier, "step {step}");
        earlier = later;
    }
}

#[test]
fn an_opening_is_sent_whole_where_there_are_no_filters() {
    let (mut engine, _) = after_rollover();
    assert!(opening(&mut engine, json!("no_filters")).contains("Use sk-live."));
}

#[test]
fn an_opening_has_what_the_filters_made_of_its_sources() {
    let (mut engine, _) = after_rollover();
    let shown = before_filters(&mut engine)["opening"].take();
    let message = json!({ "role": "user", "content": "Use [masked]." });
    let changed = json!([{ "source": shown["sources"][0], "message": message }]);
    let text = opening(&mut engine, json!({ "seen": { "key": shown["key"], "changed": changed } }));
    assert!(text.contains("Use [masked]."), "{text}");
    assert!(!text.contains("sk-live"), "{text}");
}

#[test]
fn an_opening_that_the_filters_have_not_seen_only_cites() {
    let (mut engine, id) = after_rollover();
    let seen = |key: Value| json!({ "seen": { "key": key, "changed": [] } });
    for filtering in [json!("unproven"), seen(Value::Null), seen(json!("another opening"))] {
        let text = opening(&mut engine, filtering);
        assert!(!text.contains("sk-live"), "{text}");
        assert!(text.contains(&format!("w1 item {id}")), "{text}");
    }
}

#[test]
fn such_an_opening_cites_the_first_message_and_the_latest() {
    let mut engine = engine();
    let exchange = |number| (engine.pi.user(&format!("Request {number}.")), engine.pi.answer("Done.")).0;
    let ids: Vec<_> = (0..25).map(exchange).collect();
    roll_over(&mut engine);
    let text = opening(&mut engine, json!("unproven"));
    assert!(text.contains(&format!("w1 item {}, 5 more, w1 item {},", ids[0], ids[6])), "{text}");
    assert!(text.contains(&format!("w1 item {}.", ids[24])), "{text}");
}

#[test]
fn a_forgotten_item_goes_before_the_filters_and_again_after_them() {
    let mut engine = engine();
    engine.pi.user("Go.");
    forget(&engine, &engine.pi.shell("echo sk-live", "sk-live"));
    assert_eq!(before_filters(&mut engine)["forgotten"], json!([1]));
    assert_eq!(changes(&mut engine)[1]["replacement"], FORGOTTEN);
}

#[test]
fn a_forgotten_item_that_cannot_be_found_fails_the_request() {
    let mut engine = engine();
    forget(&engine, &engine.pi.shell("echo sk-live", "sk-live"));
    let request = |role: &str| json!({ "messages": [[role, 1, null]], "hasFilters": false });
    assert!(engine.reply("before_request", request("bashExecution")).is_err());
    assert!(engine.reply("before_request", request("user")).is_ok());
}

#[test]
fn a_summariser_gets_no_forgotten_item_from_an_opening() {
    let (mut engine, id) = after_rollover();
    forget(&engine, &id);
    let input = engine.ask("compaction_input", json!([]));
    assert!(!input["previousSummary"].as_str().unwrap().contains("sk-live"));
}

#[test]
fn the_summary_of_a_branch_gets_neither_a_forgotten_item_nor_an_opening_that_has_it() {
    let mut engine = engine();
    let id = engine.pi.user("Use sk-live.");
    let answer = engine.pi.answer("Used.");
    let rollover = roll_over(&mut engine);
    forget(&engine, &id);
    assert_eq!(engine.ask("withheld_from_branch_summary", json!([id, answer, rollover])), json!([id, rollover]));
}

#[test]
fn switched_off_it_plans_nothing() {
    let mut engine = TestEngine::new(json!({ "enabled": false }));
    engine.pi.user("Go.");
    assert_eq!(plan(&mut engine, json!("unproven")), Value::Null);
}
