//! Our resources in a template, read with no AWS account.

use manifest::{Document, check_template};

/// `properties` is the sixth line. The template also has the function `Orders`.
fn mistakes(kind: &str, properties: &str) -> Vec<String> {
    let text = format!(
        "Resources:\n  Orders: {{Type: AWS::Serverless::Function}}\n  Ours:\n    Type: Custom::Lambda{kind}\n    \
         Properties:\n      {{ServiceToken: !ImportValue token, {properties}}}\n"
    );
    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let [plain, from_windows] = [text, from_windows].map(|text| {
        let template = Document::parse_template(text.as_bytes()).unwrap();
        let mistakes = check_template(&template).unwrap().mistakes;
        Vec::from_iter(mistakes.iter().map(ToString::to_string))
    });
    assert_eq!(plain, from_windows);
    plain
}

#[test]
fn a_mistake_is_found_with_its_line_whatever_is_still_unknown() {
    let listed = "Alias: !Ref Stage, Functions: {Orders: !Ref Orders}";
    let whole = "Alias: live, StackName: !Ref AWS::StackName";
    for (kind, properties, words) in [
        (
            "Release",
            format!("{listed}, Stratgey: !Ref How"),
            "did you mean Strategy?",
        ),
        (
            "Release",
            format!("{listed}, Bake: !Ref Bake, Strategy: Canary"),
            "Strategy",
        ),
        (
            "Release",
            format!("{listed}, Strategy: !If [Prod, AllAtOnce, Slow]"),
            "Slow",
        ),
        (
            "Release",
            format!("{listed}, Steps: [{{Weight: !Ref Part, Wait: soon}}]"),
            "soon",
        ),
        (
            "Release",
            format!("{listed}, Bake: !Ref Bake, BeforeTraffic: {{Function: Order}}"),
            "Order",
        ),
        (
            "Release",
            format!("{whole}, AfterTraffic: [{{Function: Billing}}]"),
            "Billing",
        ),
        (
            "Release",
            "Functions: {Orders: !Ref Orders}".to_owned(),
            "Alias is required",
        ),
        (
            "Alias",
            "FunctionName: !Ref Orders".to_owned(),
            "Name is required",
        ),
        (
            "Invoke",
            "FunctionName: !Ref Orders, InvokeOn: Sometimes".to_owned(),
            "Sometimes",
        ),
        (
            "Version",
            "FunctionName: !Ref Orders, CodeSha256: short".to_owned(),
            "short",
        ),
    ] {
        let found = mistakes(kind, &properties);
        assert!(
            matches!(&found[..], [only] if only.contains(words) && only.contains("line 6") && only.contains("Ours")),
            "{properties}: {found:?}"
        );
    }
}

#[test]
fn nothing_is_a_mistake_that_the_deployment_could_mend() {
    for properties in [
        "Alias: live, StackName: !Ref AWS::StackName, BeforeTraffic: {Function: Orders}",
        "Alias: live, StackName: !Ref AWS::StackName, Functions: {Orders: {Canary: false}}",
        "Alias: live, StackName: !Ref Other, BeforeTraffic: {Function: Elsewhere}",
        "Alias: live, Functions: !Split [',', !Ref Names], BeforeTraffic: {Function: any}",
        "Alias: live, Functions: [!Ref Orders], BeforeTraffic: {Function: orders}",
        "Alias: live, Functions: {A: !Ref A}, BeforeTraffic: {Function: !Ref Key, Expect: {/id: !Ref Id}}",
        "Alias: live, Functions: {A: !Ref A}, Steps: [{Weight: !Ref Part, Wait: !Ref Wait}], Analysis: true",
        "Alias: live, Functions: {A: !Ref A}, Strategy: !If [Prod, AllAtOnce, !Ref AWS::NoValue]",
        "Alias: live, Functions: {A: a}, Targets: [{AccountId: !Ref Id, Regions: !Ref AWS::Region}]",
        "Alias: live, Functions: {A: a, B: !If [Big, b, !Ref AWS::NoValue]}, \
         AfterTraffic: !If [Small, !Ref AWS::NoValue, {Function: B}]",
        "Alias: live, Functions: {A: a}, BeforeTraffic: {Function: A, Payload: {url: !GetAtt Api.Url}}",
        "Alias: live, Fn::Transform: {Name: AWS::Include}",
        "Alias: next, Functions: {A: a}, Alias: live",
    ] {
        assert_eq!(mistakes("Release", properties), [""; 0], "{properties}");
    }
}
