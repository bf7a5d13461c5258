use std::time::Duration;

use manifest::Document;
use model::Place;
use proptest::prelude::*;
use serde_json::json;

use crate::{assert_refused, home, read, seeded, try_read, with};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_spelling_of_a_duration_means_the_same(seconds in 0..600_000_u64) {
        let (minutes, rest) = (seconds / 60, seconds % 60);
        for spelling in [
            format!("{seconds}"), format!("'{seconds}'"), format!("{seconds}s"), format!("{minutes}m{rest}s"),
            format!("{minutes}M {rest}S"), format!("{minutes} minutes {rest} seconds"),
        ] {
            prop_assert_eq!(read(&with(&format!("Bake: {spelling}"))).traffic.bake, Duration::from_secs(seconds));
        }
    }

    #[test]
    fn every_spelling_of_a_weight_is_a_percentage(tenths in 1..1000_u32) {
        let percent = f64::from(tenths) / 10.0;
        for spelling in [format!("{percent}"), format!("'{percent}'"), format!("{percent}%"), format!("{percent} %")] {
            let steps = read(&with(&format!("Steps: {{Weight: {spelling}, Wait: 1}}"))).traffic.steps;
            prop_assert_eq!(steps[0].weight, f64::from(tenths) / 1000.0);
        }
    }

    #[test]
    fn properties_in_which_everything_is_a_string_mean_the_same_as_text(
        kept in 1..1000_u32, version in 1..100_000_u32, ignore: bool,
    ) {
        let text = format!(
            "Alias: live\nFunctions: {{f: {{Version: {version}}}}}\nKeepVersions: {kept}\n\
             IgnoreAlarmsAtStart: {ignore}\nAlarms: [a]"
        );
        let properties = json!({
            "ServiceToken": "arn", "ServiceTimeout": "60", "Triggers": [{"any": "thing"}], "RouteEvents": "false",
            "Alias": "live", "Functions": {"f": {"Version": version.to_string()}}, "KeepVersions": kept.to_string(),
            "IgnoreAlarmsAtStart": if ignore { "True" } else { "FALSE" }, "Alarms": "a",
        });
        let manifest = manifest::read_release(&Document::from_properties(&properties)).unwrap();
        prop_assert_eq!((manifest.traffic.keep_versions, manifest.traffic.ignore_alarms_at_start), (Some(kept), ignore));
        prop_assert_eq!(manifest, read(&text));
    }

    #[test]
    fn an_account_id_is_padded_in_text_and_never_in_properties(id in "0{0,3}[0-9]{12}") {
        let id = &id[..12];
        let number: u64 = id.parse().unwrap();
        let console = format!("{}-{}-{}", &id[..4], &id[4..8], &id[8..]);
        for spelling in [id.to_owned(), format!("'{id}'"), number.to_string(), console] {
            let fleet = read(&with(&format!("Targets: {{AccountId: {spelling}}}"))).fleet.unwrap();
            prop_assert_eq!(&manifest::expand(&fleet, &home(), &Default::default()).unwrap()[0][0].place.account, id);
        }
        for value in [json!(number), json!(number.to_string())] {
            let properties = json!({"Alias": "live", "Functions": "f", "Targets": {"AccountId": value}});
            match manifest::read_release(&Document::from_properties(&properties)) {
                Ok(_) => prop_assert!(!id.starts_with('0')),
                Err(error) => prop_assert!(id.starts_with('0') && error.to_string().contains("quote it"), "{error}"),
            }
        }
    }

    #[test]
    fn a_function_arn_of_any_partition_keeps_its_parts(
        (partition, region) in prop::sample::select(&[
            ("aws", "eu-west-1"), ("aws-cn", "cn-north-1"), ("aws-us-gov", "us-gov-west-1"),
            ("aws-eusc", "eusc-de-east-1"), ("aws-iso-b", "us-isob-east-1"),
        ][..]),
        account in "[0-9]{12}", name in "[A-Za-z0-9_-]{1,64}", qualifier in prop::option::of("\\$LATEST|[a-z0-9]{1,9}"),
    ) {
        let arn = format!("arn:{partition}:lambda:{region}:{account}:function:{name}");
        let suffix = qualifier.as_ref().map(|qualifier| format!(":{qualifier}")).unwrap_or_default();
        let (function, parsed) = manifest::parse_function(&format!("{arn}{suffix}")).unwrap();
        prop_assert_eq!((function.to_string(), parsed), (arn, qualifier));
        prop_assert_eq!(function.place(&home()), Place { account, region: region.into() });
    }
}

#[test]
fn a_name_or_partial_arn_takes_the_rest_from_the_default() {
    let place = |text| {
        manifest::parse_function(text)
            .unwrap()
            .0
            .place(&home())
            .to_string()
    };
    assert_eq!(place("orders:live"), "999999999999/eu-north-1");
    assert_eq!(
        place("111111111111:function:orders:7"),
        "111111111111/eu-north-1"
    );
    for wrong in [
        "",
        "a b",
        "a/b",
        "a:",
        "a:b:c",
        "1:function:a",
        "arn:aws:sqs:eu-west-1:111111111111:q",
    ] {
        assert!(
            manifest::parse_function(wrong)
                .unwrap_err()
                .contains("is not a Lambda function"),
            "{wrong}"
        );
    }
}

#[test]
fn values_out_of_range_are_refused() {
    for (keys, words) in [
        ("KeepVersions: 0", "must be at least 1"),
        ("KeepVersions: 2.5", "a whole number"),
        ("KeepVersions: -1", "a whole number"),
        ("Bake: -5", "a duration"),
        ("Bake: NaN", "a duration"),
        ("Bake: -5m", "a duration"),
        ("Bake: 18446744073709551615s 1000000000ns", "a duration"),
        ("Bake: 8d", "limit of 7 days"),
        ("Steps: {Weight: 0, Wait: 1}", "above 0 and up to 100"),
        ("Steps: {Weight: 101, Wait: 1}", "above 0 and up to 100"),
        ("IgnoreAlarmsAtStart: maybe", "true or false"),
        ("FromAlias: 7", "not digits alone"),
        ("Targets: {AccountId: 1.2345678901e10}", "12 digits"),
        ("Targets: {AccountId: 1234567890123}", "12 digits"),
        (
            "Targets: {AccountId: 1, Regions: europe}",
            "a Region such as",
        ),
    ] {
        assert_refused(try_read(&with(keys)), words);
    }
}
