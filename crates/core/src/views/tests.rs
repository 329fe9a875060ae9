//! The screens, through the calls that the adapter makes.

use anyhow::Result;
use serde_json::{Value, json};

use crate::stored;
use crate::tests::{TestEngine, TestSession};

fn engine() -> TestEngine {
    TestEngine::new(Value::Null)
}

fn try_screen(engine: &mut TestEngine, line: &str) -> Result<Value> {
    screen_while(engine, line, false)
}

fn screen_while(engine: &mut TestEngine, line: &str, is_working: bool) -> Result<Value> {
    let installation = json!({ "piVersion": "1.12.0", "platform": "linux", "takenNames": ["history"] });
    let request = json!({ "line": line, "isWorking": is_working, "installation": installation });
    Ok(engine.reply("screen", request)?["value"]["value"].take())
}

fn screen(engine: &mut TestEngine, line: &str) -> Value {
    try_screen(engine, line).unwrap()
}

fn data(engine: &mut TestEngine, line: &str) -> Value {
    screen(engine, line)["data"].take()
}

/// The text of all the spans within `value`.
fn words(value: &Value) -> String {
    match value {
        Value::Object(span) if span.contains_key("tone") => span["text"].as_str().unwrap().to_owned(),
        Value::Object(fields) => fields.values().map(words).collect(),
        Value::Array(members) => members.iter().map(words).collect(),
        _ => String::new(),
    }
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

fn action(line: &str) -> Value {
    engine().ask("invocation", line.into())["action"].take()
}

fn assert_refused(line: &str) {
    assert_eq!(action(line), json!({ "kind": "open", "line": line }));
    assert!(try_screen(&mut engine(), line).unwrap_err().to_string().contains("Usage:"), "{line}");
}

fn ended_by(pi: &TestSession, stop_reason: &str, error: &str) -> String {
    pi.message(json!({ "role": "assistant", "content": [], "stopReason": stop_reason, "errorMessage": error }))
}

/// An engine whose one request has had some work done for it.
fn at_work() -> TestEngine {
    let engine = engine();
    engine.pi.user("Fix the build.");
    engine.pi.ran("bash", json!({ "command": "make" }), "Zero errors!");
    engine
}

#[test]
fn help_and_unknown_options_change_nothing() {
    for command in ["/windows", "/history", "/notes", "/opening", "/pin", "/forget", "/recall", "/windows rollover"] {
        assert_eq!(action(&format!("{command} --help"))["kind"], "say", "{command}");
        assert_eq!(action(&format!("{command} -h"))["kind"], "say", "{command}");
        assert_refused(&format!("{command} --bogus"));
    }
    for line in
        ["/rollover -now", "/rollover —now", "/rollover --now --force", "/forget e1 --dry-run", "/windows status x"]
    {
        assert_refused(line);
    }
    assert_eq!(action("/rollover --now --help")["kind"], "say");
    assert_eq!(action("/rollover be brief --help")["kind"], "say");
}

#[test]
fn the_text_of_a_command_is_taken_as_typed() {
    assert_eq!(
        action("/pin Never  use --force.\n- ever"),
        json!({ "kind": "pin", "text": "Never  use --force.\n- ever" })
    );
    assert_eq!(action("/pin - tabs")["text"], "- tabs");
    assert_eq!(action("/pin -- --json is banned")["text"], "--json is banned");
    assert_eq!(action("/pin status first")["text"], "status first");
    assert_eq!(
        action("/windows rollover --now be brief"),
        json!({ "kind": "rollover", "instructions": "be brief", "now": true })
    );
    assert_eq!(action("/windows --json forget e1"), json!({ "kind": "forget", "id": "e1", "question": null }));
}

#[test]
fn a_night_that_failed_says_so_with_the_error_also_if_the_response_was_omitted() {
    let mut engine = at_work();
    let failed = ended_by(&engine.pi, "error", "400 Your credit balance is too low");
    assert_eq!(words(&screen(&mut engine, "/windows")["title"]), "✗ Failed: 400 Your credit balance is too low");
    engine.pi.edit(&failed, None);
    assert_eq!(data(&mut engine, "/windows")["state"], "failed");
    engine.pi.answer("Fixed.");
    assert_eq!(words(&screen(&mut engine, "/windows")["title"]), "✓ Finished: Fixed.");
}

#[test]
fn work_that_has_no_final_answer_is_stopped() {
    assert_eq!(data(&mut engine(), "/windows")["state"], "not_started");
    assert_eq!(data(&mut at_work(), "/windows")["state"], "stopped");
    for stop_reason in ["aborted", "length"] {
        let mut engine = at_work();
        ended_by(&engine.pi, stop_reason, "");
        assert_eq!(data(&mut engine, "/windows")["state"], "stopped", "{stop_reason}");
    }
}

#[test]
fn a_run_that_is_under_way_is_still_working() {
    let report = screen_while(&mut at_work(), "/windows", true).unwrap();
    assert_eq!(words(&report["title"]), "● Still working");
    assert_eq!(report["data"]["state"], "working");
}

#[test]
fn a_reply_that_ends_on_a_question_waits() {
    for (reply, question) in [
        ("Done.\n\nShall I push?", Some("Shall I push?")),
        (
            "Done.\n**Which one?**\n1. tabs\n2. spaces\n\nSay which.",
            Some("**Which one?**\n1. tabs\n2. spaces\n\nSay which."),
        ),
        ("要推送吗？", Some("要推送吗？")),
        ("See https://example.com/?q=1 and a?.b", None),
        ("Why did it fail?\n\nA race.\n\nIt is fixed.", None),
    ] {
        let mut engine = at_work();
        engine.pi.answer(reply);
        let report = data(&mut engine, "/windows");
        assert_eq!(report["state"], if question.is_some() { "waiting" } else { "finished" }, "{reply}");
        assert_eq!(report["detail"], question.unwrap_or(reply));
    }
}

#[test]
fn the_report_has_the_files_and_commits_that_came_about() {
    let mut engine = at_work();
    let pi = &engine.pi;
    pi.ran("write", json!({ "path": "a.js" }), "ok");
    pi.call("edit", json!({ "path": "absent.js" }));
    pi.result("edit", "No such file", true);
    pi.call("bash", json!({ "command": "git commit -am x && git push" }));
    pi.result("bash", "[main (root-commit) 1a2b3c4] Add a\nfatal: no remote", true);
    pi.compaction("A summary.", Value::Null);
    pi.call("bash", json!({ "command": "git commit -m refused" }));
    pi.result("bash", "nothing to commit", true);
    pi.ran("bash", json!({ "command": "cd x && git commit -qm quiet" }), "");
    pi.ran("bash", json!({ "command": "grep -c 'git commit -m' notes.txt" }), "1");
    pi.ran("edit", json!({ "path": "a.js" }), "ok");
    let report = data(&mut engine, "/windows");
    assert_eq!(report["files"], json!(["a.js"]));
    assert_eq!(report["commits"], json!(["1a2b3c4 Add a", "git commit -qm quiet"]));
}

#[test]
fn the_wait_for_the_person_is_no_work() {
    let mut engine = engine();
    for (role, time) in [("user", "01:00"), ("assistant", "01:10"), ("user", "09:00"), ("assistant", "09:05")] {
        let message = json!({ "role": role, "content": [{ "type": "text", "text": "Words." }], "stopReason": "stop" });
        engine
            .pi
            .push(json!({ "type": "message", "timestamp": format!("2027-01-15T{time}:00.000Z"), "message": message }));
    }
    assert!(words(&screen(&mut engine, "/windows")["facts"]).contains("15 min in 1 window"));
}

#[test]
fn a_request_that_runs_past_a_window_is_shown_as_continued() {
    let mut engine = engine();
    let pi = &engine.pi;
    pi.user("Request A.");
    pi.answer("Answer A.");
    pi.user("Request B.");
    pi.ran("bash", json!({ "command": "make" }), "ok");
    pi.compaction("A summary.", Value::Null);
    pi.answer("Answer B.");
    pi.compaction("Another.", Value::Null);
    let rows = screen(&mut engine, "/windows")["content"]["rows"].take();
    assert!(words(&rows[0]["line"]).ends_with("Request A. · Request B."));
    assert!(words(&rows[1]["line"]).ends_with("↳ Request B."));
    assert!(words(&rows[2]["line"]).ends_with("(no request)"));
}

#[test]
fn a_window_shows_its_notes_as_they_stood() {
    let mut engine = at_work();
    for step in ["one\n", "two\n", "three\n"] {
        engine.tool("notes_append_to_file", json!({ "path": "log.md", "text": step }));
        engine.pi.compaction(step, Value::Null);
    }
    assert_eq!(data(&mut engine, "/windows w2")["notes"], json!({ "log.md": "one\ntwo\n" }));
}

#[test]
fn the_context_tab_has_the_largest_first() {
    let mut engine = at_work();
    let largest = engine.pi.ran("read", json!({ "path": "big.log" }), &"line of a log\n".repeat(500));
    let context = data(&mut engine, "/windows context");
    assert_eq!(context["largest"][0]["id"], largest);
    assert_eq!(context["largest"][0]["preview"], "big.log");
    let kinds = context["kinds"].as_object().unwrap();
    assert_eq!(kinds.keys().next().unwrap(), "tools' results");
    assert_eq!(kinds.values().filter_map(Value::as_u64).sum::<u64>(), context["tokens"]);
}

#[test]
fn the_history_filters_searches_and_pages() {
    let mut engine = at_work();
    engine.pi.compaction("A summary.", Value::Null);
    engine.pi.user("Now push --force it.");
    for step in 0..60 {
        engine.pi.ran("bash", json!({ "command": "true" }), &format!("step-{step}"));
    }
    let mut previews = |line| column(&data(&mut engine, line)["items"], "preview").join("|");
    assert_eq!(previews("/history --role user"), "Now push --force it.|Fix the build.");
    assert_eq!(previews("/windows history --window w1 --role tool"), "Zero errors!");
    assert_eq!(previews("/history BUILD --role user"), "Fix the build.");
    assert_eq!(previews("/history push --force"), "Now push --force it.");
    assert_eq!(previews("/history -- --force"), "Now push --force it.");
    assert_eq!(data(&mut engine, "/history builds fixing")["related"], true);

    let first = data(&mut engine, "/history step-");
    let second = data(&mut engine, first["older"].as_str().unwrap());
    let paged = [column(&first["items"], "preview"), column(&second["items"], "preview")].concat();
    assert_eq!(paged, Vec::from_iter((0..60).rev().map(|step| format!("step-{step}"))));
    assert_eq!(second["older"], Value::Null);
}

#[test]
fn an_item_steps_to_its_neighbours() {
    let mut engine = at_work();
    let item = screen(&mut engine, "/history e1");
    let neighbour = |index: usize| item["keys"][index]["action"]["line"].as_str().unwrap();
    assert_eq!(data(&mut engine, neighbour(0))["text"], "Fix the build.");
    assert_eq!(data(&mut engine, neighbour(1))["text"], "Zero errors!");
}

const EVERY_SCREEN: [&str; 12] = [
    "/windows",
    "/windows w1",
    "/windows context",
    "/opening",
    "/opening 2",
    "/history",
    "/history e0",
    "/windows agents",
    "/notes",
    "/notes plan.md",
    "/forget",
    "/windows status",
];

#[test]
fn no_screen_has_an_escape_or_a_bare_letter_for_a_key() {
    let mut engine = engine();
    let hostile = "text \x1b[2J";
    engine.pi.user(hostile);
    engine.pi.ran("write", json!({ "path": hostile }), hostile);
    engine.pi.note("plan.md", hostile);
    engine.pi.custom_message(stored::PIN, hostile, Value::Null);
    engine.pi.answer(hostile);
    let bare_key = regex::Regex::new(r#""key":"[^"]""#).unwrap();
    for line in EVERY_SCREEN {
        let screen = screen(&mut engine, line);
        assert!(!words(&screen).contains('\x1b'), "{line}");
        assert!(!bare_key.is_match(&screen.to_string()), "{line}");
    }
}

#[test]
fn looking_stores_nothing() {
    let mut engine = at_work();
    let before = engine.pi.branch();
    for line in EVERY_SCREEN {
        screen(&mut engine, line);
    }
    assert_eq!(engine.pi.branch(), before);
}

#[test]
fn the_status_has_what_needs_attention_and_no_conversation() {
    let mut engine = TestEngine::new(json!({ "recentWork": "never", "hardRollover": 5 }));
    engine.pi.user("A secret.");
    engine.pi.note("secret.md", "A secret.");
    ended_by(&engine.pi, "error", "A secret.");
    let status = screen(&mut engine, "/windows status");
    assert!(!status.to_string().contains("secret"));
    assert_eq!(status["data"]["settings"]["recentWork"], "never");
    assert!(words(&status).contains("tokenBudget.hardRollover is not a known setting"));
    assert!(words(&status).contains("Ours is /windows history."));
}

#[test]
fn switched_off_the_status_has_the_versions_and_how_to_switch_on() {
    let mut engine = TestEngine::new(json!({ "enabled": false }));
    let status = words(&screen(&mut engine, "/windows status"));
    assert!(status.contains(concat!("pi-rollover ", env!("CARGO_PKG_VERSION"), " · Pi 1.12.0")));
    assert!(status.contains("To switch it on, unset PI_TOKEN_BUDGET_DISABLED"));
    for untrue in ["To switch it off", "is reminded", "Nothing needs attention"] {
        assert!(!status.contains(untrue), "{untrue}");
    }
    assert!(try_screen(&mut engine, "/history").unwrap_err().to_string().contains("To switch it on"));
}

#[test]
fn a_subagents_history_and_notes_are_reached_and_one_without_our_tools_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let session = |name: &str| TestSession::stored(&directory.path().join(format!("{name}.jsonl")), name);
    let mut root = TestEngine::start(session("root"), Value::Null, json!({}));
    let mut task = root.ask("task", true.into())["context"].take();
    task["parentAgentName"] = "/root".into();
    task["agentName"] = "/root/child".into();
    let child = TestEngine::start(session("child"), Value::Null, json!({ "task": task }));
    let sections = json!({ "preamble": "<active_agent name=\"worker\"/>" });
    child.pi.message(json!({ "role": "system", "sections": sections, "toolsAdded": [{ "name": "read" }] }));
    let asked = child.pi.user("Count the files.");
    child.pi.note("count.md", "41 files");

    assert_eq!(column(&data(&mut root, "/history --agent /root/child count")["items"], "id"), [&asked]);
    assert_eq!(data(&mut root, &format!("/history --agent /root/child --item {asked}"))["text"], "Count the files.");
    assert_eq!(column(&data(&mut root, "/notes")["notes"], "path"), ["/root/child/notes/count.md"]);
    assert_eq!(data(&mut root, "/notes /root/child/notes/count.md")["text"], "41 files");
    assert!(words(&screen(&mut root, "/windows")["facts"]).contains("1 subagent worker (cannot keep notes)"));
    assert!(words(&screen(&mut root, "/windows status")).contains("subagents.agentOverrides.worker.tools"));
}

#[test]
fn a_wrong_argument_gets_an_error_that_says_what_to_type() {
    let mut engine = at_work();
    for (line, advice) in [
        ("/windows w9", "There is no window \"w9\". Use one of w1 to w1."),
        ("/windows stauts", "/windows --help lists the tabs."),
        ("/windows --until", "Use one of w1"),
        ("/history --window 7", "Use one of w1"),
        ("/history --role boss", "Type --role user, --role model or --role tool."),
        ("/history --item nope", "Type /history to list"),
        ("/history --before nope", "Type /history to list"),
        ("/history --agent nobody", "Use one of: /root."),
        ("/opening 99", "Type /opening for the list"),
        ("/notes ../x", "Give a plain path"),
    ] {
        let error = try_screen(&mut engine, line).unwrap_err().to_string();
        assert!(error.contains(advice), "{line}: {error}");
    }
}

#[test]
fn tabs_and_paths_complete_until_they_are_whole() {
    let mut engine = engine();
    engine.pi.note("plan.md", "a");
    let mut complete = |line: &str| column(&engine.ask("completions", line.into()), "value").join("|");
    assert_eq!(complete("/windows s"), "status");
    assert_eq!(complete("/windows notes p"), "notes plan.md");
    assert_eq!(complete("/notes p"), "plan.md");
    assert_eq!(complete("/notes plan.md"), "");
}

#[test]
fn a_tool_row_has_the_call_and_its_result_in_a_few_words() {
    let mut engine = at_work();
    let mut row = |name: &str, input: Value| {
        let result = engine.tool(name, input.clone()).to_string();
        engine.ask("tool_row", json!({ "input": input, "result": result }))
    };
    assert_eq!(row("notes_write_file", json!({ "path": "a.md", "text": "four" }))["outcome"], "saved, 4 bytes");
    assert_eq!(row("notes_read_file", json!({ "path": "a.md" }))["body"], "four");
    assert!(row("notes_read_file", json!({ "path": "b.md" }))["outcome"].as_str().unwrap().contains("no note"));
    assert_eq!(row("history_list_items", json!({ "limit": 1 }))["outcome"], "1 item, 2 more");
    let found = row("history_search_contents", json!({ "query": "Zero", "limit": 5, "role": null }));
    assert_eq!(found["subject"], "Zero");
    assert_eq!(found["options"], "limit=5");
    assert!(found["body"].as_str().unwrap().contains("Zero errors!"));
}
