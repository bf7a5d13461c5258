use model::{Callee, FunctionRef, Place};
use serde_json::json;

use crate::{assert_refused, read, try_read, with};

fn steps(keys: &str) -> Vec<(f64, u64)> {
    read(&with(keys))
        .traffic
        .steps
        .iter()
        .map(|step| (step.weight, step.wait.as_secs()))
        .collect()
}

#[test]
fn a_strategy_name_takes_any_numbers() {
    assert_eq!(steps("Strategy: allatonce"), []);
    assert_eq!(steps("Strategy: Canary10Percent5Minutes"), [(0.1, 300)]);
    assert_eq!(
        steps("Strategy: CodeDeployDefault.LambdaCanary2.5Percent30Seconds"),
        [(0.025, 30)]
    );
    assert_eq!(
        steps("Strategy: Linear30PercentEvery1Hour"),
        [(0.3, 3600), (0.6, 3600), (0.9, 3600)]
    );
    let tenths: Vec<_> = (1..10).map(|tenth| (f64::from(tenth) / 10.0, 60)).collect();
    assert_eq!(steps("Strategy: Linear10PercentEvery1Minute"), tenths);
}

#[test]
fn a_last_step_of_100_percent_adds_its_wait_to_the_bake() {
    let traffic = read(&with(
        "Steps: [{Weight: 5, Wait: 30}, {Weight: 100%, Wait: 1m}]\nBake: 10",
    ))
    .traffic;
    assert_eq!(
        (
            traffic.steps.len(),
            traffic.bake.as_secs(),
            traffic.duration().as_secs()
        ),
        (1, 70, 100)
    );
}

#[test]
fn steps_that_cannot_run_are_refused() {
    for (keys, words) in [
        ("Strategy: Fast", "is not a strategy"),
        ("Strategy: Canary10Percent5", "is not a strategy"),
        ("Strategy: Canary100Percent5Minutes", "below 100"),
        (
            "Strategy: Linear0.5PercentEvery1Minute",
            "limit of 100 steps",
        ),
        (
            "Strategy: AllAtOnce\nSteps: {Weight: 5, Wait: 1}",
            "not both",
        ),
        (
            "Steps: [{Weight: 50, Wait: 1}, {Weight: 50, Wait: 1}]",
            "Steps[1] (line 3, column 32): each Weight",
        ),
        ("Steps: {Weight: 50}", "Wait is required"),
    ] {
        assert_refused(try_read(&with(keys)), words);
    }
}

#[test]
fn an_alarm_arn_gives_its_place_and_repeats_are_dropped() {
    let alarms = read(&with(
        "Alarms: [a, a, 'arn:aws:cloudwatch:us-east-1:111111111111:alarm:b:c']",
    ))
    .traffic
    .alarms;
    let place = Some(Place {
        account: "111111111111".into(),
        region: "us-east-1".into(),
    });
    let found: Vec<_> = alarms
        .into_iter()
        .map(|alarm| (alarm.name, alarm.place))
        .collect();
    assert_eq!(found, [("a".to_owned(), None), ("b:c".to_owned(), place)]);
}

#[test]
fn a_hook_calls_a_released_function_or_any_other() {
    let traffic = read(&with(
        "BeforeTraffic: {Function: f, Expect: {/ok: true}}\nAfterTraffic: {FunctionName: t:2}",
    ))
    .traffic;
    assert_eq!(
        traffic.before_traffic[0].callee,
        Callee::Released("f".into())
    );
    assert_eq!(traffic.before_traffic[0].expect["/ok"], json!(true));
    let other = Callee::Other {
        function: FunctionRef::named("t"),
        qualifier: Some("2".into()),
    };
    assert_eq!(
        (
            &traffic.after_traffic[0].callee,
            &traffic.after_traffic[0].payload
        ),
        (&other, &None)
    );
}

#[test]
fn a_hook_that_cannot_run_is_refused() {
    for (keys, words) in [
        (
            "BeforeTraffic: {Function: g}",
            "no function has the key \"g\"",
        ),
        ("Exclude: f\nBeforeTraffic: {Function: f}", "is in Exclude"),
        (
            "BeforeTraffic: {Function: f, FunctionName: g}",
            "give either Function",
        ),
        (
            "BeforeTraffic: {Function: f, Qualifier: live}",
            "goes with FunctionName",
        ),
        (
            "BeforeTraffic: {Function: f, Expect: {ok: 1}}",
            "(line 3, column 39): \"ok\" is not a JSON Pointer",
        ),
    ] {
        assert_refused(try_read(&with(keys)), words);
    }
}

const CANARY: &str = "Steps: {Weight: 10, Wait: 5m}\n";

#[test]
fn approvals_and_analysis_that_cannot_work_are_refused() {
    for (keys, words) in [
        (
            "Steps: {Weight: 10, Approval: true}",
            "how long to wait for an approval",
        ),
        (
            "Steps: {Weight: 10, Approval: 0}",
            "how long to wait for an approval",
        ),
        ("Steps: {Weight: 10, Wait: 1, Approval: }", "Approval"),
        ("Steps: {Weight: 10, Wait: 1}\nAnalysis:", "found nothing"),
        (
            "Steps: {Weight: 10, Wait: 1}\nAnalysis: {ErrorTolerance: 0.5}",
            "a factor from 1",
        ),
        (
            "Steps: {Weight: 10, Wait: 1}\nAnalysis: {LatencyTolerance: 20%}",
            "or off",
        ),
        (
            "Steps: {Weight: 10, Wait: 1}\nAnalysis: {WhenTooFewCalls: Fail}",
            "Continue, Wait or Undo",
        ),
    ] {
        assert_refused(try_read(&with(keys)), words);
    }
    let invocation = crate::document(
        "FunctionName: f\nWaves: {Targets: {AccountId: 111111111111}, Approval: 1h}",
    );
    assert_refused(
        manifest::read_invocation(&invocation),
        "an invocation cannot wait",
    );
}

#[test]
fn a_function_inherits_the_analysis_that_it_does_not_override() {
    let functions =
        "{a: , b: {Analysis: {latencytolerance: 'OFF'}}, c: {Analysis: no}, d: {Canary: false}}";
    let manifest = read(&format!(
        "Alias: live\nFunctions: {functions}\n{CANARY}Analysis: {{MinimumCalls: '50', WhenTooFewCalls: wait}}"
    ));
    let own = manifest.selection.settings().map(|it| {
        it.analysis
            .as_ref()
            .map(|it| (it.minimum_calls, it.slowdown_allowed()))
    });
    assert_eq!(
        Vec::from_iter(own),
        [
            Some((Some(50), Some(1.2))),
            Some((Some(50), None)),
            None,
            None
        ]
    );
    assert_eq!(manifest.traffic.longest(1).as_secs(), (5 + 2 + 30) * 60);
}

#[test]
fn java_and_dotnet_may_be_twice_as_slow_unless_the_manifest_says_otherwise() {
    for (analysis, runtime, allowed) in [
        ("true", "java21", 2.0),
        ("true", "dotnet8", 2.0),
        ("true", "python3.13", 1.2),
        ("{LatencyTolerance: 1.1}", "java21", 1.1),
    ] {
        let mut analysis = read(&with(&format!("{CANARY}Analysis: {analysis}")))
            .selection
            .functions
            .remove(0)
            .settings
            .analysis
            .unwrap();
        analysis.suit_runtime(runtime);
        assert_eq!(analysis.slowdown_allowed(), Some(allowed));
    }
}

#[test]
fn approvals_and_analysis_survive_being_normalised() {
    let manifest = read(
        "Alias: live\nStackName: shop\nFunctions: {A: {Analysis: false}, B: {Canary: false}, C: {Analysis: {Failures: []}}}\n\
         Analysis: {Failures: {Namespace: Shop, MetricName: Failed}, MaxWait: 1h, LatencyTolerance: off}\n\
         Steps: [{Weight: 10, Approval: 4h}, {Weight: 100, Wait: 1m, Approval: 1h}]\n\
         Waves: [{Targets: [{AccountId: 111111111111}]}, {Targets: [{AccountId: 222222222222}], Approval: 2d}]",
    );
    assert_eq!(read(&manifest::normalised(&manifest).to_string()), manifest);
}
