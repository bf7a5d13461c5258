//! Releases across accounts and Regions.

use model::Ending::{Released, RolledBack};
use model::Place;
use simulator::aws::{Alarm, Fault, Function, Routing, Unit, place};
use simulator::{Backend, HUB, PAYLOAD_LIMIT, REGION, scale, simulate};

use crate::support::*;

const STAGING: &str = "222222222222";
const PROD: &str = "333333333333";

const TWO_WAVES: &str = "
Alias: live
Functions: orders
Alarms: errors
Accounts:
  - {AccountId: 222222222222, Tags: staging}
  - {AccountId: 333333333333, Tags: prod, Regions: [eu-west-1, us-east-1]}
Waves: [{Targets: {Tag: staging}}, {Targets: [{Tag: prod}, {AccountId: 111111111111}]}]
";

pub fn open(backend: &Backend, place: &Place) {
    backend.add_spoke(&place.account);
    let mut world = backend.world();
    world
        .site(place)
        .functions
        .insert("orders".to_owned(), Function::with_versions(1));
    world
        .site(place)
        .alarms
        .insert("errors".to_owned(), Alarm::OK);
}

fn two_waves(backend: &Backend) -> [Place; 4] {
    let places = [
        place(STAGING, REGION),
        place(PROD, REGION),
        place(PROD, "us-east-1"),
        place(HUB, REGION),
    ];
    places.iter().for_each(|place| open(backend, place));
    places
}

fn versions(backend: &Backend, places: &[Place]) -> Vec<Option<Routing>> {
    places
        .iter()
        .map(|place| backend.world().function_in(place, "orders").routing("live"))
        .collect()
}

#[test]
fn a_wave_starts_when_the_one_before_has_baked_and_each_role_is_assumed_once() {
    simulate(async |backend| {
        let places = two_waves(&backend);
        backend.world().roles.external_id = Some("agreed".to_owned());
        assert_ends(
            &backend.release(&format!("{TWO_WAVES}Bake: 1m")).await,
            Released,
            &["4 of 4"],
        );

        assert_eq!(versions(&backend, &places), vec![Some(Routing::to(2)); 4]);
        let world = backend.world();
        let [first, rest @ ..] = &world.alias_writes[..] else {
            panic!("no writes")
        };
        assert!(
            first.place == places[0] && rest.iter().all(|write| write.at >= first.at + seconds(60))
        );
        let roles: Vec<_> = world
            .calls
            .iter()
            .filter_map(|call| call.text("RoleArn")?.split(':').nth(4))
            .collect();
        assert!(
            roles == [STAGING, PROD] || roles == [PROD, STAGING],
            "{roles:?}"
        );
    });
}

#[test]
fn an_alarm_in_any_released_target_undoes_every_wave_the_last_first() {
    for sick in 0..4 {
        simulate(async |backend| {
            let places = two_waves(&backend);
            let id = backend
                .start(backend.order(&format!("{TWO_WAVES}Bake: 1m")))
                .await;
            backend.until(|world| world.alias_writes.len() == 4).await;
            backend
                .world()
                .site(&places[sick])
                .alarms
                .insert("errors".to_owned(), Alarm::FIRING);

            let named = if places[sick].account == HUB {
                "errors fired".to_owned()
            } else {
                format!("errors in {}", places[sick])
            };
            assert_ends(&backend.finish(&id).await, RolledBack, &[&named]);
            assert_eq!(versions(&backend, &places), vec![Some(Routing::to(1)); 4]);
            let world = backend.world();
            assert_eq!(
                (world.alias_writes.len(), &world.alias_writes[7].place),
                (8, &places[0])
            );
        });
    }
}

#[test]
fn a_problem_in_the_last_wave_is_found_before_the_first_moves() {
    let problems: [(fn(&Backend), _); 3] = [
        (
            |backend| {
                backend
                    .world()
                    .roles
                    .trusting
                    .retain(|role| !role.contains(PROD))
            },
            "333333333333:role/spoke",
        ),
        (
            |backend| {
                backend
                    .world()
                    .site(&place(PROD, "us-east-1"))
                    .functions
                    .clear()
            },
            "orders in 333333333333/us-east-1",
        ),
        (
            |backend| {
                backend
                    .world()
                    .site(&place(PROD, "us-east-1"))
                    .alarms
                    .clear()
            },
            "errors in 333333333333/us-east-1",
        ),
    ];
    for (problem, words) in problems {
        simulate(async |backend| {
            two_waves(&backend);
            problem(&backend);
            assert_ends(&backend.release(TWO_WAVES).await, RolledBack, &[words]);
            let world = backend.world();
            assert!(world.alias_writes.is_empty() && locks(&world).is_empty());
            assert_eq!(world.count("lambda:PublishVersion"), 0);
        });
    }
}

#[test]
fn credentials_are_renewed_before_they_expire() {
    simulate(async |backend| {
        open(&backend, &place(PROD, REGION));
        let manifest = "{Alias: live, Functions: orders, Accounts: {AccountId: 333333333333}, Alarms: errors, Bake: 70m}";
        assert_ends(&backend.release(manifest).await, Released, &[]);
        let world = backend.world();
        assert_eq!(
            (world.count("sts:AssumeRole"), world.roles.expired_calls),
            (2, 0)
        );
    });
}

#[test]
fn a_unit_brings_its_active_accounts_from_every_page_and_level() {
    simulate(async |backend| {
        let ids: Vec<_> = (0..48)
            .map(|index| format!("4000000000{index:02}"))
            .collect();
        let places: Vec<_> = ids.iter().map(|id| place(id, REGION)).collect();
        places.iter().for_each(|place| open(&backend, place));
        let state = |index| {
            [(3, "SUSPENDED"), (44, "PENDING_CLOSURE")]
                .iter()
                .find(|(at, _)| *at == index)
                .map_or("ACTIVE", |found| found.1)
        };
        let unit = |range: std::ops::Range<usize>, units: &[&str]| Unit {
            accounts: range
                .map(|index| (ids[index].clone(), state(index)))
                .collect(),
            units: units.iter().map(|id| format!("ou-ab12-{id}")).collect(),
        };
        let tree = [
            ("topmost0", unit(0..43, &["between0"])),
            ("between0", unit(0..0, &["deepest0"])),
            ("deepest0", unit(43..47, &[])),
        ];
        backend
            .world()
            .units
            .extend(tree.map(|(id, unit)| (format!("ou-ab12-{id}"), unit)));

        let accounts = "{OrganizationalUnit: ou-ab12-topmost0, Exclude: 400000000045}";
        assert_ends(
            &backend
                .release(&format!(
                    "{{Alias: live, Functions: orders, Accounts: {accounts}}}"
                ))
                .await,
            Released,
            &[],
        );

        let expected = (0..48).map(|index| {
            Some(Routing::to(if [3, 44, 45, 47].contains(&index) {
                1
            } else {
                2
            }))
        });
        assert_eq!(versions(&backend, &places), expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_failure_in_the_last_of_many_targets_undoes_them_all_despite_dying_workers() {
    simulate(async |backend| {
        let places: Vec<_> = (0..60)
            .map(|index| place(&format!("4000000000{index:02}"), REGION))
            .collect();
        places.iter().for_each(|place| open(&backend, place));
        let (last, mut writes) = (places[59].clone(), 0);
        backend.cloud.intercept(move |call, _| {
            writes += usize::from(call.writes_alias());
            match call.writes_alias() {
                true if call.place == last && call.text("FunctionVersion") == Some("2") => {
                    Some(Fault::Rejected)
                }
                true if [30, 120].contains(&writes) => Some(Fault::Kills),
                _ => None,
            }
        });
        let accounts: Vec<_> = places
            .iter()
            .map(|place| format!("{{AccountId: {}}}", place.account))
            .collect();
        let release = backend
            .release(&format!(
                "{{Alias: live, Functions: orders, Accounts: [{}]}}",
                accounts.join(",")
            ))
            .await;

        assert_ends(
            &release,
            RolledBack,
            &["orders in 400000000059/eu-west-1", "lambda:UpdateAlias"],
        );
        assert_eq!(versions(&backend, &places), vec![Some(Routing::to(1)); 60]);
        let world = backend.world();
        assert!(locks(&world).is_empty() && world.count("lambda:UpdateAlias") > 120);
    });
}

#[test]
fn ten_times_the_moves_cost_at_most_twelve_times_the_calls_and_journal_bytes() {
    // Both are larger than one batch, which a worker need not read again.
    let (small, large) = (scale::measure(20, 2), scale::measure(200, 2));
    assert_eq!(
        (small.moves, large.moves, large.throttled_calls),
        (80, 800, 0)
    );
    assert!(
        large.calls <= 12 * small.calls && large.journal_bytes <= 12 * small.journal_bytes,
        "{small:?} {large:?}"
    );
    assert!(
        large.largest_record_bytes < small.largest_record_bytes + 100
            && large.largest_payload_bytes < PAYLOAD_LIMIT / 1000,
        "{small:?} {large:?}"
    );
}

#[test]
fn a_slow_hook_in_one_target_delays_no_undo() {
    let troubles: [fn(&Backend, &[Place]); 2] = [
        |backend, places| {
            _ = backend
                .world()
                .site(&places[0])
                .alarms
                .insert("errors".to_owned(), Alarm::FIRING)
        },
        |backend, places| {
            backend.world().function_in(&places[2], "orders").result = Err("no".to_owned())
        },
    ];
    for trouble in troubles {
        simulate(async |backend| {
            let places = two_waves(&backend);
            backend.world().function_in(&places[1], "orders").run_time = seconds(700);
            backend.world().function_in(&places[2], "orders").run_time = seconds(10);
            let hooks = "AfterTraffic: [{Function: orders}, {Function: orders}]";
            let id = backend
                .start(backend.order(&format!("{TWO_WAVES}{hooks}")))
                .await;
            backend
                .until(|world| world.invocations.iter().any(|run| run.place == places[2]))
                .await;
            trouble(&backend, &places);

            assert_ends(&backend.finish(&id).await, RolledBack, &[]);
            assert_eq!(versions(&backend, &places), vec![Some(Routing::to(1)); 4]);
            assert!(backend.answers(&id)[0].at < seconds(40));
        });
    }
}

#[test]
fn an_alarm_given_by_arn_is_read_once_for_the_whole_fleet() {
    let reads = |manifest: &str| {
        simulate(async |backend| {
            two_waves(&backend);
            assert_ends(&backend.release(manifest).await, Released, &[]);
            backend.world().count("cloudwatch:DescribeAlarms")
        })
    };
    let alone = "Alias: live\nFunctions: orders\nAlarms: arn:aws:cloudwatch:eu-west-1:111111111111:alarm:errors\n";
    let fleet = "Targets: [{AccountId: 222222222222}, {AccountId: 333333333333, Regions: [eu-west-1, us-east-1]}]";
    assert_eq!(reads(&format!("{alone}{fleet}")), reads(alone));
}

#[test]
fn a_wait_reads_its_alarms_once_for_each_poll() {
    let reads = |bake: &str| {
        simulate(async |backend| {
            two_waves(&backend);
            let manifest = format!("Alias: live\nFunctions: orders\nAlarms: errors\nBake: {bake}");
            assert_ends(&backend.release(&manifest).await, Released, &[]);
            backend.world().count("cloudwatch:DescribeAlarms")
        })
    };
    let in_a_minute = reads("2m") - reads("1m");
    assert!((8..=12).contains(&in_a_minute), "{in_a_minute}");
}
