use manifest::Document;
use model::Manifest;
use serde_json::json;

use crate::{assert_refused, document, read, try_read, with};

const CANARY: &str = include_str!("../../../../examples/manifests/canary.yaml");
const FLEET: &str = include_str!("../../../../examples/manifests/fleet.yaml");

#[test]
fn files_read_the_same_however_they_were_saved() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CANARY}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let saved: [Vec<u8>; 7] = [
        format!("\u{feff}{CANARY}").into(),
        CANARY.replace('\n', "\r\n").into(),
        CANARY.replace('\n', "  \n\n").into(),
        format!("---\n{CANARY}---\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("{:#}", document(CANARY).to_json())
            .replace("  ", "\t")
            .into(),
    ];
    for bytes in saved {
        assert_eq!(
            manifest::read_release(&Document::parse(&bytes).unwrap()).unwrap(),
            read(CANARY)
        );
    }
}

#[test]
fn text_in_another_encoding_is_refused_and_not_guessed() {
    assert_refused(
        Document::parse(b"VersionDescription: caf\xe9"),
        "not valid UTF-8",
    );
    assert_refused(Document::parse(b"A\0:\0 \0b\0"), "not valid UTF-8");
}

#[test]
fn keys_match_in_any_letter_case() {
    let lower = "alias: live\nFUNCTIONS: {Orders: {functionname: f}}\naccounts: {accountid: 5}";
    assert_eq!(
        read(lower),
        read("Alias: live\nFunctions: {Orders: f}\nAccounts: [{AccountId: 5}]")
    );
}

#[test]
fn anchors_and_merge_keys_are_expanded() {
    let merged = "Functions:\n  a: &shared {Alias: blue, Version: 3}\n  b: {Version: 4, <<: *shared}\n  c: *shared";
    let spelled = "Alias: blue\nFunctions: {a: {Version: 3}, b: {Version: 4}, c: {Version: 3}}";
    assert_eq!(read(merged), read(spelled));
}

#[test]
fn yaml_that_has_no_single_meaning_is_refused() {
    assert_refused(
        try_read(&with("Alias: blue")),
        "line 3, column 1: the key \"Alias\" is given twice",
    );
    assert_refused(try_read(&with("alias: blue")), "Alias is given twice");
    assert_refused(
        try_read(&with("---\nAlias: blue")),
        "line 4, column 1: a second YAML document",
    );
    assert_refused(
        try_read(&with("StackName: !Ref Stack")),
        "\"!Ref\" has no meaning outside a template",
    );
    assert_refused(try_read(&with("Alarms: &a [*a]")), "inside its own anchor");
    assert_refused(try_read(&with("Alarms: [a")), "not valid YAML or JSON");
    assert_refused(try_read("# nothing\n"), "nothing to release");
}

#[test]
fn what_pasting_leaves_behind_is_named() {
    assert_refused(
        try_read("Alias:\u{a0}live\nFunctions: f"),
        "line 1 has a no-break space",
    );
    assert_refused(
        try_read("// prod\n{\n\"Alias\": \"live\",\n\"Functions\": \"f\"}"),
        "line 1 starts with //",
    );
    assert_refused(
        try_read("```yaml\nAlias: live\n```"),
        "line 1 is a Markdown fence",
    );
}

#[test]
fn an_empty_key_that_would_drop_a_safeguard_is_refused_by_name() {
    let canary = "Strategy: Canary10Percent5Minutes\nAnalysis:";
    for (path, keys) in [
        ("Steps", "Steps:\n#  - {Weight: 10, Approval: 4h}"),
        ("Steps", "steps: ~"),
        (
            "Steps[0].Wait",
            "Steps: [{Weight: 10, Approval: 4h, Wait: }]",
        ),
        ("Alarms", "Alarms:\n#  - orders-errors"),
        ("Bake", "Bake:"),
        ("BeforeTraffic", "BeforeTraffic: null"),
        ("AfterTraffic", "AfterTraffic:"),
        (
            "BeforeTraffic[0].Expect",
            "BeforeTraffic: {Function: f, Expect: }",
        ),
        (
            "AfterTraffic[0].Qualifier",
            "AfterTraffic: {FunctionName: g, Qualifier: }",
        ),
        ("Exclude", "Exclude:"),
        ("CreateOnly", "CreateOnly:"),
        ("Analysis.Failures", &format!("{canary} {{Failures: }}")),
        (
            "Analysis.WhenTooFewCalls",
            &format!("{canary} {{WhenTooFewCalls: }}"),
        ),
        ("Targets[0].Regions", "Targets: {AccountId: 1, Regions: }"),
        (
            "Accounts[0].Exclude",
            "Accounts: {OrganizationalUnit: r-ab12, Exclude: }",
        ),
    ] {
        assert_refused(try_read(&with(keys)), &format!("{path} (line"));
        assert_refused(try_read(&with(keys)), "could drop a safeguard");
    }
    for key in ["Alias", "DependsOn", "CreateOnly", "RoutingConfig"] {
        let text = format!("Alias: live\nFunctions:\n  f:\n    {key}:");
        assert_refused(try_read(&text), "could drop a safeguard");
    }
    for key in [
        "Expect",
        "NoEcho",
        "Qualifier",
        "InvocationType",
        "InvokeOn",
    ] {
        let invocation = document(&format!("FunctionName: f\n{key}:"));
        assert_refused(
            manifest::read_invocation(&invocation),
            "could drop a safeguard",
        );
    }
}

#[test]
fn a_harmless_empty_key_and_a_list_that_is_empty_on_purpose_read_as_left_out() {
    for keys in [
        "Description:",
        "KeepVersions:",
        "Adopt: null",
        "Alarms: []",
        "Steps: []",
    ] {
        assert_eq!(read(&with(keys)), read(&with("")), "{keys}");
    }
}

#[test]
fn an_empty_value_never_turns_into_a_bolder_release() {
    for key in ["Version", "FromAlias", "CodeSha256"] {
        assert_refused(
            try_read(&format!("Alias: live\nFunctions:\n  f:\n    {key}:")),
            "found nothing",
        );
    }
    for key in ["FromAlias", "Strategy"] {
        assert_refused(
            try_read(&with(&format!("{key}:"))),
            &format!("{key} (line 3"),
        );
    }
}

#[test]
fn an_overlay_replaces_whole_keys_and_their_rivals() {
    let mut file = document(&with(
        "Alarms: [a, b]\nSteps: {Weight: 5, Wait: 1}\nBake: 9",
    ));
    file.overlay(document("{alarms: c, Strategy: AllAtOnce}"));
    file.overlay(document(""));
    assert_eq!(
        manifest::read_release(&file).unwrap(),
        read(&with("Alarms: c\nBake: 9"))
    );
}

#[test]
fn taking_a_key_removes_it() {
    let mut parameters = document("{file: a.yaml, Alias: live}");
    assert_eq!(parameters.take("File").unwrap().as_text(), Some("a.yaml"));
    assert!(parameters.take("File").is_none());
    assert_eq!(parameters.to_json(), json!({"Alias": "live"}));
}

#[test]
fn a_normalised_manifest_survives_storage_and_holds_no_line_numbers() {
    for text in [CANARY, FLEET] {
        let stored = serde_json::to_string(&read(text)).unwrap();
        assert_eq!(
            serde_json::from_str::<Manifest>(&stored).unwrap(),
            read(text)
        );
        assert_eq!(
            stored,
            serde_json::to_string(&read(&format!("\n\n{text}"))).unwrap()
        );
    }
}

#[test]
fn a_normalised_manifest_is_a_manifest_with_the_same_meaning() {
    let rest = "
        Alias: live
        Description: d
        CreateOnly: true
        Adopt: true
        StackName: shop
        Attributes: []
        ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 2}
        Functions:
          A: {FunctionName: 'arn:aws-cn:lambda:cn-north-1:111111111111:function:a', CreateOnly: false}
          B: {CodeSha256: q6urq6urq6urq6urq6urq6urq6urq6urq6urq6urq6s=, RoutingConfig: {AdditionalVersionWeights: {2: 7%}}}
        Alarms: 'arn:aws-cn:cloudwatch:cn-north-1:111111111111:alarm:b'
        IgnoreAlarmsAtStart: true
        AfterTraffic: {FunctionName: 't:2', TenantId: blue, Payload: text, Expect: {/a: null}}";
    let parameters = with(
        "Steps: {Weight: 33.3, Wait: 1.5}\nAccounts: {AccountId: 1, Parameters: {a: [], b: {Ssm: b, Region: eu-west-1}}}",
    );
    for text in [
        CANARY,
        FLEET,
        include_str!("../../../../examples/manifests/promote.json"),
        rest,
        &parameters,
    ] {
        assert_eq!(
            read(&manifest::normalised(&read(text)).to_string()),
            read(text)
        );
    }
    assert_eq!(
        manifest::normalised(&read(CANARY))["Steps"],
        json!([{"Weight": "10%", "Wait": "5m"}])
    );
}

#[test]
fn the_committed_schema_is_current() {
    let committed: serde_json::Value =
        serde_json::from_str(include_str!("../../../../schema/manifest.schema.json")).unwrap();
    assert!(
        committed == manifest::schema(),
        "run: lambda-release schema > schema/manifest.schema.json"
    );
}
