//! The commands that need no AWS account, through the built binary.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

/// Runs with no settings, and with at most 100 MB to allocate.
fn run(folder: &Path, arguments: &[&str], input: impl Into<Stdio>) -> Ran {
    let output = Command::new("/bin/sh")
        .args([
            "-c",
            "ulimit -d 97000 && exec \"$0\" \"$@\"",
            env!("CARGO_BIN_EXE_lambda-release"),
        ])
        .args(arguments)
        .env_clear()
        .envs([
            ("AWS_ENDPOINT_URL", "unused:"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ])
        .current_dir(folder)
        .stdin(input)
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran {
        code: output.status.code(),
        stdout,
        stderr,
    }
}

fn on_text(text: impl AsRef<[u8]>, arguments: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("release.yaml"), text).unwrap();
    run(
        folder.path(),
        arguments,
        File::open(folder.path().join("release.yaml")).unwrap(),
    )
}

fn json_of(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn every_example_manifest_is_valid() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/manifests");
    let mut names: Vec<_> = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    let said: String = names
        .iter()
        .map(|name| run(&folder, &["check", name], Stdio::null()).stdout)
        .collect();
    assert_eq!(
        said,
        "canary.yaml is valid: 2 functions, 1 step before 100%, 7m of waiting.\n\
         fleet.yaml is valid: 1 function, 2 waves, 3 steps before 100%, 3m of waiting in each wave.\n\
         minimal.yaml is valid: 2 functions, all at once.\n\
         promote.json is valid: the functions of stack shop, 2 steps before 100%, 2m 30s of waiting.\n"
    );
}

#[test]
fn check_warns_of_a_canary_that_nothing_watches() {
    for (keys, warns) in [
        ("Strategy: Canary10Percent5Minutes", true),
        ("Bake: 5m", true),
        ("Strategy: Canary10Percent5Minutes\nAlarms: errors", false),
        ("Strategy: Canary10Percent5Minutes\nAnalysis: true", false),
        ("Strategy: AllAtOnce", false),
    ] {
        let ran = on_text(
            format!("Alias: live\nFunctions: f\n{keys}"),
            &["check", "-"],
        );
        assert_eq!(ran.code, Some(0), "{keys}");
        assert_eq!(ran.stderr.contains("nothing watches"), warns, "{keys}");
    }
}

#[test]
fn check_points_at_the_line_and_column() {
    let text = "\u{feff}Alias: live\r\nFunctions:\r\n  Café: {FunctionNme: f}\r\n";
    let ran = on_text(text, &["check", "release.yaml"]);
    let expected = [
        "error: release.yaml:3:10: Functions.Café: unknown key \"FunctionNme\"; did you mean FunctionName?",
        "    3 |   Café: {FunctionNme: f}",
        "      |          ^",
    ];
    assert_eq!(
        (ran.code, ran.stdout.as_str(), ran.stderr.lines().collect()),
        (Some(1), "", expected.to_vec())
    );

    let ran = on_text(text, &["check", "release.yaml", "--json"]);
    let error = &json_of(&ran)["Error"];
    assert_eq!(
        (ran.code, &error["File"], &error["Line"], &error["Column"]),
        (Some(1), &json!("release.yaml"), &json!(3), &json!(10))
    );
}

#[test]
fn check_prints_a_normalised_manifest_that_checks_as_itself() {
    let first = on_text(
        "alias: live\nfunctions: f\nstrategy: canary10percent90seconds",
        &["--json", "check", "-"],
    );
    assert_eq!(
        json_of(&first)["Steps"],
        json!([{"Weight": "10%", "Wait": "1m 30s"}])
    );
    assert_eq!(
        on_text(&first.stdout, &["check", "-", "--json"]).stdout,
        first.stdout
    );
}

#[test]
fn a_huge_file_deep_nesting_and_an_alias_bomb_are_refused_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    File::create(folder.path().join("huge.yaml"))
        .unwrap()
        .set_len(100_000_000)
        .unwrap();
    let huge = run(folder.path(), &["check", "huge.yaml"], Stdio::null());
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    let bomb = format!("l0: &l0 lol\n{}", (1..50).map(level).collect::<String>());
    let check = |text: String| on_text(text, &["check", "release.yaml"]);
    for (ran, words) in [
        (huge, "limit of 1 MiB"),
        (check("[".repeat(1_000_000)), "levels of nesting"),
        (check("{a: ".repeat(250_000)), "levels of nesting"),
        (check(bomb), "keys and values"),
        (
            check(format!("[[{}]]", "a,".repeat(500_000))),
            "keys and values",
        ),
        (
            check(format!("{{{{{}}}}}", "a,".repeat(500_000))),
            "keys and values",
        ),
    ] {
        assert!(
            ran.code == Some(1) && ran.stderr.contains(words),
            "{:?} {}",
            ran.code,
            ran.stderr
        );
    }
}

#[test]
fn a_file_cannot_steer_the_terminal() {
    let ran = on_text("Alais: \"\x1b[2J\"", &["check", "release.yaml"]);
    assert!(
        ran.code == Some(1) && !ran.stderr.contains('\x1b'),
        "{}",
        ran.stderr
    );
}

#[test]
fn mistakes_in_the_command_are_explained() {
    for (arguments, code, words) in [
        (
            &["check", "missing.yaml"][..],
            1,
            "cannot read missing.yaml",
        ),
        (&["check"], 2, "<FILE>"),
        (&["aply", "release.yaml"], 2, "'apply'"),
        (&["apply", "release.yaml"], 1, "nothing to release"),
        (&["history", "orders"], 1, "no Region is set"),
    ] {
        let ran = on_text("Alias: live", arguments);
        assert!(
            ran.code == Some(code) && ran.stderr.contains(words),
            "{arguments:?}: {}",
            ran.stderr
        );
    }
}

#[test]
fn the_schema_and_completions_are_printed() {
    assert_eq!(
        on_text("", &["schema"]).stdout,
        include_str!("../../../schema/manifest.schema.json")
    );
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            on_text("", &["completions", shell])
                .stdout
                .contains("rollback"),
            "{shell}"
        );
    }
}

#[test]
fn check_points_at_an_error_far_along_a_line_that_follows_a_lone_cr() {
    let text = format!(
        "Alias: live\rFunctions: {{f: {{{}Zzz: 1}}}}\n#\n",
        " ".repeat(70_000)
    );
    let ran = on_text(text, &["check", "release.yaml"]);
    assert!(
        ran.code == Some(1) && ran.stderr.starts_with("error: release.yaml:2:70017:"),
        "{}",
        ran.stderr
    );
}

#[test]
fn macro_prints_the_template_and_says_what_becomes_of_each_caller() {
    let template = "
Resources:
  F: {Type: AWS::Lambda::Function}
  Queue: {Type: AWS::Lambda::EventSourceMapping, Properties: {FunctionName: !Ref F}}
  Machine: {Type: AWS::StepFunctions::StateMachine, Properties: {Definition: {Resource: !GetAtt F.Arn}}}
  Release: {Type: Custom::LambdaRelease, Properties: {StackName: !Ref AWS::StackName, Alias: live}}";
    let ran = on_text(template, &["macro", "-"]);
    assert_eq!(
        json_of(&ran)["Resources"]["Queue"]["Properties"]["FunctionName"],
        json!({"Fn::Sub": "${F.Arn}:live"})
    );
    let line = |caller: &str| {
        ran.stderr
            .lines()
            .find(|line| line.starts_with(caller))
            .unwrap()
    };
    assert!(
        line("Queue").ends_with("rerouted to the alias")
            && line("Machine").ends_with("left on $LATEST")
    );

    let ran = on_text(
        template.replace("Lambda::Function", "Serverless::Function"),
        &["macro", "release.yaml"],
    );
    assert!(
        ran.code == Some(1) && ran.stderr.contains("macro --stack NAME"),
        "{}",
        ran.stderr
    );
    assert_eq!(on_text("", &["macro"]).code, Some(2));
}

#[test]
fn an_unfilled_variable_is_an_error_with_any_var_and_a_warning_with_none() {
    let text = "Alias: live\nFunctions: f\nDescription: ${BUILD} of ${APP}";
    let ran = on_text(
        text,
        &[
            "check", "-", "--json", "--var", "APP=a=b", "--var", "BUILD=7",
        ],
    );
    assert_eq!(
        (
            &json_of(&ran)["Functions"]["f"]["Description"],
            ran.stderr.as_str()
        ),
        (&json!("7 of a=b"), "")
    );

    let ran = on_text(text, &["check", "release.yaml", "--var", "BUILD=7"]);
    assert!(
        ran.code == Some(1)
            && ran
                .stderr
                .contains("release.yaml:3:14: Description: no --var fills ${APP}")
    );
    let ran = on_text(text, &["check", "-", "--json"]);
    assert_eq!(
        json_of(&ran)["Functions"]["f"]["Description"],
        "${BUILD} of ${APP}"
    );
    assert!(
        ran.stderr.starts_with("warning: ") && ran.stderr.lines().count() == 2,
        "{}",
        ran.stderr
    );
    assert_eq!(
        on_text(text, &["check", "-", "--var", "BUILD"]).code,
        Some(2)
    );
}

#[test]
fn init_prints_a_manifest_that_is_valid_as_it_is_and_with_every_suggestion_taken() {
    let printed = on_text(
        "",
        &[
            "init",
            "orders",
            "null:blue",
            "007",
            "orders",
            "orders:blue",
        ],
    )
    .stdout;
    let functions = json_of(&on_text(&printed, &["check", "-", "--json"]))["Functions"].take();
    let aliases = functions
        .as_object()
        .unwrap()
        .values()
        .map(|function| json!([function["FunctionName"], function["Alias"]]));
    assert_eq!(
        Value::from_iter(aliases),
        json!([
            ["orders", "live"],
            ["null", "blue"],
            ["007", "live"],
            ["orders", "blue"]
        ])
    );

    let is_prose = |line: &str| line.starts_with("# ") && !line.starts_with("#  ");
    let taken: Vec<_> = printed
        .lines()
        .filter(|line| !is_prose(line))
        .map(|line| line.replacen('#', "", 1))
        .collect();
    let all = json_of(&on_text(taken.join("\n"), &["check", "-", "--json"]));
    assert_eq!(
        (&all["Functions"]["007"]["Code"], &all["KeepVersions"]),
        (&json!("dist/007"), &json!(10))
    );
    assert_eq!(all["BeforeTraffic"][0]["Function"], "orders");

    for (arguments, code) in [
        (&["init"][..], 2),
        (&["init", "a", "--stack", "b"], 2),
        (&["init", "a b"], 1),
        (&["init", "a:7"], 1),
    ] {
        assert_eq!(on_text("", arguments).code, Some(code), "{arguments:?}");
    }
}

#[test]
fn judge_gives_a_verdict_for_each_line_and_names_the_line_that_it_cannot_read() {
    let line = |errors: u32| {
        let minute = json!({"Weight": 0.1, "Old": {"Calls": 1800, "Errors": 1}, "New": {"Calls": 200, "Errors": errors}});
        json!({"Functions": [{"Key": "Orders", "Minutes": [minute, minute]}]}).to_string()
    };
    let judged = json_of(&on_text(
        format!("\u{feff}{}\r\n\r\n{}\r\n", line(0), line(40)),
        &["judge", "-", "--json"],
    ));
    assert_eq!(
        json!([
            judged[0]["Verdict"],
            judged[1]["Verdict"],
            judged[1]["Functions"][0]["Key"]
        ]),
        json!(["NoWorse", "Worse", "Orders"])
    );
    let refused = on_text(format!("{}\n{}", line(0), line(201)), &["judge", "-"]);
    assert!(
        refused.code == Some(1) && refused.stderr.contains("line 2: Orders"),
        "{}",
        refused.stderr
    );
}

#[test]
fn check_and_macro_give_the_line_of_a_mistake_in_a_template() {
    let sound = "Resources:\n  Release:\n    Type: Custom::LambdaRelease\n    Properties:\n      Alias: !Ref Stage\n      \
                 Functions: orders\n      Strategy: AllAtOnce\n";
    let checked = on_text(sound, &["check", "-"]);
    assert!(
        checked.stdout.contains("has 1 resource"),
        "{}",
        checked.stderr
    );
    for command in ["check", "macro"] {
        let refused = on_text(sound.replace("Strategy", "Stratgey"), &[command, "-"]);
        let words = ":7:7: Release: unknown key \"Stratgey\"; did you mean Strategy?";
        assert!(refused.stderr.contains(words), "{}", refused.stderr);
        assert_eq!(refused.stdout, "");
    }
}

#[test]
fn a_slip_in_a_templates_yaml_is_not_blamed_on_its_tags() {
    let text = "Resources:\n  A:\n    Type: !Ref Kind\n  B: {Type: Thing\n  C: {Type: Thing}\n";
    let refused = on_text(text, &["check", "release.yaml"]);
    assert_eq!(refused.code, Some(1));
    assert!(!refused.stderr.contains("!Ref\""), "{}", refused.stderr);
    assert!(
        !refused.stderr.contains("release.yaml:3:"),
        "{}",
        refused.stderr
    );
}

#[test]
fn a_loops_resources_are_checked_and_a_dynamic_reference_is_no_mistake() {
    let sound = "
Resources:
  Fn::ForEach::Stages:
    - Stage
    - [blue, green]
    - Release${Stage}:
        Type: Custom::LambdaRelease
        Properties:
          Alias: !Ref Stage
          Functions: {Orders: '{{resolve:ssm:/orders}}', 'Own${Stage}': own}
          Strategy: '{{resolve:ssm:/strategy}}'
";
    let checked = on_text(sound, &["check", "-"]);
    assert!(
        checked.stdout.contains("has 1 resource"),
        "{}",
        checked.stderr
    );
    let refused = on_text(sound.replace("Strategy", "Stratgey"), &["check", "-"]);
    assert!(refused.stderr.contains(":11:11: "), "{}", refused.stderr);
}

#[test]
fn twenty_thousand_variables_are_taken() {
    let variables: Vec<_> = (0..20_000)
        .map(|number| format!("--var=V{number}={number}"))
        .collect();
    let mut arguments = vec!["check", "-", "--json"];
    arguments.extend(variables.iter().map(String::as_str));
    let ran = on_text(
        "Alias: live\nFunctions: f\nDescription: v${V19999}",
        &arguments,
    );
    assert_eq!(json_of(&ran)["Functions"]["f"]["Description"], "v19999");
}
