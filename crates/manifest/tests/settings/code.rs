//! `Code`, `CodeFrom` and variables.

use manifest::{Code, CodeByKey, Error, Variables, normalised_with_code, read_with_code};
use model::{Manifest, Source};

use crate::{assert_refused, document, try_read, with};

fn entry(keys: &str) -> Result<(Manifest, CodeByKey), Error> {
    read_with_code(&document(&format!(
        "Alias: live\nFromAlias: staging\nFunctions:\n  f: {{{keys}}}"
    )))
}

#[test]
fn each_kind_of_source_is_told_apart_and_reads_back_as_itself() {
    let image = "012345678901.dkr.ecr.cn-north-1.amazonaws.com.cn/team/orders";
    for (written, kind) in [
        (
            "Code: dist/orders.zip".to_owned(),
            "Path(\"dist/orders.zip\")",
        ),
        (
            r"code: '.\dist\orders '".to_owned(),
            "Path(\"./dist/orders\")",
        ),
        ("Code: 007".to_owned(), "Path(\"007\")"),
        (
            "Code: 'S3://builds/a b.zip'".to_owned(),
            "key: \"a b.zip\", version: None",
        ),
        (
            "Code: 's3://builds/a.zip?versionId=3/L4.k='".to_owned(),
            "key: \"a.zip\", version: Some(\"3/L4.k=\")",
        ),
        (format!("Code: '{image}:v1.2'"), "Image"),
        (
            format!("Code: '{image}@sha256:{}'", "0".repeat(64)),
            "Image",
        ),
        (
            "CODEFROM: 'arn:aws:lambda:eu-west-1:012345678901:function:g:7'".to_owned(),
            "qualifier: \"7\"",
        ),
    ] {
        let (manifest, code) = entry(&written).unwrap();
        assert!(
            format!("{:?}", code["f"]).contains(kind),
            "{written}: {code:?}"
        );
        assert_eq!(
            manifest.selection.functions[0].settings.source,
            Source::Publish
        );
        let again = read_with_code(&document(
            &normalised_with_code(&manifest, &code).to_string(),
        ));
        assert_eq!(again.unwrap(), (manifest, code));
    }
}

#[test]
fn a_source_that_is_empty_malformed_or_one_of_two_is_refused() {
    for (written, words) in [
        ("Code: ", "Functions.f.Code"),
        ("Code: ''", "expected a zip, a folder"),
        (
            "Code: 'https://example.com/a.zip'",
            "expected a zip, a folder",
        ),
        ("Code: 's3://builds'", "expected s3://BUCKET/KEY"),
        (
            "Code: 's3://builds/a.zip?versionId='",
            "expected s3://BUCKET/KEY",
        ),
        (
            "Code: '012345678901.dkr.ecr.eu-west-1.amazonaws.com/orders:'",
            "must end in /REPOSITORY:TAG",
        ),
        ("CodeFrom: g", "as in g:live"),
        ("Code: dist, CodeFrom: 'g:live'", "give only one of"),
        ("Code: dist, Version: 3", "give only one of"),
        (
            "Code: dist, CreateOnly: true",
            "would never move to this code",
        ),
    ] {
        assert_refused(entry(written), words);
    }
    let twice = "Alias: live\nFunctions: [{FunctionName: f, Code: a}, {FunctionName: f, Code: b}]";
    assert_refused(
        read_with_code(&document(twice)),
        "f is also given the code a",
    );
    let fleet = "Alias: live\nFunctions: {f: {Code: a}}\nAccounts: {AccountId: 1}";
    assert_refused(
        read_with_code(&document(fleet)),
        "cannot be uploaded to Accounts or Targets",
    );
    assert_refused(
        try_read("Alias: live\nFunctions: {f: {Code: a}}"),
        "Code works only with lambda-release apply",
    );
}

/// The manifest, and what is said of each name that is unfilled.
fn filled(
    text: &str,
    variables: &[(&str, &str)],
) -> Result<(Manifest, CodeByKey, Vec<String>), Error> {
    let variables: Variables = variables
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    let mut document = document(text);
    let unfilled = document
        .fill(&variables)?
        .iter()
        .map(Error::to_string)
        .collect();
    read_with_code(&document).map(|(manifest, code)| (manifest, code, unfilled))
}

#[test]
fn a_variable_fills_its_value_and_cannot_change_the_shape() {
    let text = "Alias: live\nFunctions:\n  f:\n    Code: dist/${A}-${A}\n    Description: ${B}\nKeepVersions: ${N}";
    let (manifest, code, unfilled) = filled(
        text,
        &[("A", "007"), ("B", "{x: [${A}]} # y"), ("N", "5\r")],
    )
    .unwrap();
    assert_eq!(
        (&code["f"], unfilled),
        (&Code::Path("dist/007-007".into()), vec![])
    );
    assert_eq!(
        manifest.selection.functions[0]
            .settings
            .description
            .as_deref(),
        Some("{x: [${A}]} # y")
    );
    assert_eq!(manifest.traffic.keep_versions, Some(5));

    let hook = with("BeforeTraffic:\n  Function: f\n  Payload:\n    ${N}: ${N}\n    text: '${N}'");
    let (manifest, ..) = filled(&hook, &[("N", "5")]).unwrap();
    assert_eq!(
        manifest.traffic.before_traffic[0].payload.as_deref(),
        Some(r#"{"${N}":5,"text":"5"}"#)
    );
}

#[test]
fn an_empty_variable_drops_no_setting_and_an_unfilled_one_is_named_once() {
    for key in ["Alarms", "Strategy", "FromAlias", "Exclude"] {
        assert_refused(filled(&with(&format!("{key}: ${{X}}")), &[("X", "")]), key);
    }
    let (manifest, _, unfilled) = filled(
        &with("Description: $5 ${} ${a.b} ${Env} ${Env}"),
        &[("ENV", "x")],
    )
    .unwrap();
    assert_eq!(
        manifest.selection.functions[0]
            .settings
            .description
            .as_deref(),
        Some("$5 ${} ${a.b} ${Env} ${Env}")
    );
    assert_eq!(
        unfilled,
        [
            "Description (line 3, column 14): no --var fills ${Env}: letter case counts, and ENV was given"
        ]
    );

    assert_refused(
        filled(
            &with(&format!("Description: {}", "${X}".repeat(2000))),
            &[("X", &"x".repeat(1000))],
        ),
        "1 MiB",
    );
    assert_refused(
        try_read(&with("Alarms: [${APP}-errors]")),
        "put that value in quotes",
    );
}

#[test]
fn a_variable_stays_text_in_a_payload_of_json_and_in_what_is_expected() {
    let keys = r#"
AfterTraffic:
  - Function: f
    payload: '{"user": "${S}", "count": ${N}}'
    Expect:
      /version: ${V}
  - Function: f
    Payload: ${P}"#;
    let variables = [
        ("S", r#"x", "admin": "\"#),
        ("N", "5"),
        ("V", "1.10"),
        ("P", r#"{"a": 1}"#),
    ];
    let (manifest, ..) = filled(&with(keys), &variables).unwrap();
    let hooks = &manifest::normalised(&manifest)["AfterTraffic"];
    assert_eq!(hooks[0]["Expect"]["/version"], "1.10");
    let payloads = manifest
        .traffic
        .after_traffic
        .iter()
        .map(|hook| hook.payload.as_deref().unwrap());
    assert_eq!(
        Vec::from_iter(payloads),
        [
            r#"{"user": "x\", \"admin\": \"\\", "count": 5}"#,
            r#"{"a": 1}"#
        ]
    );
}

#[test]
fn an_empty_variable_cannot_widen_the_folder_that_is_shipped() {
    for functions in [
        "{f: {Code: './${DIR}'}}",
        "[{FunctionName: f, code: 'dist/${DIR}'}]",
    ] {
        assert_refused(
            filled(
                &format!("Alias: live\nFunctions: {functions}"),
                &[("DIR", "")],
            ),
            "a variable in it is empty",
        );
    }
}
