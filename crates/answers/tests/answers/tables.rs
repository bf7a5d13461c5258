use std::io::Write;

use answers::{Answer, Answers, Comparison, Outcome, compare, has_safe_method};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

const ERROR: &str = "(an error)";

/// The answers are in the order of the calls.
fn compared(event: &str, texts: [&str; 3], ignore: &[&str]) -> Comparison {
    let [first_old, new, second_old] = texts.map(|text| match text {
        ERROR => Answer::Error("KeyError".to_owned()),
        result => Answer::Result(result.to_owned()),
    });
    let answers = Answers {
        first_old,
        new,
        second_old,
    };
    let ignore: Vec<_> = ignore.iter().map(ToString::to_string).collect();
    compare(event, &answers, &ignore)
}

fn pointers(texts: [&str; 3], ignore: &[&str]) -> Vec<String> {
    let differences = compared("{}", texts, ignore).differences;
    differences.into_iter().map(|found| found.pointer).collect()
}

#[test]
fn a_sample_fails_only_if_the_new_answer_is_worse_than_both_old_ones() {
    let ok = r#"{"statusCode": 200}"#;
    let missing = r#"{"statusCode": 404}"#;
    let broken = r#"{"statusCode": "500"}"#;
    let no_items = r#"{"batchItemFailures": []}"#;
    let one_item = r#"{"batchItemFailures": [{"itemIdentifier": "1"}]}"#;
    let two_items = r#"{"batchItemFailures": [{"itemIdentifier": "1"}, {"itemIdentifier": "2"}]}"#;
    let streamed = "{\"statusCode\": 500}\0\0\0\0\0\0\0\0Sorry";
    let cases = [
        ([ok, ok, ok], Outcome::Same),
        ([ok, ERROR, ok], Outcome::Failed),
        ([ok, missing, ok], Outcome::Failed),
        ([ok, broken, ok], Outcome::Failed),
        ([ok, streamed, ok], Outcome::Failed),
        ([ok, r#"{"statusCode": 399}"#, ok], Outcome::Changed),
        ([ok, r#"{"statusCode": 400}"#, ok], Outcome::Failed),
        ([no_items, one_item, no_items], Outcome::Failed),
        ([one_item, two_items, one_item], Outcome::Failed),
        ([two_items, one_item, two_items], Outcome::Changed),
        ([missing, missing, missing], Outcome::Same),
        ([missing, broken, missing], Outcome::Failed),
        ([missing, ERROR, missing], Outcome::Failed),
        // A fix, and an outage that hits both.
        ([ERROR, ok, ERROR], Outcome::Changed),
        ([ERROR, ERROR, ERROR], Outcome::Same),
        ([ok, ERROR, ERROR], Outcome::Same),
        ([ERROR, ok, ok], Outcome::Same),
        // The first call deleted what the others look for.
        ([ok, missing, missing], Outcome::Same),
    ];
    for (texts, outcome) in cases {
        assert_eq!(compared("{}", texts, &[]).outcome(), outcome, "{texts:?}");
    }
    assert!(compared("{}", [ok, broken, ok], &[""]).stops_a_release(false));
    assert!(compared("{}", [ok, ok, missing], &[]).old_fails);
    assert!(!compared("{}", [ok, missing, ok], &[]).old_fails);
}

#[test]
fn a_change_is_found_at_its_pointer() {
    let cases: [(&str, &str, &[&str]); 12] = [
        (r#"{"a": 1, "b": 2}"#, r#"{"b":2,"a":1.0}"#, &[]),
        (r#"{"a": "é"}"#, r#"{"a": "\u00e9"}"#, &[]),
        (r#"{"a": 1}"#, r#"{"a": "1"}"#, &["/a"]),
        (r#"{"a": null}"#, r#"{"b": null}"#, &["/a", "/b"]),
        (r#"{"a/~": [1, 2]}"#, r#"{"a/~": [1]}"#, &["/a~1~0/1"]),
        ("[1, 2]", "[2, 1]", &["/0", "/1"]),
        ("12345678901234567890123", "12345678901234567890124", &[""]),
        ("plain", "text", &[""]),
        ("", "null", &[""]),
        (
            r#"{"cut": "\ud83d", "a": 1}"#,
            r#"{"cut": "\ud83d", "a": 2}"#,
            &["/a"],
        ),
        (
            r#"{"body": "{\"a\": 1, \"b\": 2}"}"#,
            r#"{"body": "{\"b\":3,\"a\":1}"}"#,
            &["/body/b"],
        ),
        // API Gateway refuses a body that is no string.
        (r#"{"body": "{}"}"#, r#"{"body": {}}"#, &["/body"]),
    ];
    for (old, new, expected) in cases {
        assert_eq!(pointers([old, new, old], &[]), expected, "{old} {new}");
    }
}

#[test]
fn what_differs_between_the_old_answers_is_noise() {
    let cases: [([&str; 3], &[&str]); 12] = [
        ([r#"{"id": 1}"#, r#"{"id": 2}"#, r#"{"id": 3}"#], &[]),
        ([r#"{"id": 1}"#, "{}", r#"{"id": 3}"#], &["/id"]),
        (
            [r#"{"id": 1}"#, r#"{"id": null}"#, r#"{"id": 3}"#],
            &["/id"],
        ),
        (["{}", r#"{"hit": 2}"#, r#"{"hit": 1}"#], &[]),
        (["{}", r#"{"extra": 2}"#, r#"{"hit": 1}"#], &["/extra"]),
        ([r#"{"abc": 1}"#, r#"{"def": 1}"#, r#"{"ghi": 1}"#], &[]),
        (["[1]", "[1, 2]", "[1, 2, 3]"], &[]),
        (["[1, 2, 3]", "[3, 2, 1]", "[1, 3, 2]"], &[]),
        (["[1, 2, 3]", "[3, 9, 1]", "[1, 3, 2]"], &["/1"]),
        (["[1, 2, 3]", "[3, 2]", "[1, 3, 2]"], &["/0"]),
        (
            ["nonce a\ntotal 1", "nonce b\ntotal 1", "nonce c\ntotal 1"],
            &[],
        ),
        (
            ["nonce a\ntotal 1", "nonce b\ntotal 2", "nonce c\ntotal 1"],
            &[""],
        ),
    ];
    for (texts, expected) in cases {
        assert_eq!(pointers(texts, &[]), expected, "{texts:?}");
    }
}

#[test]
fn ignore_covers_what_lies_below_and_takes_a_star() {
    let old = json!({"body": json!({"items": [{"v": 1, "w": 1}], "a/b": {"c": 1}}).to_string()});
    let new = json!({"body": json!({"items": [{"v": 2, "w": 2}], "a/b": {"c": 2}}).to_string()});
    let [old, new] = [old, new].map(|answer| answer.to_string());
    let left = |ignore| pointers([&old, &new, &old], ignore);
    assert_eq!(
        left(&["/body/items/*/v", "/body/a~1b"]),
        ["/body/items/0/w"]
    );
    assert_eq!(left(&["/body"]), [""; 0]);
    assert_eq!(left(&["/bod", "/body/item"]).len(), 3);
}

/// Turns a body into a whole answer.
type Pack<'a> = &'a dyn Fn(&[u8]) -> String;

#[test]
fn a_body_is_compared_unpacked_and_in_place_of_its_length() {
    let encoded = |body: &[u8]| {
        let headers = json!({"Content-Length": body.len(), "etag": body});
        json!({"isBase64Encoded": true, "headers": headers, "body": BASE64_STANDARD.encode(body)})
            .to_string()
    };
    let compressed = |body: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(body).unwrap();
        encoded(&encoder.finish().unwrap())
    };
    let streamed =
        |body: &[u8]| format!("{{}}\0\0\0\0\0\0\0\0{}", body.escape_ascii()).replace('\\', "");
    let forms: [Pack; 3] = [&encoded, &compressed, &streamed];
    for pack in forms {
        let old = pack(br#"{"total": 9}"#);
        let new = pack(br#"{"total": 10}"#);
        assert_eq!(pointers([&old, &new, &old], &[]), ["/body/total"]);
    }
    let old = encoded(&[0xff, 1]);
    assert_eq!(pointers([&old, &encoded(&[0xff, 2]), &old], &[]), ["/body"]);
    // An answer to HEAD has nothing else to show.
    let head = |length: u32| json!({"headers": {"content-length": length}, "body": ""}).to_string();
    assert_eq!(
        pointers([&head(1), &head(2), &head(1)], &[]),
        ["/headers/content-length"]
    );
}

#[test]
fn a_public_pointer_leaves_out_keys_that_may_be_data() {
    let event = r#"{"pathParameters": {"user": "carol"}}"#;
    let cases = [
        (
            r#"{"items": [{"unitPrice": ?}], "page": "0"}"#,
            "/items/0/unitPrice",
        ),
        (
            r#"{"headers": {"x-api-version": ?}}"#,
            "/headers/x-api-version",
        ),
        (
            r#"{"users": {"ann@example.com": {"age": ?}}}"#,
            "/users/*/age",
        ),
        (r#"{"cards": {"4111111111111111": ?}}"#, "/cards/*"),
        (r#"{"orders": {"ORD-20417": ?}}"#, "/orders/*"),
        (r#"{"sessions": {"xKqPzRtYwBnMaLcV": ?}}"#, "/sessions/*"),
        (
            r#"{"users": {"alice": {"age": ?}, "bob": {"age": 1}}}"#,
            "/users/*/age",
        ),
        (
            r#"{"scores": {"alice": ?, "Bob Lee": 1, "Zoë": 1}}"#,
            "/scores/*",
        ),
        (r#"{"scores": {"carol": ?}}"#, "/scores/*"),
        (r#"{"owner": "dave", "scores": {"dave": ?}}"#, "/scores/*"),
    ];
    for (form, public) in cases {
        let old = form.replace('?', "1");
        let new = form.replace('?', "2");
        let differences = compared(event, [&old, &new, &old], &[]).differences;
        assert_eq!(differences[0].public_pointer, public);
    }
}

#[test]
fn no_answer_is_too_deep_or_too_different_to_compare() {
    let nested = |core: &str| format!("{}{core}{}", "[".repeat(5000), "]".repeat(5000));
    assert_eq!(
        pointers([&nested("1"), &nested("2"), &nested("1")], &[]).len(),
        1
    );
    let many = |item: u32| json!(vec![item; 5000]).to_string();
    assert_eq!(pointers([&many(1), &many(2), &many(1)], &[]).len(), 1000);
}

#[test]
fn only_http_events_for_get_head_and_options_are_safe() {
    let cases = [
        (json!({"httpMethod": "GET"}), true),
        (
            json!({"requestContext": {"http": {"method": "HEAD"}}}),
            true,
        ),
        (json!({"method": "options", "raw_path": "/"}), true),
        (
            json!({"method": "GET", "requestContext": {"serviceArn": "arn"}}),
            true,
        ),
        (json!({"httpMethod": "POST"}), false),
        (
            json!({"httpMethod": "GET", "requestContext": {"http": {"method": "DELETE"}}}),
            false,
        ),
        (json!({"method": "GET"}), false),
        (json!({"Records": [{"httpMethod": "GET"}]}), false),
        (json!({}), false),
    ];
    for (event, is_safe) in cases {
        assert_eq!(has_safe_method(&event.to_string()), is_safe, "{event}");
    }
}
