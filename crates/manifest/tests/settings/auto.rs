use manifest::normalised;

use crate::{assert_refused, read, try_read, with};

#[test]
fn auto_turns_analysis_on_and_keeps_its_settings() {
    let plain = read(&with("Strategy: auto"));
    assert!(plain.traffic.auto && plain.traffic.is_judged());
    assert_eq!(plain.traffic.longest(1).as_secs(), 12 * 60);

    let tuned = read(&with("Strategy: Auto\nAnalysis: {MinimumCalls: 500}"));
    let analysis = tuned.selection.functions[0].settings.analysis.as_ref();
    assert_eq!(analysis.unwrap().minimum_calls, Some(500));
    assert!(
        !read(&with("Strategy: Canary10Percent5Minutes"))
            .traffic
            .auto
    );
}

#[test]
fn auto_takes_no_steps_and_cannot_do_without_its_judge() {
    assert_refused(
        try_read(&with("Strategy: Auto\nAnalysis: false")),
        "steers by Analysis",
    );
    assert_refused(
        try_read(&with("Strategy: Auto\nSteps: {Weight: 5, Wait: 1}")),
        "not both",
    );
}

#[test]
fn auto_is_written_out_as_it_was_read() {
    let text =
        "Alias: live\nStrategy: Auto\nFunctions: {a: a, b: {Analysis: false}, c: {Canary: false}}";
    let manifest = read(text);
    let written = normalised(&manifest);
    assert_eq!(written["Strategy"], "Auto");
    assert_eq!(read(&written.to_string()), manifest);
}
