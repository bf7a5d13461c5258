use std::collections::{BTreeMap, BTreeSet};

use manifest::{Document, Error, FleetTarget};
use model::Parameter;
use proptest::prelude::*;
use serde_json::json;

use crate::{assert_refused, document, home, read, seeded, try_read, with};

fn expand(text: &str) -> Result<Vec<Vec<FleetTarget>>, Error> {
    let members = BTreeMap::from([(
        "ou-ab12-cdef3456".into(),
        vec!["333333333333".into(), "444444444444".into()],
    )]);
    manifest::expand(&try_read(text)?.fleet.unwrap(), &home(), &members)
}

fn places(text: &str) -> Vec<Vec<String>> {
    expand(text)
        .unwrap()
        .iter()
        .map(|wave| wave.iter().map(|target| target.place.to_string()).collect())
        .collect()
}

#[test]
fn tags_and_units_expand_to_waves_in_order() {
    let text = include_str!("../../../../examples/manifests/fleet.yaml");
    let production = vec![
        "222222222222/eu-west-1",
        "222222222222/us-east-1",
        "444444444444/eu-north-1",
    ];
    assert_eq!(places(text), [vec!["012345678901/eu-west-1"], production]);
    let fleet = read(text).fleet.unwrap();
    assert_eq!(
        (fleet.units(), fleet.wave_count()),
        (vec!["ou-ab12-cdef3456".to_owned()], 2)
    );
}

#[test]
fn unquoted_account_ids_are_read_as_written() {
    let text = with("Accounts: [{AccountId: 012345678901}, {AccountId: 001234567012}]");
    assert_eq!(
        places(&text),
        [["012345678901/eu-north-1", "001234567012/eu-north-1"]]
    );
    for id in ["001234567012", "'001234567012'", "1234567012"] {
        let text = format!(
            "{{FunctionName: f, Targets: {{AccountId: 1}}, Parameters: {{p: {{Ssm: /a, AccountId: {id}}}}}}}"
        );
        let expected = Parameter::Ssm {
            name: "/a".into(),
            account: Some("001234567012".into()),
            region: None,
        };
        assert_eq!(
            manifest::read_invocation(&document(&text))
                .unwrap()
                .parameters["p"],
            expected
        );
    }
}

#[test]
fn a_target_takes_its_own_regions_or_else_the_accounts() {
    let accounts =
        "Accounts: {AccountId: 111111111111, Name: one, Regions: [eu-west-1, us-east-1]}";
    let text = with(&format!(
        "{accounts}\nWaves: [{{Targets: {{Name: one, Regions: us-east-1}}}}, {{Targets: {{AccountId: 111111111111}}}}]"
    ));
    assert_eq!(
        places(&text),
        [["111111111111/us-east-1"], ["111111111111/eu-west-1"]]
    );
    let unit = with("Targets: {OrganizationalUnit: ou-ab12-cdef3456, Regions: sa-east-1}");
    assert_eq!(
        places(&unit),
        [["333333333333/sa-east-1", "444444444444/sa-east-1"]]
    );
}

#[test]
fn parameters_merge_by_place() {
    let text = with(
        "Accounts:\n- {AccountId: 1, Parameters: {team: a}}\n- {AccountId: 1, Regions: eu-west-1, Parameters: {tier: 1}}\n\
         - {AccountId: 1, Regions: us-east-1, Parameters: {tier: 2}}",
    );
    let parameters: Vec<_> = expand(&text).unwrap()[0]
        .iter()
        .map(|target| json!(target.parameters))
        .collect();
    assert_eq!(
        parameters,
        [1, 2].map(|tier| json!({"team": {"Literal": "a"}, "tier": {"Literal": tier}}))
    );
}

#[test]
fn conflicting_entries_are_reported_with_both_places() {
    let account = "- {AccountId: 444444444444, Parameters: {tier: gold}}";
    let both = "Accounts[1] (line 5, column 3): collides with Accounts[0] (line 4, column 3)";
    assert_refused(
        try_read(&with(&format!(
            "Accounts:\n{account}\n{}",
            account.replace("gold", "tin")
        ))),
        both,
    );
    let unit = "- {OrganizationalUnit: ou-ab12-cdef3456, Parameters: {tier: tin}}";
    assert_refused(
        expand(&with(&format!("Accounts:\n{account}\n{unit}"))),
        both,
    );
    assert_refused(
        try_read(&with(
            "Accounts:\n- {AccountId: 1, Name: a}\n- {AccountId: 2, Name: a}",
        )),
        both,
    );
}

#[test]
fn a_target_that_matches_nothing_is_an_error() {
    assert_refused(
        try_read(&with(
            "Accounts: {AccountId: 1, Tags: prod}\nTargets: {Tag: prd}",
        )),
        "Targets[0] (line 4, column 10): no entry of Accounts has the tag \"prd\"; did you mean prod?",
    );
    let empty_unit =
        with("Accounts: {OrganizationalUnit: ou-none-00000000, Tags: t}\nTargets: {Tag: t}");
    assert_refused(
        expand(&empty_unit),
        "Targets[0] (line 4, column 10): matches no active account",
    );
    for keys in ["Accounts: []", "Targets:", "Waves: [{Targets: []}]"] {
        assert_refused(try_read(&with(keys)), "is empty");
    }
}

#[test]
fn a_fleet_refuses_what_belongs_to_one_account() {
    assert_refused(
        try_read("{Alias: x, Functions: '111111111111:function:f', Targets: {AccountId: 1}}"),
        "plain name",
    );
    assert_refused(
        try_read(&with("Targets: {AccountId: 1}\nAttributes: f.Version")),
        "another value in each target",
    );
}

const TAGS: [&str; 3] = ["a", "b", "c"];
const REGIONS: [&str; 3] = ["eu-west-1", "us-east-1", "sa-east-1"];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_matched_place_runs_once_in_the_first_wave_that_names_it(
        accounts in prop::collection::vec(
            (1..6_u8, prop::sample::subsequence(&TAGS[..], 0..=3), prop::sample::subsequence(&REGIONS[..], 1..=3)), 1..8,
        ),
        waves in prop::collection::vec(prop::collection::vec(prop::sample::select(&TAGS[..]), 1..3), 1..4),
    ) {
        let id = |number: &u8| format!("{number:012}");
        let tagged = |tag: &str| -> BTreeSet<String> {
            let entries = accounts.iter().filter(|(_, tags, _)| tags.contains(&tag));
            entries.flat_map(|(number, _, regions)| regions.iter().map(move |it| format!("{}/{it}", id(number)))).collect()
        };
        let written_accounts: Vec<_> =
            accounts.iter().map(|(number, tags, regions)| json!({"AccountId": id(number), "Tags": tags, "Regions": regions})).collect();
        let targets = |tags: &Vec<&str>| tags.iter().map(|tag| json!({"Tag": tag})).collect::<Vec<_>>();
        let written_waves: Vec<_> = waves.iter().map(|tags| json!({"Targets": targets(tags)})).collect();
        let properties = json!({"Alias": "x", "Functions": "f", "Accounts": written_accounts, "Waves": written_waves});
        let manifest = manifest::read_release(&Document::from_properties(&properties));
        prop_assert_eq!(manifest.is_err(), waves.iter().flatten().any(|tag| tagged(tag).is_empty()));

        if manifest.is_ok() {
            let mut seen = BTreeSet::new();
            let mut fresh = |tags: &Vec<&str>| -> Vec<String> {
                let all: BTreeSet<_> = tags.iter().flat_map(|tag| tagged(tag)).collect();
                all.into_iter().filter(|place| seen.insert(place.clone())).collect()
            };
            let expected: Vec<_> = waves.iter().map(&mut fresh).filter(|wave| !wave.is_empty()).collect();
            let mut expanded = places(&properties.to_string());
            expanded.iter_mut().for_each(|wave| wave.sort());
            prop_assert_eq!(expanded, expected);
        }
    }
}

#[test]
fn an_exclude_that_matches_no_account_is_refused_and_an_excluded_account_is_not_missed() {
    let unit = "ou-ab12-cdef3456";
    let members = BTreeMap::from([(
        unit.into(),
        vec!["333333333333".into(), "444444444444".into()],
    )]);
    let fleet = |excluded: &str| {
        let accounts = format!("Accounts: {{OrganizationalUnit: {unit}, Exclude: '{excluded}'}}");
        read(&format!("Alias: live\nFunctions: orders\n{accounts}"))
            .fleet
            .unwrap()
    };

    let mistyped = manifest::check_accounts(&fleet("444444444445"), &members).unwrap_err();
    assert!(mistyped.to_string().contains("444444444445"), "{mistyped}");
    let sound = fleet("444444444444");
    manifest::check_accounts(&sound, &members).unwrap();
    let waves = manifest::expand(&sound, &home(), &members).unwrap();
    assert_eq!(
        manifest::unselected_accounts(&sound, &members, &waves),
        None
    );
}
