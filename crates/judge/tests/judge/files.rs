use judge::read;
use serde_json::json;

const EXAMPLE: &str = r#"{"Functions": [{"Key": "Orders", "Asynchronous": false, "Environments": 3, "Minutes": [
  {"Weight": 0.1, "Old": {"Calls": 540, "Errors": 1, "Timed": 540, "Slow": [268, 55, 5]},
                  "New": {"Calls": 61, "Errors": 4, "Timed": 61, "Slow": [22, 6, 3]}}]}]}"#;

#[test]
fn a_verdict_as_json_gives_each_functions_reason_and_counts() {
    let evidence = read(EXAMPLE.as_bytes()).unwrap();
    let expected = json!({"Verdict": "TooFewCalls", "Functions": [{
        "Key": "Orders",
        "Verdict": "TooFewCalls",
        "Reason": "too few calls to tell: the new version had 61 calls, and needs 100. It failed 4 of them.",
        "Old": {"Calls": 540, "Errors": 1, "Timed": 540, "Slow": [268, 55, 5]},
        "New": {"Calls": 61, "Errors": 4, "Timed": 61, "Slow": [22, 6, 3]},
    }]});
    assert_eq!(
        serde_json::to_value(judge::judge(&evidence[0])).unwrap(),
        expected
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let line = EXAMPLE.replace('\n', "");
    let expected = read(format!("{line}\n{line}").as_bytes()).unwrap();
    assert_eq!(expected.len(), 2);
    let windows = format!(
        "\u{feff}{line}\r\n\r\n{}\r\n",
        EXAMPLE.replace('\n', "\r\n")
    );
    assert_eq!(read(windows.as_bytes()).unwrap(), expected);
    assert_eq!(
        read(
            &windows
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        )
        .unwrap(),
        expected
    );
}

#[test]
fn bad_evidence_is_refused_with_its_place() {
    for (from, to, expected) in [
        (
            "0.1",
            "10",
            "line 4: Orders: minute 1: Weight must be from 0 to 1",
        ),
        (
            r#""Errors": 4"#,
            r#""Errors": 62"#,
            "line 4: Orders: minute 1: New has more Errors (62) than Calls (61)",
        ),
        (
            "268",
            "541",
            "Old has more Slow calls (541) than Timed ones (540)",
        ),
        (
            r#""Environments": 3"#,
            r#""ErrorTolerance": 0.5"#,
            "Orders: ErrorTolerance must be from 1",
        ),
        (
            r#"{"Functions""#,
            r#"{"Share": 0, "Functions""#,
            "line 4: Share must be above 0",
        ),
        (
            r#""Errors": 4"#,
            r#""Erors": 4"#,
            "missing field `Errors` at line 6",
        ),
        (r#""Calls": 61"#, r#""Calls": -61"#, "`-61`"),
        (
            "[22, 6, 3]",
            "[22, 6]",
            "expected an array of length 3 at line 6",
        ),
        ("}]}]}", "}]}", "EOF while parsing"),
        (
            "}]}]}",
            r#"}]}, {"Key": "Orders", "Minutes": []}]}"#,
            "Orders is listed twice",
        ),
        (
            EXAMPLE,
            r#"{"Functions": []}"#,
            "line 4: Functions is empty",
        ),
        (
            EXAMPLE,
            "[]",
            "line 4: expected an object with Functions, not a list",
        ),
    ] {
        let error = read(format!("{EXAMPLE}\n{}", EXAMPLE.replace(from, to)).as_bytes())
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(
        read(b" \r\n")
            .unwrap_err()
            .to_string()
            .contains("no evidence")
    );
    assert!(
        read(b"{\xff}")
            .unwrap_err()
            .to_string()
            .contains("not valid UTF-8")
    );
}

#[test]
fn the_largest_counts_overflow_nothing() {
    let most = u64::MAX;
    let counts = |errors| json!({"Calls": most, "Errors": errors, "Timed": most, "Slow": [errors, errors, errors]});
    let minute = json!({"Weight": 0.5, "Old": counts(0), "New": counts(most)});
    let file = json!({"Functions": [{"Key": "Orders", "Environments": u32::MAX, "Minutes": [minute, minute]}]});
    assert_eq!(
        crate::verdict(&read(file.to_string().as_bytes()).unwrap()[0]),
        judge::Verdict::Worse
    );
}

#[test]
fn a_file_whose_settled_has_one_list_of_wealth_keeps_its_totals_and_its_bets() {
    let verdict_with = |error_wealth: f64| {
        let mut wealth = [0.01; 13];
        wealth[2] = error_wealth;
        let settled = json!({
            "Wealth": wealth,
            "Old": {"Calls": 5400, "Errors": 2, "Timed": 5400, "Slow": [2700, 540, 54]},
            "New": {"Calls": 600, "Errors": 7, "Timed": 600, "Slow": [200, 30, 3]},
            "Forgiven": [3, 3, 3],
        });
        let minute = json!({"Weight": 0.1, "Old": {"Calls": 540, "Errors": 0}, "New": {"Calls": 60, "Errors": 1}});
        let file = json!({
            "Functions": [{"Key": "Orders", "Minutes": [minute], "Settled": settled}],
            "Settled": {"Minutes": 10, "Wealth": vec![0.01; 13]},
        });
        let evidence = read(file.to_string().as_bytes()).unwrap().remove(0);
        assert_eq!(evidence.first_open_minute(), 10);
        let again = read(evidence.public().to_string().as_bytes()).unwrap();
        assert_eq!(again[0], evidence);
        serde_json::to_value(judge::judge(&evidence)).unwrap()
    };
    let healthy = verdict_with(0.01);
    assert_eq!(healthy["Verdict"], "NoWorse");
    assert_eq!(
        healthy["Functions"][0]["New"],
        json!({"Calls": 660, "Errors": 8, "Timed": 600, "Slow": [200, 30, 3]})
    );
    assert_eq!(verdict_with(100.0)["Verdict"], "Worse");
}

#[test]
fn more_functions_than_a_release_can_have_are_refused() {
    let file = |count: usize| {
        let function = |number| serde_json::json!({"Key": format!("f{number}"), "Minutes": []});
        serde_json::json!({"Functions": Vec::from_iter((0..count).map(function))}).to_string()
    };
    assert!(judge::read(file(300).as_bytes()).is_ok());
    let refusal = judge::read(file(301).as_bytes()).err().unwrap();
    assert!(refusal.to_string().contains("more than the 300"));
}
