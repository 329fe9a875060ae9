use serde_json::json;

use super::*;

fn read(settings: Value, env: &[(&str, &str)], model: &str) -> (Settings, Vec<String>) {
    Settings::read(&settings, &env.iter().map(|&(name, value)| (name.into(), value.into())).collect(), model)
}

#[test]
fn one_pattern_wins_and_is_laid_over_the_defaults() {
    let patterns = ["Acme/Big-1", "acme/big-*", "*/big*", "acme", "*"];
    for winner in 0..patterns.len() {
        let values =
            |rank: usize| json!({ "hardRolloverUsedTokens": rank + 1, "reminderRemainingFloorTokens": rank + 1 });
        let mut models: Map<_, _> =
            (winner..patterns.len()).rev().map(|rank| (patterns[rank].into(), values(rank))).collect();
        models[patterns[winner]].as_object_mut().unwrap().remove("reminderRemainingFloorTokens");
        models.extend(["acme/big-?", "acme/big", "big-1", "other"].map(|miss| (miss.into(), values(99))));
        let (settings, warnings) =
            read(json!({ "defaults": { "reminderRemainingFloorTokens": 77 }, "models": models }), &[], "ACME/big-1");
        assert_eq!(
            (settings.hard_rollover_used_tokens, settings.reminder_remaining_floor_tokens, warnings),
            (winner + 1, 77, vec![])
        );
    }
}

#[test]
fn variables_beat_every_setting() {
    let settings = json!({ "enabled": true, "models": { "a/b": { "hardRolloverUsedTokens": 5, "reminderRemainingPercent": 0.1 } } });
    let env = [
        ("PI_TOKEN_BUDGET_DISABLED", "1"),
        ("PI_TOKEN_BUDGET_REMINDER_PERCENT", " .5 "),
        ("PI_TOKEN_BUDGET_HARD_ROLLOVER_TOKENS", "0"),
    ];
    let (settings, warnings) = read(settings, &env, "a/b");
    assert_eq!(
        (settings.enabled, settings.reminder_remaining_percent, settings.hard_rollover_used_tokens, warnings),
        (false, 0.5, 0, vec![])
    );
}

#[test]
fn a_bad_value_is_one_warning_that_names_it_and_the_default_holds() {
    let bad = [
        ("enabled", json!("no")),
        ("tools", json!("all")),
        ("reminderRemainingPercent", json!(25)),
        ("reminderRemainingPercent", json!(0)),
        ("reminderRemainingFloorTokens", json!(-1)),
        ("reminderRemainingCeilingTokens", json!("60000")),
        ("hardRolloverUsedTokens", json!(null)),
        ("hardRolloverUsedTokens", json!(0.8)),
        ("maxToolOutputChars", json!(0)),
        ("notesMaxFileBytes", json!([])),
        ("historyItemPreviewChars", json!(0.5)),
        ("models", json!(3)),
        ("hardRollover", json!(3)),
    ];
    for (key, value) in bad {
        let (settings, warnings) = read(json!({ key: value }), &[], "a/b");
        assert_eq!(settings, Settings::default());
        assert!(
            matches!(&warnings[..], [warning] if warning.starts_with(&format!("tokenBudget.{key} "))),
            "{warnings:?}"
        );
    }
    let env = [("PI_TOKEN_BUDGET_REMINDER_PERCENT", "25%")];
    let (settings, warnings) = read(json!({ "models": { "x": { "enabled": false } } }), &env, "x/y");
    assert_eq!(settings, Settings { patterns: vec!["x".into()], ..Settings::default() });
    assert!(
        warnings[0].contains("[\"x\"].enabled is not a per-model") && warnings[1].starts_with(env[0].0),
        "{warnings:?}"
    );
}

#[test]
fn pi_agent_dir_is_read_only_without_pis_own_variable() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("settings.json");
    std::fs::write(&file, "\u{feff}{\r\n\"tokenBudget\": { \"maxToolOutputChars\": 7, \"notesMaxFileBytes\": 8 }\r\n}")
        .unwrap();
    let env = [("PI_AGENT_DIR", directory.path().to_str().unwrap()), ("PI_CODING_AGENT_DIR", "elsewhere")];
    let (settings, _) = read(json!({ "notesMaxFileBytes": 9 }), &env[..1], "a/b");
    assert_eq!((settings.max_output_chars, settings.max_note_bytes), (7, 9));
    assert_eq!(read(Value::Null, &env, "a/b").0, Settings::default());
    std::fs::write(&file, "{ // comment").unwrap();
    assert!(
        read(Value::Null, &env[..1], "a/b").1[0]
            .contains("settings.json cannot be read (key must be a string at line 1")
    );
}

fn unread(settings: Value, key: &str) -> String {
    let models = ["acme/big-1", "router/acme/small"].map(String::from).into();
    read(settings, &[], "a/b").0.unread(&Surroundings { keys: vec![key.into()], models }).join("\n")
}

#[test]
fn a_key_that_looks_like_ours_gets_a_warning_that_says_what_to_write() {
    for key in ["pi-rollover", "piRollover", "tokenbudget", "token_budget", "pi-token-budget", "hardRolloverUsedTokens"]
    {
        assert!(unread(Value::Null, key).ends_with("\"tokenBudget\"."), "{key}");
    }
    for key in ["tokenBudget", "theme", "tools", "enabled", "compaction"] {
        assert_eq!(unread(Value::Null, key), "", "{key}");
    }
    assert!(read(json!({ "recent_work": "never" }), &[], "a/b").1[0].contains("(write recentWork)"));
}

#[test]
fn a_pattern_that_matches_no_model_gets_one_that_would() {
    let warning = |pattern: &str| unread(json!({ "models": { pattern: {} } }), "theme");
    assert!(warning("big-1").ends_with("Write \"*/big-1\"."));
    assert!(warning("big").ends_with("Write \"*big*\"."));
    assert!(warning("acme/huge").ends_with("Write provider/model, with * for any text."));
    for pattern in ["*", "Acme", "acme/big-*", "*/small"] {
        assert_eq!(warning(pattern), "", "{pattern}");
    }
}

#[test]
fn a_trigger_that_no_window_stays_under_gets_a_warning() {
    let warns =
        |hard| Settings { hard_rollover_used_tokens: hard, ..Settings::default() }.trigger_warning(3000).is_some();
    assert_eq!([0, 80, 4000, 20_000].map(warns), [false, true, true, false]);
}

proptest::proptest! {
    #![proptest_config(crate::seeded(2000))]
    #[test]
    fn a_pattern_matches_as_text_with_star_as_its_only_wildcard(pattern in r"[aB/*?.\[\\é]{0,6}", model in r"[Ab?.\[\\É]{1,2}/[Ab/?.É]{1,3}") {
        let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
        let whole = regex::Regex::new(&format!("(?i)^{}$", parts.join(".*"))).unwrap();
        let provider = !pattern.contains('*') && whole.is_match(model.split('/').next().unwrap());
        assert_eq!(match_pattern(&pattern, &model).is_some(), whole.is_match(&model) || provider);
    }
}
