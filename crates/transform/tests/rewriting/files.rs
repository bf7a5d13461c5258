//! Templates as their authors save them.

use serde_json::{Value, json};
use transform::read_template;

#[test]
fn short_tags_and_json_read_alike_however_the_file_was_saved() {
    let yaml = "Transform: LambdaRelease\nResources:\n  A:\n    Id: 012345678901\n    Size: 5\n    Zones: !GetAZs\n    \
                Is: !Not [!Condition Prod]\n    Of: !Base64 {Fn::Sub: ['${B}', {B: !GetAtt R.F.Version}]}\n    To: !Ref 7\n";
    let expected = json!({"Resources": {"A": {
        "Id": "012345678901", "Size": 5, "Zones": {"Fn::GetAZs": ""}, "Is": {"Fn::Not": [{"Condition": "Prod"}]},
        "Of": {"Fn::Base64": {"Fn::Sub": ["${B}", {"B": {"Fn::GetAtt": ["R", "F.Version"]}}]}}, "To": {"Ref": "7"},
    }}});
    let from_windows = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    let utf16 = from_windows
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let with_tabs = format!("{expected:#}").replace("  ", "\t");
    for bytes in [
        yaml.into(),
        from_windows.into_bytes(),
        utf16,
        with_tabs.into_bytes(),
    ] {
        assert_eq!(Value::from(read_template(&bytes).unwrap()), expected);
    }
}

#[test]
fn what_is_not_plain_cloudformation_is_refused_with_what_to_do() {
    let cases = [
        (
            "Resources: {F: {Type: AWS::Serverless::Function}}",
            "macro --stack NAME",
        ),
        (
            "Resources: {'Fn::ForEach::Queues': []}",
            "--no-execute-changeset",
        ),
        ("Alias: live", "no map of Resources"),
        ("Resources:\n  A: [", "line 2"),
    ];
    for (text, advice) in cases {
        let reason = read_template(text.as_bytes()).unwrap_err();
        assert!(reason.contains(advice), "{reason}");
    }
}

#[test]
fn another_macro_stays_in_the_preview() {
    for (written, left) in [
        ("Count", json!("Count")),
        ("[LambdaRelease, Count]", json!(["Count"])),
        ("[Count, LambdaReleaseStaging]", json!(["Count"])),
        ("[{Name: LambdaRelease}]", Value::Null),
    ] {
        let text = format!("Transform: {written}\nResources: {{}}");
        let template = Value::from(read_template(text.as_bytes()).unwrap());
        assert_eq!(template["Transform"], left);
    }
}
