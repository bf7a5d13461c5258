use manifest::{Document, Error, VersionProperties};
use model::{Invocation, InvocationType, Lifecycle, Share, Source};
use serde_json::{Value, json};

use crate::{assert_refused, document};

fn properties(mut extra: Value) -> Document {
    extra["ServiceToken"] = json!("arn");
    extra["FunctionName"] = json!("orders");
    Document::from_properties(&extra)
}

fn invocation(keys: &str) -> Result<Invocation, Error> {
    manifest::read_invocation(&document(&format!("FunctionName: f\n{keys}")))
}

#[test]
fn a_version_takes_unknown_properties_and_a_hash_in_either_form() {
    let base64 = "q6urq6urq6urq6urq6urq6urq6urq6urq6urq6urq6s=";
    for hash in [base64.to_owned(), "aB".repeat(32)] {
        let given = properties(
            json!({"Nonce": [1], "CodeSha256": hash, "VersionDeletionPolicy": "delete"}),
        );
        let version = VersionProperties::read(&given).unwrap();
        assert_eq!(
            (version.code_sha256.as_deref(), version.delete_version),
            (Some(base64), true)
        );
    }
    assert_refused(
        VersionProperties::read(&properties(json!({"CodeSha256": "abcd"}))),
        "a SHA-256 hash",
    );
    assert_refused(
        VersionProperties::read(&properties(json!({"VersionDeletionPolicy": "x"}))),
        "one of Retain, Delete",
    );
    assert_refused(
        VersionProperties::read(&document("FunctonName: f")),
        "is \"FunctonName\" meant to be it?",
    );
}

#[test]
fn an_alias_reads_like_the_native_resource() {
    let list = json!([{"FunctionVersion": "2", "FunctionWeight": "0.25"}]);
    for weights in [list[0].clone(), list, json!({"2": "25%"})] {
        let given = properties(json!({
            "Name": "live", "FunctionVersion": "3", "Adopt": "true", "BeforeTraffic": {"Function": "orders"},
            "RoutingConfig": {"AdditionalVersionWeights": weights},
            "ProvisionedConcurrencyConfig": {"ProvisionedConcurrentExecutions": "5"},
        }));
        let manifest = manifest::read_alias_resource(&given).unwrap();
        let entry = &manifest.selection.functions[0];
        assert_eq!(
            (
                entry.key.as_str(),
                entry.settings.alias.as_str(),
                manifest.adopt
            ),
            ("orders", "live", true)
        );
        assert_eq!(
            (
                &entry.settings.source,
                entry.settings.provisioned_concurrency
            ),
            (&Source::Version("3".into()), Some(5))
        );
        assert_eq!(
            entry.settings.extra,
            Some(Share {
                version: "2".into(),
                weight: 0.25
            })
        );
    }
}

#[test]
fn routing_that_lambda_would_refuse_is_refused_first() {
    let alias = |version: &str, weights: Value, strategy: &str| {
        let routing = json!({"AdditionalVersionWeights": weights});
        let given = json!({"Name": "live", "FunctionVersion": version, "RoutingConfig": routing, "Strategy": strategy});
        manifest::read_alias_resource(&properties(given))
    };
    assert_refused(
        alias("3", json!({"1": 0.1, "2": 0.1}), "AllAtOnce"),
        "one additional version only",
    );
    assert_refused(
        alias("3", json!({"3": 0.1}), "AllAtOnce"),
        "already the alias's main version",
    );
    assert_refused(
        alias("$LATEST", json!({"1": 0.1}), "AllAtOnce"),
        "published versions only",
    );
    assert_refused(
        alias("3", json!({"1": 10}), "AllAtOnce"),
        "a weight from 0 to 1",
    );
    assert_refused(
        alias("3", json!({"1": 0.1}), "Canary10Percent5Minutes"),
        "must move all at once",
    );
}

#[test]
fn a_misspelt_required_key_is_reported_as_misspelt() {
    assert_refused(
        manifest::read_alias_resource(&properties(json!({"Nam": "live"}))),
        "did you mean Name?",
    );
    assert_refused(
        manifest::read_alias_resource(&properties(json!({}))),
        "Name is required",
    );
}

#[test]
fn an_invocation_has_defaults_and_takes_words_in_any_case() {
    let plain = invocation("").unwrap();
    assert_eq!(
        (plain.invoke_on, plain.payload),
        (vec![Lifecycle::Create, Lifecycle::Update], None)
    );
    let given = invocation("InvokeOn: DELETE\nInvocationType: event\nQualifier: 7").unwrap();
    assert_eq!(
        (given.invoke_on, given.invocation_type),
        (vec![Lifecycle::Delete], InvocationType::Event)
    );
    assert_eq!(given.qualifier.as_deref(), Some("7"));
}

#[test]
fn a_payload_keeps_its_types_and_digits() {
    for (written, sent) in [
        (
            "{a: 1, b: '1', c: true, d: , e: 007, f: 1.10}",
            r#"{"a":1,"b":"1","c":true,"d":null,"e":"007","f":1.10}"#,
        ),
        (
            "[123456789012345678901234567890]",
            "[123456789012345678901234567890]",
        ),
        ("'{\"a\": 1}'", "{\"a\": 1}"),
        ("say \"hi\"", r#""say \"hi\"""#),
        (r#"["\ud83d\ude00\/"]"#, "[\"😀/\"]"),
    ] {
        assert_eq!(
            invocation(&format!("Payload: {written}"))
                .unwrap()
                .payload
                .as_deref(),
            Some(sent)
        );
    }
    let from_template =
        manifest::read_invocation(&properties(json!({"Payload": {"n": "1"}}))).unwrap();
    assert_eq!(from_template.payload.as_deref(), Some(r#"{"n":"1"}"#));
}

#[test]
fn invocation_keys_that_could_have_no_effect_are_refused() {
    for (keys, words) in [
        ("InvocationType: Event\nExpect: {/a: 1}", "needs a result"),
        ("LifecycleKey: tf\nPayload: [1]", "must be a map"),
        ("Targets: {AccountId: 1}\nPayload: text", "must be a map"),
        (
            "Targets: {AccountId: 1}\nOutputs: {A: /a}",
            "each target has its own result",
        ),
        ("RunIn: Hub", "no effect without Accounts or Targets"),
        ("Outputs: {Result: /a}", "built-in attribute"),
        (
            "InvokeOn: [Create, Destroy]",
            "InvokeOn[1] (line 2, column 20): expected one of Create, Update, Delete",
        ),
    ] {
        assert_refused(invocation(keys), words);
    }
    assert_refused(
        manifest::read_invocation(&document("{FunctionName: 'f:1', Qualifier: 2}")),
        "remove one of them",
    );
}

#[test]
fn the_keys_that_the_macro_reads_are_the_reader_s_own() {
    use manifest::property::*;
    let of_a_release = [
        ADOPT,
        AFTER_TRAFFIC,
        ALARMS,
        ALIAS,
        ATTRIBUTES,
        BEFORE_TRAFFIC,
        CREATE_ONLY,
        EXCLUDE,
    ];
    let schema = manifest::schema();
    for key in of_a_release
        .into_iter()
        .chain([FUNCTIONS, STACK_NAME])
        .chain(FLEET)
    {
        assert!(schema["properties"].get(key).is_some(), "{key}");
    }
    let alias = json!({FUNCTION_NAME: "f", NAME: "live", ROUTE_EVENTS: "all", TRIGGERS: 1, SERVICE_TOKEN: "t"});
    manifest::read_alias_resource(&Document::from_properties(&alias)).unwrap();
}

#[test]
fn what_would_be_green_for_nothing_is_refused_unless_a_stack_was_deployed_with_it() {
    let invoke = json!({"FunctionName": "a", "Payload": "{“upTo”: 42}"});
    let hook = json!({"FunctionName": "a", "Name": "live", "BeforeTraffic": [&invoke]});
    let version = json!({"FunctionName": "a", "ProvisionedConcurrencyConfig": {}});
    type Read = fn(&Document) -> Option<manifest::Error>;
    let cases: [(_, Read, _); 3] = [
        (
            invoke,
            |document| manifest::read_invocation(document).err(),
            "Payload: begins like JSON",
        ),
        (
            hook,
            |document| manifest::read_alias_resource(document).err(),
            "Payload: begins like JSON",
        ),
        (
            version,
            |document| VersionProperties::read(document).err(),
            "does not carry out",
        ),
    ];
    for (properties, refusal, words) in cases {
        let refused = refusal(&Document::from_properties(&properties)).unwrap();
        assert!(refused.to_string().contains(words), "{refused}");
        assert!(refusal(&Document::deployed(&properties)).is_none());
    }
}

#[test]
fn a_long_version_description_is_cut() {
    let settings = json!({"VersionDescription": "é".repeat(257)});
    let settings = manifest::PublishSettings::read(&Document::from_properties(&settings));
    assert_eq!(settings.unwrap().description, Some("é".repeat(253) + "..."));
}
