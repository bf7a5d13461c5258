//! The settings of `Analysis` for logs and for the watch.

use crate::{assert_refused, read, try_read, with};

#[test]
fn the_settings_for_logs_and_the_watch_are_inherited_overridden_and_written_out_again() {
    let manifest = read(
        "Alias: live
Strategy: Canary10Percent5Minutes
Analysis: {logs: 'false', IgnoreLogs: [ECONNRESET, ECONNRESET, 404], Watch: 2 hours, WhenSuspect: rollback}
Functions:
  a:
  b: {Analysis: {Logs: true, IgnoreLogs: [], Watch: off, WhenSuspect: Notify}}",
    );
    let written = manifest::normalised(&manifest);
    let settings = |key: &str| {
        let analysis = &written["Functions"][key]["Analysis"];
        serde_json::json!(
            ["Logs", "IgnoreLogs", "Watch", "WhenSuspect"].map(|name| &analysis[name])
        )
    };
    assert_eq!(
        settings("a"),
        serde_json::json!([false, ["ECONNRESET", "404"], "2h", "Rollback"])
    );
    assert_eq!(
        settings("b"),
        serde_json::json!([true, [], "off", "Notify"])
    );
    assert_eq!(read(&written.to_string()), manifest);
}

#[test]
fn settings_for_logs_and_the_watch_that_would_blind_the_judge_by_mistake_are_refused() {
    for (keys, words) in [
        ("IgnoreLogs: ''", "1 to 100 characters"),
        ("IgnoreLogs: [a, ' ']", "1 to 100 characters"),
        (
            "IgnoreLogs: [a, b, c, d, e, f, g, h, i, j, k]",
            "over the limit of 10 texts",
        ),
        ("Watch: 25h", "up to 24h, or off"),
        ("Watch: true", "up to 24h, or off"),
        ("WhenSuspect: Undo", "Notify or Rollback"),
        ("WhenSuspect: ", "could drop a safeguard"),
    ] {
        let text = with(&format!(
            "Strategy: Canary10Percent5Minutes\nAnalysis: {{{keys}}}"
        ));
        assert_refused(try_read(&text), words);
    }
}
