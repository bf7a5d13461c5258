use manifest::{Document, Variables, normalised, read_sample_file, read_with_files};
use model::{Sample, Samples};
use serde_json::json;

use crate::{assert_refused, document, read, try_read};

const GET: &str = r#"{"httpMethod":"GET","n":1.50}"#;

fn with_samples(samples: &str) -> String {
    format!("Alias: live\nFunctions:\n  f:\n    Samples: {samples}\n")
}

fn events(samples: &[Sample]) -> Vec<(&str, &str)> {
    let pairs = samples
        .iter()
        .map(|sample| (&sample.name[..], &sample.event[..]));
    pairs.collect()
}

#[test]
fn every_form_gives_the_same_events() {
    let forms = [
        "[{httpMethod: GET, n: 1.50}]",
        r#"['{"httpMethod": "GET", "n": 1.50}']"#,
        r#"' {"httpMethod": "GET", "n": 1.50}'"#,
        "{Events: [{httpMethod: GET, n: 1.50}]}",
        "{events: {httpMethod: GET, n: 1.50}, sameanswers: 'false'}",
    ];
    for form in forms {
        let samples = &read(&with_samples(form)).traffic.samples["f"];
        assert_eq!(events(&samples.events), [("1", GET)], "{form}");
        assert!(!samples.same_answers && !samples.side_effects);
    }
}

#[test]
fn samples_are_written_out_as_they_were_read() {
    let written =
        "{Events: [{n: 1.50}, [1]], SameAnswers: true, Ignore: /body/at, SideEffects: yes}";
    let manifest = read(&with_samples(written));
    let Samples {
        same_answers,
        ignore,
        side_effects,
        ..
    } = &manifest.traffic.samples["f"];
    assert!(*same_answers && *side_effects && *ignore == ["/body/at"]);
    assert_eq!(read(&normalised(&manifest).to_string()), manifest);
}

#[test]
fn what_cannot_be_sent_is_refused_without_quoting_an_event() {
    let many = format!("[{}]", [GET; 21].join(","));
    let large = json!([{"httpMethod": "GET", "body": "x".repeat(300_000)}]).to_string();
    let cases = [
        (
            "[{httpMethod: POST, body: secret}]",
            "sample 1 is not an HTTP event for GET, HEAD or OPTIONS",
        ),
        (
            "[{httpMethod: GET}, {Records: [secret]}]",
            "say so with SideEffects: true",
        ),
        (r#"['{"a": secret}']"#, "not valid JSON"),
        ("secret", "only the command line reads samples from files"),
        ("{SameAnswers: true}", "Events is required"),
        ("{Events: [], Ignore: body}", "not a JSON Pointer"),
        ("", "found nothing"),
        ("[~]", "expected an event"),
        (&many, "21 events are over the limit of 20"),
        (&large, "over the limit of 256 KiB"),
    ];
    for (samples, words) in cases {
        let refused = try_read(&with_samples(samples));
        assert!(!format!("{refused:?}").contains("secret"), "{refused:?}");
        assert_refused(refused, words);
    }
}

#[test]
fn samples_follow_their_function_through_repeats_and_exclude() {
    let entry = format!("{{FunctionName: f, Samples: [{GET}]}}");
    let keys = |rest: &str| {
        let manifest = read(&format!("Alias: live\nFunctions: {rest}"));
        Vec::from_iter(manifest.traffic.samples.into_keys())
    };
    assert_eq!(keys(&format!("{{A: f, B: {entry}}}")), ["A"]);
    assert_eq!(keys(&format!("[f, {entry}]")), ["f"]);
    assert_eq!(keys(&format!("{{A: g, B: {entry}}}\nExclude: B")), [""; 0]);
    let other = "{FunctionName: f, Samples: [{httpMethod: HEAD}]}";
    let both = format!("Alias: live\nFunctions: [{entry}, {other}]");
    assert_refused(try_read(&both), "f is also given other Samples");
}

#[test]
fn a_variable_stays_text_inside_an_event() {
    let mut written = document(&with_samples(
        r#"['{"httpMethod": "GET", "token": "${T}"}']"#,
    ));
    let variables = Variables::from([("T".to_owned(), "a\"b".to_owned())]);
    written.fill(&variables).unwrap();
    let manifest = manifest::read_release(&written).unwrap();
    let event = &manifest.traffic.samples["f"].events[0].event;
    assert_eq!(event, r#"{"httpMethod":"GET","token":"a\"b"}"#);
}

#[test]
fn a_path_is_read_by_the_caller_and_its_error_points_at_the_line() {
    let files = |path: &str| match path {
        "events/get.json" => Ok(read_sample_file("get", GET.as_bytes()).unwrap()),
        _ => Err(format!("cannot read {path}")),
    };
    let with_files = |samples| {
        let written = Document::parse(with_samples(samples).as_bytes()).unwrap();
        read_with_files(&written, &files)
    };
    let (manifest, _) = with_files(r"[events\get.json, {httpMethod: HEAD}]").unwrap();
    let expected = [("get", GET), ("2", r#"{"httpMethod":"HEAD"}"#)];
    assert_eq!(events(&manifest.traffic.samples["f"].events), expected);
    assert_eq!(with_files("gone").unwrap_err().location(), Some((4, 14)));
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let spread = "{\r\n\t\"httpMethod\": \"GET\",\r\n\t\"n\": 1.50\r\n}\r\n\r\n";
    let marked = format!("\u{feff}{spread}");
    let utf_16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let listed = format!("[{GET}]");
    for bytes in [
        spread.as_bytes(),
        marked.as_bytes(),
        &utf_16,
        listed.as_bytes(),
    ] {
        assert_eq!(
            events(&read_sample_file("get", bytes).unwrap()),
            [("get", GET)]
        );
    }
    for two in [format!("[{GET}, {GET}]"), format!("{GET}\n{GET}\n")] {
        let samples = read_sample_file("get", two.as_bytes()).unwrap();
        assert_eq!(events(&samples), [("get#1", GET), ("get#2", GET)]);
    }
    let refusals = [
        ("", "it holds no event"),
        ("[]", "it holds no event"),
        ("{\"a\": 1,\n}", "line 2 column 1"),
        ("\"text\"", "must be a JSON map or list"),
    ];
    for (text, words) in refusals {
        assert_refused(read_sample_file("get", text.as_bytes()), words);
    }
}
