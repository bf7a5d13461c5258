use manifest::{Error, PublishSettings, Selected};
use model::{Manifest, PinnedVersion, Source};

use crate::{assert_refused, document, home, read, try_read, with};

fn resolve(manifest: &Manifest) -> Result<Vec<Selected>, Error> {
    let stack = [
        ("Orders", "shop-orders"),
        ("Billing", "shop-billing"),
        ("Migrator", "shop-migrator"),
    ];
    manifest::resolve(
        &manifest.selection,
        &home(),
        &stack.map(|(key, name)| (key.to_owned(), name.to_owned())),
    )
}

/// Key, function, alias and rank.
fn summary(text: &str) -> Vec<String> {
    let line = |it: Selected| {
        format!(
            "{} {} {} {}",
            it.key, it.function, it.settings.alias, it.rank
        )
    };
    resolve(&read(text))
        .unwrap()
        .into_iter()
        .map(line)
        .collect()
}

fn pin(key: &str, function: &str, version: &str) -> PinnedVersion {
    let function = manifest::parse_function(function).unwrap().0;
    PinnedVersion {
        key: key.into(),
        function,
        version: version.into(),
        code_sha256: None,
        by_hash: false,
    }
}

fn pinned_by(text: &str, pins: &[PinnedVersion]) -> Result<Vec<Selected>, Error> {
    resolve(&manifest::read_with_versions(
        &document(text),
        pins,
        &home(),
    )?)
}

fn sources(text: &str) -> Result<Vec<(String, Source)>, Error> {
    let pins =
        [("A", "shop-orders", "4"), ("B", "shop-billing", "9")].map(|(key, name, version)| {
            pin(
                key,
                &format!("arn:aws:lambda:eu-north-1:999999999999:function:{name}"),
                version,
            )
        });
    Ok(pinned_by(text, &pins)?
        .into_iter()
        .map(|function| (function.key, function.settings.source))
        .collect())
}

#[test]
fn functions_may_be_a_name_a_list_or_a_map() {
    for functions in [
        "f",
        "[f]",
        "[f, f]",
        "[{FunctionName: f}]",
        "{f: f}",
        "{f: }",
        "{f: {Alias: live}}",
    ] {
        assert_eq!(
            summary(&format!("Alias: live\nFunctions: {functions}")),
            ["f f live 0"],
            "{functions}"
        );
    }
}

#[test]
fn an_entry_overrides_the_defaults() {
    let manifest = read(
        "Alias: live\nFromAlias: staging\nCreateOnly: true\nFunctions: {a: a, b: {Version: 7, CreateOnly: no}}",
    );
    let settings: Vec<_> = resolve(&manifest)
        .unwrap()
        .into_iter()
        .map(|function| (function.settings.source, function.settings.create_only))
        .collect();
    assert_eq!(
        settings,
        [
            (Source::FromAlias("staging".into()), true),
            (Source::Version("7".into()), false)
        ]
    );
}

#[test]
fn a_stack_adds_the_functions_that_no_entry_covers() {
    let text = "Alias: live\nStackName: shop\nFunctions: {Billing: {Alias: blue, DependsOn: Orders}, Mine: shop-orders}";
    assert_eq!(
        summary(text),
        [
            "Billing shop-billing blue 1",
            "Mine shop-orders live 0",
            "Migrator shop-migrator live 0"
        ]
    );
    assert_eq!(
        summary("Alias: live\nStackName: shop\nExclude: [Orders, Migrator]"),
        ["Billing shop-billing live 0"]
    );
}

#[test]
fn a_key_that_the_stack_lacks_is_named() {
    let in_stack = |keys: &str| resolve(&read(&format!("Alias: live\nStackName: shop\n{keys}")));
    assert_refused(
        in_stack("Exclude: Migrater"),
        "Exclude[0]: no function has the key \"Migrater\"; did you mean Migrator?",
    );
    assert_refused(
        in_stack("Functions: {Order: {Version: 1}}"),
        "the stack has no such function; did you mean Orders?",
    );
    assert_refused(
        in_stack("Functions: {Orders: {DependsOn: X}}"),
        "Functions.Orders.DependsOn[0]: no function",
    );
}

#[test]
fn ranks_follow_dependencies_even_through_an_excluded_function() {
    let text =
        "Alias: x\nFunctions: {d: {DependsOn: [a, c]}, c: {DependsOn: b}, b: {DependsOn: a}, a: a}";
    assert_eq!(summary(text), ["d d x 3", "c c x 2", "b b x 1", "a a x 0"]);
    assert_eq!(
        summary(&format!("{text}\nExclude: b")),
        ["d d x 2", "c c x 1", "a a x 0"]
    );
}

#[test]
fn a_cycle_is_named() {
    let text = "Alias: x\nFunctions:\n  z: {DependsOn: a}\n  a: {DependsOn: b}\n  b: {DependsOn: c}\n  c: {DependsOn: a}";
    assert_refused(
        try_read(text),
        "(line 4, column 18): DependsOn forms a cycle: a -> b -> c -> a",
    );
    assert_refused(
        try_read("Alias: x\nFunctions: {a: {DependsOn: a}}"),
        "cycle: a -> a",
    );
}

#[test]
fn entries_for_one_alias_merge_if_they_agree_and_collide_if_not() {
    assert_eq!(
        summary("Alias: x\nFunctions: {A: f, B: f, C: {FunctionName: f, Alias: y}}"),
        ["A f x 0", "C f y 0"]
    );
    assert_refused(
        try_read("Alias: x\nFunctions:\n  A: f\n  B: {FunctionName: f, Version: 2}"),
        "Functions.B (line 4, column 6): collides with Functions.A (line 3, column 6)",
    );
    let by_arn = read(
        "Alias: x\nFunctions: {A: f, B: {FunctionName: '999999999999:function:f', Version: 2}}",
    );
    assert_refused(resolve(&by_arn), "Functions.B: collides with Functions.A");
}

#[test]
fn an_incomplete_or_contradictory_entry_is_refused() {
    assert_refused(try_read("Functions: f"), "Alias is required");
    assert_refused(try_read("StackName: shop"), "Alias is required");
    assert_refused(try_read("Alias: x\nFunctions: f:7"), "without :7");
    assert_refused(
        try_read("Alias: x\nFunctions: {f: {Version: 1, FromAlias: y}}"),
        "not both",
    );
    assert_refused(
        try_read(&with("Attributes: f.Arn")),
        ".Version, .VersionArn or .AliasArn",
    );
    assert_refused(
        try_read(&with("Attributes: g.Version")),
        "no function has the key \"g\"",
    );
}

#[test]
fn a_list_of_versions_is_released_as_it_is() {
    let pinned = |pairs: &[(&str, &str)]| {
        Ok(pairs
            .iter()
            .map(|(key, at)| (key.to_string(), Source::Version(at.to_string())))
            .collect())
    };
    assert_eq!(sources("live"), pinned(&[("A", "4"), ("B", "9")]));
    assert_eq!(
        sources("{Alias: live, Exclude: A, BeforeTraffic: {Function: B}}"),
        pinned(&[("B", "9")])
    );
    assert_eq!(
        sources("{Alias: live, Functions: {X: shop-billing, y: {Version: 2}}}"),
        pinned(&[("X", "9"), ("y", "2")])
    );
    assert_eq!(
        sources("{Alias: live, StackName: shop, Exclude: Migrator}"),
        pinned(&[("Orders", "4"), ("Billing", "9")])
    );
    assert_eq!(
        manifest::read_with_versions(&document("live"), &[], &home())
            .unwrap()
            .selection
            .functions,
        []
    );
}

#[test]
fn with_a_list_of_versions_nothing_is_published() {
    assert_refused(
        sources("{Alias: live, Functions: other}"),
        "other is not in the list of versions",
    );
    assert_refused(
        sources("{Alias: live, StackName: shop}"),
        "shop-migrator is not in the list of versions",
    );
    assert_refused(
        sources("{Alias: live, Targets: {AccountId: 1}}"),
        "numbers its versions by itself",
    );
}

#[test]
fn publishing_alone_takes_no_alias_settings() {
    let settings =
        PublishSettings::read(&document("{Functions: [f], VersionDescription: v}")).unwrap();
    assert_eq!(
        settings.selection.functions[0]
            .settings
            .version_description
            .as_deref(),
        Some("v")
    );
    assert_refused(
        PublishSettings::read(&document("Alias: live")),
        "unknown key \"Alias\"",
    );
    assert_refused(
        PublishSettings::read(&document("Functions: {f: {Version: 1}}")),
        "only publishes",
    );
}

#[test]
fn a_listed_version_counts_only_in_its_own_account_and_region() {
    let ireland = pin(
        "shop-orders",
        "arn:aws:lambda:eu-west-1:999999999999:function:shop-orders",
        "12",
    );
    let abroad = pin("shop-orders", "111111111111:function:shop-orders", "13");
    let foreign = [ireland, abroad];
    let all = [&foreign[..], &[pin("shop-orders", "shop-orders", "3")]].concat();
    let versions = |text| -> Vec<_> {
        pinned_by(text, &all)
            .unwrap()
            .into_iter()
            .map(|function| format!("{} {:?}", function.key, function.settings.source))
            .collect()
    };
    for text in [
        "{Alias: live, Functions: {Orders: shop-orders}}",
        "{Alias: live, StackName: s, Exclude: [Billing, Migrator]}",
    ] {
        assert_refused(
            pinned_by(text, &foreign),
            "it is in 999999999999/eu-north-1, and the list has arn:",
        );
        assert_eq!(versions(text), [r#"Orders Version("3")"#]);
    }
    assert_eq!(
        versions("live"),
        [
            r#"shop-orders Version("12")"#,
            r#"shop-orders-2 Version("13")"#,
            r#"shop-orders-3 Version("3")"#
        ]
    );
    assert_refused(
        pinned_by(
            "{Alias: live, Functions: '111111111111:function:f'}",
            &[pin("f", "f", "1")],
        ),
        "not in the list",
    );
}

#[test]
fn an_explicit_source_wins_over_the_list() {
    let expected = [
        ("Orders".to_owned(), Source::Version("2".into())),
        ("Billing".into(), Source::FromAlias("beta".into())),
    ];
    for text in [
        "{Alias: live, Functions: {Orders: {FunctionName: shop-orders, Version: 2}, Billing: {FunctionName: shop-billing, FromAlias: beta}}}",
        "{Alias: live, StackName: shop, Exclude: Migrator, Functions: {Orders: {Version: 2}, Billing: {FromAlias: beta}}}",
    ] {
        assert_eq!(sources(text).unwrap(), expected);
    }
}

#[test]
fn the_lists_code_hash_goes_with_its_version() {
    let listed = |hash: &str| {
        [PinnedVersion {
            code_sha256: Some(hash.into()),
            ..pin("f", "f", "1")
        }]
    };
    let hash = |text| {
        pinned_by(text, &listed(&"00".repeat(32))).map(|mut all| all.remove(0).settings.code_sha256)
    };
    assert_eq!(hash("live"), Ok(Some("A".repeat(43) + "=")));
    assert_eq!(
        hash("{Alias: live, Functions: {f: {Version: 2}}}"),
        Ok(None)
    );
    let other = format!(
        "{{Alias: live, Functions: {{f: {{CodeSha256: {}}}}}}}",
        "ab".repeat(32)
    );
    assert_refused(hash(&other), "but the list of versions gives AAAA");
    assert_refused(
        pinned_by("live", &listed("short")),
        "expected a SHA-256 hash",
    );
}

#[test]
fn an_excluded_key_with_an_entry_need_not_be_in_the_stack() {
    let properties = serde_json::json!({
        "Alias": "live", "StackName": "shop", "Exclude": ["Later", "Migrator"], "Functions": {"Later": {}, "Migrator": {}},
    });
    let manifest =
        manifest::read_release(&manifest::Document::from_properties(&properties)).unwrap();
    assert_eq!(
        resolve(&manifest)
            .unwrap()
            .into_iter()
            .map(|function| function.key)
            .collect::<Vec<_>>(),
        ["Orders", "Billing"]
    );
}

#[test]
fn a_pattern_excludes_every_key_that_it_matches_and_must_match_one() {
    let in_stack = ["Api", "JobA", "JobB"].map(|key| (key.to_owned(), key.to_lowercase()));
    let text = |pattern: &str| format!("Alias: live\nStackName: shop\nExclude: '{pattern}'");
    let resolve =
        |pattern: &str| manifest::resolve(&read(&text(pattern)).selection, &home(), &in_stack);
    assert_eq!(
        resolve("Job*")
            .unwrap()
            .into_iter()
            .map(|function| function.key)
            .collect::<Vec<_>>(),
        ["Api"]
    );
    assert_refused(
        resolve("job*"),
        "no function has a key that matches \"job*\"",
    );
    assert_refused(
        try_read(&format!(
            "{}\nAfterTraffic: {{Function: JobA}}",
            text("Job*")
        )),
        "JobA is in Exclude",
    );
}

#[test]
fn a_fleet_takes_a_list_by_its_hashes_and_a_stacks_function_by_its_key() {
    let hash = "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=";
    let listed = PinnedVersion {
        code_sha256: Some(hash.to_owned()),
        ..pin("Orders", "111111111111:function:staging-orders", "4")
    };
    let in_stack = [("Orders".to_owned(), "production-orders".to_owned())];
    for (selection, name) in [
        ("", "staging-orders"),
        ("StackName: shop", "production-orders"),
    ] {
        let text = format!("Alias: live\nTargets: {{AccountId: 222222222222}}\n{selection}");
        let pins = [listed.clone(), listed.clone()];
        let manifest = manifest::read_with_versions(&document(&text), &pins, &home()).unwrap();
        let selected = manifest::resolve(&manifest.selection, &home(), &in_stack).unwrap();
        let [only] = &selected[..] else {
            panic!("{selected:?}");
        };
        assert_eq!(only.function.to_string(), name);
        assert_eq!(only.settings.source, Source::Publish);
        assert_eq!(only.settings.code_sha256.as_deref(), Some(hash));
    }
}
