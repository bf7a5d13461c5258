use manifest::{Document, Error, VersionProperties, limits};
use serde_json::json;

use crate::{assert_refused, try_read, with};

fn parse(text: &str) -> Result<(), Error> {
    Document::parse(text.as_bytes()).map(drop)
}

#[test]
fn text_is_read_up_to_its_limit() {
    parse(&"#".repeat(limits::TEXT_BYTES)).unwrap();
    assert_refused(parse(&"#".repeat(limits::TEXT_BYTES + 1)), "limit of 1 MiB");
}

#[test]
fn nesting_is_limited_however_it_is_written() {
    let nested =
        |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    parse(&nested(64, "x")).unwrap();
    assert_refused(parse(&nested(65, "x")), "64 levels of nesting");
    assert_refused(parse(&nested(400_000, "x")), "64 levels of nesting");
    assert_refused(parse(&"- ".repeat(400_000)), "64 levels of nesting");
    assert_refused(
        parse(&format!(
            "a: &a {}\nb: {}",
            nested(40, "x"),
            nested(40, "*a")
        )),
        "64 levels of nesting",
    );
}

#[test]
fn a_yaml_alias_counts_as_all_that_it_stands_for() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    assert_refused(
        parse(&format!(
            "l0: &l0 []\n{}",
            (1..30).map(level).collect::<String>()
        )),
        "100000 keys and values",
    );
    assert_refused(
        parse(&format!(
            "a: &a {}\nb: [{}]",
            "x".repeat(10_000),
            "*a, ".repeat(200)
        )),
        "1 MiB of text",
    );
}

#[test]
fn each_list_is_read_up_to_its_limit() {
    type Item = fn(usize) -> String;
    let lists: [(usize, &str, Item); 6] = [
        (300, "Functions", |n| format!("f{n}")),
        (100, "Alarms", |n| format!("a{n}")),
        (100, "Steps", |n| {
            format!("{{Weight: {}, Wait: 1}}", n as f64 / 2.0)
        }),
        (20, "AfterTraffic", |_| "{FunctionName: t}".into()),
        (20, "Waves", |n| format!("{{Targets: {{AccountId: {n}}}}}")),
        (5000, "Accounts", |n| format!("{{AccountId: {n}}}")),
    ];
    for (limit, key, item) in lists {
        let text = |count| {
            format!(
                "Alias: x\nStackName: s\n{key}: [{}]",
                (1..=count).map(item).collect::<Vec<_>>().join(", ")
            )
        };
        try_read(&text(limit)).unwrap();
        assert_refused(
            try_read(&text(limit + 1)),
            &format!("over the limit of {limit} "),
        );
    }
}

#[test]
fn targets_that_multiply_are_refused() {
    let accounts: String = (1..=2000)
        .map(|n| format!("- {{AccountId: {n}, Tags: t}}\n"))
        .collect();
    let text = with(&format!(
        "Accounts:\n{accounts}Targets: [{}]",
        "{Tag: t}, ".repeat(2000)
    ));
    assert_refused(try_read(&text), "remove repeats");
}

#[test]
fn an_accounts_parameters_are_limited() {
    let text = |bytes| {
        with(&format!(
            "Accounts: {{AccountId: 1, Parameters: {{a: {}}}}}",
            "x".repeat(bytes)
        ))
    };
    try_read(&text(16_000)).unwrap();
    assert_refused(try_read(&text(17_000)), "limit of 16 KiB");
}

#[test]
fn a_resource_s_properties_nest_no_deeper_than_text() {
    let nested = |levels: usize| (1..levels).fold(json!("x"), |inner, _| json!([inner]));
    for key in ["Payload", "Triggers"] {
        let properties =
            |levels| Document::from_properties(&json!({"FunctionName": "f", key: nested(levels)}));
        manifest::read_invocation(&properties(64)).unwrap();
        assert_refused(
            manifest::read_invocation(&properties(65)),
            &format!("{key}: over the limit of 64 levels"),
        );
        assert_refused(VersionProperties::read(&properties(122)), "64 levels");
        assert_refused(manifest::read_release(&properties(122)), "64 levels");
        assert_refused(manifest::read_alias_resource(&properties(122)), "64 levels");
    }
}
