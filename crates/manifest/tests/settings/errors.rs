use manifest::Document;
use proptest::prelude::*;
use serde_json::json;

use crate::{assert_refused, seeded, try_read, with};

#[test]
fn an_unknown_key_is_named_with_its_place_and_the_nearest_key() {
    let error =
        try_read("Alias: live\nFunctions:\n  Billing:\n    FunctionNme: billing").unwrap_err();
    assert_eq!(
        error.to_string(),
        "Functions.Billing (line 4, column 5): unknown key \"FunctionNme\"; did you mean FunctionName?"
    );
    assert_eq!(error.location(), Some((4, 5)));
    assert_refused(
        try_read(&with("Alarm: a")),
        "line 3, column 1: unknown key \"Alarm\"; did you mean Alarms?",
    );
    assert_refused(
        try_read(&with("keep_versions: 3")),
        "did you mean KeepVersions?",
    );
}

#[test]
fn a_key_that_is_like_no_other_gets_the_list_of_keys_and_no_guess() {
    assert_refused(
        try_read(&with("Notify: team")),
        "unknown key \"Notify\"; the keys are Alias, Functions, StackName,",
    );
    assert_refused(
        try_read(&with("Steps: {Weight: 5, For: 1}")),
        "unknown key \"For\"; the keys are Weight, Wait",
    );
    let many: String = (0..40).map(|number| format!("f{number}, ")).collect();
    assert_refused(
        try_read(&format!("Alias: live\nFunctions: [{many}]\nExclude: zzz")),
        "f28, f29 and 10 more",
    );
}

#[test]
fn a_key_that_belongs_at_the_top_says_so() {
    let inside_a_function = "Alias: live\nFunctions: {f: {strategy: AllAtOnce}}";
    assert_refused(
        try_read(inside_a_function),
        "unknown key \"strategy\" here; Strategy belongs at the top",
    );
    assert_refused(
        try_read(&with("Steps: {Weight: 5, Wait: 1, Alarms: a}")),
        "Alarms belongs at the top",
    );
    assert_refused(
        try_read(&with("AfterTraffic: {Functions: f}")),
        "did you mean Function?",
    );
}

#[test]
fn an_error_s_column_lies_on_its_line_whatever_ends_the_lines() {
    for ending in ["\n", "\r\n", "\r", "\r\r\n"] {
        let text = format!(
            "Alias: live{ending}Functions: {{f: {{{}Zzz: 1}}}}\n#\n",
            " ".repeat(70_000)
        );
        let (line, column) = try_read(&text).unwrap_err().location().unwrap();
        let decoded = Document::decode(text.as_bytes()).unwrap();
        assert!(
            decoded.lines().nth(line - 1).unwrap()[column - 1..].starts_with("Zzz"),
            "{ending:?}"
        );
    }
}

#[test]
fn an_error_in_properties_has_a_path_and_no_line() {
    let properties =
        json!({"Alias": "live", "Functions": ["f"], "Steps": [{"Weight": "5", "Wait": "soon"}]});
    let error = manifest::read_release(&Document::from_properties(&properties)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Steps[0].Wait: expected a duration such as 90, 90s or 1m30s, found \"soon\""
    );
    assert_eq!(error.location(), None);
}

#[test]
fn a_value_of_the_wrong_shape_says_what_was_expected() {
    assert_refused(
        try_read(&with("Bake: [1, 2]")),
        "Bake (line 3, column 7): expected a single value, found a list",
    );
    assert_refused(
        try_read(&with("Steps: fast")),
        "expected a map of keys and values, found \"fast\"",
    );
    assert_refused(
        try_read(&with("Steps: {Wait: 1}")),
        "Steps[0] (line 3, column 8): Weight is required",
    );
    assert_refused(
        try_read("Alias: live\nFunctions: {a: [b]}"),
        "expected a single value or a map, found a list",
    );
    assert_refused(
        try_read("[Alias, live]"),
        "expected a map of keys and values, found a list",
    );
}

#[test]
fn a_message_never_carries_a_long_value_or_a_control_character() {
    let long = "x".repeat(100_000);
    for keys in [
        format!("Bake: {long}"),
        format!("? {long}\n: 1"),
        "Bake: \"\\e[2J\"".to_owned(),
    ] {
        let message = try_read(&with(&keys)).unwrap_err().to_string();
        assert!(
            message.len() < 400 && !message.contains(char::is_control),
            "{message}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_manifest_is_read_or_refused_at_one_of_its_lines(
        text in prop::sample::select(&[
            include_str!("../../../../examples/manifests/canary.yaml"),
            include_str!("../../../../examples/manifests/fleet.yaml"),
            include_str!("../../../../examples/manifests/promote.json"),
        ][..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[-:{}\\[\\]&*!?<\"'%0é \n]{0,2}"), 1..4),
    ) {
        let mut pieces: Vec<String> = text.chars().map(String::from).collect();
        for (at, replacement) in edits {
            *at.get_mut(&mut pieces) = replacement;
        }
        let damaged = pieces.concat();
        if let Err(error) = try_read(&damaged) {
            let (line, _) = error.location().expect("an error in text has a line");
            prop_assert!(line <= damaged.lines().count() + 1, "{error}");
        }
    }
}
