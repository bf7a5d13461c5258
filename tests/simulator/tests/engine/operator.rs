//! What people ask of a backend through the operator layer: rolling back, freezing, promoting and taking turns.

use std::collections::BTreeSet;

use model::{Actor, Ending, Freeze, Gate, Manifest, Phase, Plan};
use rollout::operator::{Operator, RollbackDecision, RollbackRequest, Turn, Which};
use simulator::aws::{Alarm, Function, Routing, place};
use simulator::{Backend, HUB, REGION, simulate};
use tokio::time::sleep;

use crate::support::*;

const PAIR: &str = "Alias: live\nFunctions: [orders, billing]\n";
const ORDERS: &str = "Alias: live\nFunctions: orders\n";
const GATED: &str = "Steps: {Weight: 10, Approval: 1h}\n";
const SPOKE: &str = "222222222222";
const STILL_SERVES: &str = "it ran, and what was rejected still serves";

async fn operator(backend: &Backend) -> Operator {
    Operator::new(backend.operator().await, backend.releases().await)
}

/// Runs `rollback` with these arguments as the command line does. A refusal has written nothing.
async fn rollback(backend: &Backend, arguments: &str) -> Result<String, String> {
    let mut only = Vec::new();
    let mut request = RollbackRequest {
        which: None,
        only: &[],
        force: false,
        to: None,
        dry_run: false,
    };
    let mut words = arguments.split(' ');
    while let Some(word) = words.next() {
        match word {
            "--only" => only.push(words.next().unwrap().to_owned()),
            "--to" => request.to = words.next().unwrap().parse().ok(),
            "--force" => request.force = true,
            named => request.which = Some(Which::Named(named)),
        }
    }
    request.only = &only;
    let operator = operator(backend).await;
    loop {
        let items = backend.world().table.items().count();
        match operator.decide_rollback(request).await {
            Ok(RollbackDecision::Wait(_)) => sleep(seconds(1)).await,
            Ok(RollbackDecision::Done { explanation, .. }) => return Ok(explanation),
            Ok(RollbackDecision::Start(rollback)) => {
                let id = backend
                    .start(backend.order_plan(rollback.plan.clone()))
                    .await;
                let release = backend.release_when(&id, |release| release.is_over()).await;
                assert_ends(&release, Ending::Released, &[]);
                let record = operator.record(&id).await.unwrap();
                if !rollback.still_in_service(&record).is_empty() {
                    return Err(STILL_SERVES.to_owned());
                }
                return Ok(summary(&release));
            }
            Err(refusal) => {
                assert_eq!(backend.world().table.items().count(), items);
                return Err(refusal.to_string());
            }
        }
    }
}

/// The arguments of the first `rollback` that a message suggests.
fn suggested(message: &str) -> &str {
    let (_, rest) = message
        .split_once("lambda-release rollback ")
        .expect(message);
    rest.lines().next().unwrap().split("    #").next().unwrap()
}

fn deploy(backend: &Backend, function: &str) {
    backend.world().function(function).change_code();
}

#[track_caller]
fn assert_on(backend: &Backend, function: &str, version: u64) {
    assert_eq!(
        live(&mut backend.world(), function),
        Some(Routing::to(version)),
        "{function}"
    );
}

async fn start_and_reach_gate(backend: &Backend, manifest: &str) -> String {
    let id = backend.start(backend.order(manifest)).await;
    backend
        .release_when(&id, |release| release.gate().is_some())
        .await;
    id
}

#[test]
fn a_rollback_can_be_repeated_and_then_says_how_to_go_further_back() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        deploy(&backend, "orders");
        backend.release(ORDERS).await;

        rollback(&backend, "orders").await.unwrap();
        let again = rollback(&backend, "orders").await.unwrap();
        assert_on(&backend, "orders", 2);
        rollback(&backend, suggested(&again)).await.unwrap();
        assert_on(&backend, "orders", 1);
        let again = rollback(&backend, "orders").await.unwrap();
        assert_eq!(suggested(&again), "orders:live --to VERSION");
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_rollback_does_not_succeed_while_a_hand_has_put_the_rejected_version_back() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        rollback(&backend, "orders").await.unwrap();
        backend
            .world()
            .function("orders")
            .point("live", Routing::to(2));

        let refusal = rollback(&backend, "orders").await.unwrap_err();
        rollback(&backend, suggested(&refusal)).await.unwrap();
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn after_a_stack_has_undone_the_fix_the_refusal_leads_to_the_bad_release_and_the_fix_is_not_held() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        deploy(&backend, "orders");
        let mut fix = backend.order(ORDERS);
        fix.owner = resource("Release");
        let fix = backend.run(fix).await;
        let mut by_stack = backend.order_plan(Plan::restore(fix.id));
        by_stack.owner = resource("Release");
        backend.run(by_stack).await;

        let refusal = rollback(&backend, "orders").await.unwrap_err();
        assert_on(&backend, "orders", 2);
        rollback(&backend, suggested(&refusal)).await.unwrap();
        assert_on(&backend, "orders", 1);
        backend.release(ORDERS).await;
        assert_on(&backend, "orders", 3);
    });
}

#[test]
fn a_rollback_of_a_rollback_is_taken_back_and_held_again() {
    simulate(async |backend| {
        shop(&backend);
        let bad = backend.release(ORDERS).await;
        let back = backend.run(backend.order_plan(Plan::restore(bad.id))).await;
        rollback(&backend, &back.id).await.unwrap();
        assert_on(&backend, "orders", 2);

        rollback(&backend, "orders").await.unwrap();
        backend.release(ORDERS).await;
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_canary_that_leaves_a_function_alone_does_not_stop_its_rollback() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        start_and_reach_gate(&backend, &format!("{PAIR}{GATED}")).await;

        rollback(&backend, "orders").await.unwrap();
        assert_on(&backend, "orders", 1);
        assert_eq!(
            live(&mut backend.world(), "billing"),
            Some(Routing::to(1).and(2, 0.1))
        );
    });
}

#[test]
fn a_rollback_in_mid_canary_stops_it_whole_and_holds_its_code() {
    simulate(async |backend| {
        shop(&backend);
        start_and_reach_gate(&backend, &format!("{PAIR}{GATED}")).await;

        let refusal = rollback(&backend, "--only orders").await.unwrap_err();
        rollback(&backend, suggested(&refusal)).await.unwrap();
        assert!(
            rollback(&backend, "orders")
                .await
                .unwrap()
                .contains("already")
        );
        backend.release(PAIR).await;
        assert_on(&backend, "orders", 1);
        assert_on(&backend, "billing", 1);
    });
}

#[test]
fn a_release_that_has_not_reached_the_function_is_left_running_as_it_may_be_the_fix() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        deploy(&backend, "orders");
        let waiting = format!("{ORDERS}Waves: {{Targets: {{AccountId: '{HUB}'}}, Approval: 1h}}");
        let id = start_and_reach_gate(&backend, &waiting).await;

        let refusal = rollback(&backend, "orders").await.unwrap_err();
        assert!(
            refusal.contains(&format!("approve {id}")) && refusal.contains(&format!("abort {id}")),
            "{refusal}"
        );
        backend
            .releases()
            .await
            .stop(&id, model::Stop::asked("as advised"))
            .await
            .unwrap();
        backend.finish(&id).await;
        rollback(&backend, suggested(&refusal)).await.unwrap();
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_neighbours_hotfix_or_deleted_version_is_refused_with_the_command_that_leaves_it_alone() {
    for has_hotfix in [true, false] {
        simulate(async |backend| {
            shop(&backend);
            backend.release(PAIR).await;
            if has_hotfix {
                deploy(&backend, "billing");
                backend.release("Alias: live\nFunctions: billing").await;
            } else {
                backend.world().function("billing").remove_version(1);
            }
            let billing = live(&mut backend.world(), "billing");

            let refusal = rollback(&backend, "orders").await.unwrap_err();
            assert_on(&backend, "orders", 2);
            assert!(suggested(&refusal).ends_with(" --only orders"), "{refusal}");
            rollback(&backend, suggested(&refusal)).await.unwrap();
            assert_on(&backend, "orders", 1);
            assert_eq!(live(&mut backend.world(), "billing"), billing);
        });
    }
}

#[test]
fn an_alias_that_the_release_created_stays_and_only_force_deletes_it() {
    simulate(async |backend| {
        shop(&backend);
        backend
            .release("Alias: live\nFunctions: [orders, smoke]")
            .await;

        let refusal = rollback(&backend, "smoke").await.unwrap_err();
        assert_on(&backend, "orders", 2);
        assert!(
            rollback(&backend, "orders")
                .await
                .unwrap()
                .contains("was left")
        );
        assert_on(&backend, "smoke", 1);
        let forced = refusal.rsplit("lambda-release rollback ").next().unwrap();
        rollback(&backend, forced).await.unwrap();
        assert_eq!(live(&mut backend.world(), "smoke"), None);
    });
}

#[test]
fn an_alias_is_found_behind_any_number_of_its_siblings_releases() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        backend.release("Alias: staging\nFunctions: orders").await;
        let items = Vec::from_iter(backend.world().table.items());
        let is_staging_entry = |sk: &str| sk.starts_with("history#") && sk.ends_with("#staging");
        let mut entries = items
            .into_iter()
            .filter(|item| is_staging_entry(item["sk"]["S"].as_str().unwrap()));
        let mut entry = entries.next().unwrap();
        let key = entry["sk"]["S"].as_str().unwrap().to_owned();
        for copy in 0..300 {
            entry["sk"]["S"] = format!("{key}{copy}").into();
            backend.world().table.insert(&entry);
        }

        let refusal = rollback(&backend, "orders").await.unwrap_err();
        assert!(
            refusal.contains("rollback orders:live") && refusal.contains("rollback orders:staging"),
            "{refusal}"
        );
        rollback(&backend, "orders:live").await.unwrap();
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_rollback_to_a_version_holds_what_it_leaves_and_refuses_one_that_is_not_there() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(ORDERS).await;
        deploy(&backend, "orders");
        backend.release(ORDERS).await;

        assert!(
            rollback(&backend, "orders --to 9")
                .await
                .unwrap_err()
                .contains("version 9 does not exist")
        );
        rollback(&backend, "orders --to 1").await.unwrap();
        backend.release(ORDERS).await;
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_later_freeze_never_shortens_an_earlier_one() {
    simulate(async |backend| {
        shop(&backend);
        let operator = operator(&backend).await;
        let functions = operator.functions_named("orders").await.unwrap();
        let aliases = operator
            .aliases_to_freeze(&functions, "orders")
            .await
            .unwrap();
        let start = operator.now();
        let mut standing = Vec::new();
        for time in [Some(60), Some(2), Some(90), None, Some(2)] {
            let until = time.map(|time| start + seconds(time));
            let freeze = Freeze {
                actor: Actor::default(),
                until,
            };
            let frozen = operator.freeze(aliases.clone(), &freeze).await.unwrap();
            standing.push(
                frozen[0]
                    .freeze
                    .until
                    .map(|until| until.duration_since(start).as_secs()),
            );
        }

        assert_eq!(standing, [Some(60), Some(60), Some(90), None, None]);
        sleep(seconds(600)).await;
        assert_ends(
            &backend.release(ORDERS).await,
            Ending::RolledBack,
            &["frozen"],
        );
    });
}

/// `orders` in a spoke account, beside the hub's own.
fn add_spoke(backend: &Backend) {
    backend.add_spoke(SPOKE);
    let mut world = backend.world();
    let site = world.sites.entry(place(SPOKE, REGION)).or_default();
    site.functions
        .insert("orders".to_owned(), Function::with_versions(1));
    site.alarms.insert("errors".to_owned(), Alarm::OK);
}

fn in_spoke(backend: &Backend) -> Option<Routing> {
    backend.world().sites[&place(SPOKE, REGION)].functions["orders"].routing("live")
}

#[test]
fn promote_does_not_reach_a_wave_that_has_not_begun() {
    simulate(async |backend| {
        shop(&backend);
        add_spoke(&backend);
        let manifest = format!(
            "{ORDERS}Strategy: Canary10Percent30Minutes\n\
             Waves: [{{Targets: {{AccountId: '{HUB}'}}}}, {{Targets: {{AccountId: '{SPOKE}'}}, Approval: 1h}}]"
        );
        let id = backend.start(backend.order(&manifest)).await;
        let operator = operator(&backend).await;
        let actor = &Actor::default();
        let canary = backend
            .release_when(&id, |release| {
                release.phase == Phase::Wait { wave: 0, step: 1 }
            })
            .await;
        operator.promote(&canary, actor).await.unwrap();

        let gate = Some(Gate::BeforeWave { wave: 1 });
        let waiting = backend
            .release_when(&id, |release| release.gate() == gate)
            .await;
        assert!(operator.promote(&waiting, actor).await.is_err());
        operator.approve(&waiting, None, actor).await.unwrap();
        sleep(seconds(20 * 60)).await;
        assert_eq!(in_spoke(&backend), Some(Routing::to(1).and(2, 0.1)));
    });
}

#[test]
fn a_plain_name_means_the_functions_that_the_backend_has_released_wherever_they_are() {
    simulate(async |backend| {
        shop(&backend);
        add_spoke(&backend);
        let fleet = format!("{ORDERS}Targets: {{AccountId: '{SPOKE}'}}\n");
        let id = start_and_reach_gate(&backend, &format!("{fleet}{GATED}")).await;
        let operator = operator(&backend).await;
        let running = operator
            .find_running(Which::Named("orders"), "approve")
            .await
            .unwrap();
        operator
            .approve(&running, None, &Actor::default())
            .await
            .unwrap();
        backend.finish(&id).await;
        backend.release(ORDERS).await;

        let functions = operator.functions_named("orders").await.unwrap();
        let aliases = operator
            .aliases_to_freeze(&functions, "orders")
            .await
            .unwrap();
        let accounts: BTreeSet<_> = aliases
            .iter()
            .map(|alias| alias.place.account.as_str())
            .collect();
        assert_eq!(accounts, BTreeSet::from([HUB, SPOKE]));

        let refusal = rollback(&backend, "orders").await.unwrap_err();
        let command = refusal
            .lines()
            .find(|line| line.contains(SPOKE))
            .expect(&refusal);
        rollback(&backend, suggested(command)).await.unwrap();
        assert_eq!(in_spoke(&backend), Some(Routing::to(1)));
        assert_on(&backend, "orders", 2);
    });
}

#[test]
fn a_version_that_is_gone_in_one_account_does_not_keep_the_rest_of_a_fleet_from_going_back() {
    simulate(async |backend| {
        shop(&backend);
        add_spoke(&backend);
        let fleet = format!("{ORDERS}Targets: [{{AccountId: '{HUB}'}}, {{AccountId: '{SPOKE}'}}]");
        let id = backend.release(&fleet).await.id;
        backend.world().function("orders").remove_version(1);

        let refusal = rollback(&backend, "orders").await.unwrap_err();
        assert!(
            refusal.ends_with(&format!("rollback {id} --only orders --force")),
            "{refusal}"
        );
        let request = RollbackRequest {
            which: Some(Which::Named(&id)),
            only: &["orders".to_owned()],
            force: true,
            to: None,
            dry_run: false,
        };
        let Ok(RollbackDecision::Start(forced)) =
            operator(&backend).await.decide_rollback(request).await
        else {
            panic!("the advice was refused");
        };
        assert_ends(
            &backend.run(backend.order_plan(forced.plan)).await,
            Ending::Stuck,
            &["orders"],
        );
        assert_eq!(in_spoke(&backend), Some(Routing::to(1)));
    });
}

#[test]
fn the_patrol_finds_where_functions_were_released_before_there_was_a_list_of_that() {
    simulate(async |backend| {
        add_spoke(&backend);
        backend
            .release(&format!("{ORDERS}Targets: {{AccountId: '{SPOKE}'}}"))
            .await;
        let releases = backend.releases().await;
        let listed = journal::keys::place("orders", &place(SPOKE, REGION));
        releases.journal().delete(&listed).await.unwrap();
        assert!(rollback(&backend, "orders").await.is_err());

        backend.patrol("").await;
        rollback(&backend, "orders").await.unwrap();
        assert_eq!(in_spoke(&backend), Some(Routing::to(1)));
    });
}

#[test]
fn an_alarms_plain_name_is_read_where_the_functions_are() {
    simulate(async |backend| {
        shop(&backend);
        add_spoke(&backend);
        let abroad = format!("arn:aws:lambda:{REGION}:{SPOKE}:function:orders");
        let guarded = "Alias: live\nAlarms: errors\nStrategy: Canary10Percent5Minutes\n";
        let both = backend
            .release(&format!("{guarded}Functions: [billing, '{abroad}']"))
            .await;
        assert_ends(&both, Ending::RolledBack, &["errors", "ARN"]);

        let id = backend
            .start(backend.order(&format!("{guarded}Functions: '{abroad}'")))
            .await;
        backend
            .release_when(&id, |release| {
                release.phase == Phase::Wait { wave: 0, step: 1 }
            })
            .await;
        backend
            .world()
            .set_alarm(&place(SPOKE, REGION), "errors", "ALARM");
        assert_ends(
            &backend.finish(&id).await,
            Ending::RolledBack,
            &["errors", SPOKE],
        );
        assert_eq!(in_spoke(&backend), Some(Routing::to(1)));
    });
}

#[test]
fn an_account_that_no_wave_selects_is_named_and_a_tag_in_two_cases_is_refused() {
    simulate(async |backend| {
        shop(&backend);
        let manifest = |tag: &str| {
            let accounts = format!(
                "[{{AccountId: '{HUB}', Tags: prod}}, {{AccountId: '{SPOKE}', Tags: {tag}}}]"
            );
            format!("{ORDERS}Accounts: {accounts}\nTargets: {{Tag: prod}}")
        };
        assert_ends(
            &backend.release(&manifest("Prod")).await,
            Ending::RolledBack,
            &["letter case"],
        );
        assert_on(&backend, "orders", 1);
        assert_ends(
            &backend.release(&manifest("test")).await,
            Ending::Released,
            &["Warning", SPOKE],
        );
    });
}

fn manifest_of(backend: &Backend, text: &str) -> Manifest {
    let Plan::Release(manifest) = backend.order(text).plan else {
        unreachable!("an order of a manifest is a release")
    };
    *manifest
}

#[test]
fn waiters_go_in_order_of_arrival_and_one_that_has_died_or_left_gives_up_its_place() {
    simulate(async |backend| {
        shop(&backend);
        let operator = operator(&backend).await;
        let ticket = async |text: &str| {
            operator
                .ticket(&manifest_of(&backend, text), "a job")
                .await
                .unwrap()
        };
        let is_taken = |turn| matches!(turn, Ok(Turn::Taken { .. }));
        let first = ticket(ORDERS).await;
        let second = ticket(PAIR).await;
        let third = ticket(ORDERS).await;
        let staging = ticket("Alias: staging\nFunctions: orders").await;
        let unrelated = ticket("Alias: live\nFunctions: search").await;
        assert!(is_taken(first.try_turn().await));
        for later in [&second, &third, &staging] {
            assert!(!is_taken(later.try_turn().await));
        }
        assert!(is_taken(unrelated.try_turn().await));

        // While the first waits for a lock, it keeps its place and holds up no other alias.
        first.step_aside().await.unwrap();
        assert!(!is_taken(second.try_turn().await));
        assert!(is_taken(staging.try_turn().await));
        staging.leave().await.unwrap();
        first.leave().await.unwrap();

        // The second never renews its place.
        let began = operator.now();
        let waits = async {
            while !is_taken(third.try_turn().await) {
                sleep(seconds(2)).await;
            }
        };
        tokio::select! { () = waits => {}, never = third.keep_place() => match never {} }
        assert!((30..60).contains(&operator.now().duration_since(began).as_secs()));
    });
}

#[test]
fn a_rollback_to_a_split_is_no_success_while_the_rejected_version_has_a_share() {
    simulate(async |backend| {
        shop(&backend);
        *backend.world().function("orders") = Function::with_versions(2);
        let split = Routing::to(1).and(2, 0.25);
        backend.world().function("orders").point("live", split);
        backend
            .release("{Alias: live, Functions: {orders: {Version: 2}}}")
            .await;

        assert_eq!(
            rollback(&backend, "orders").await.unwrap_err(),
            STILL_SERVES
        );
        rollback(&backend, "orders --to 1").await.unwrap();
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_rollback_is_no_success_if_it_leaves_what_a_hand_put_there_in_mid_release() {
    simulate(async |backend| {
        shop(&backend);
        *backend.world().function("orders") = Function::with_versions(2);
        let id = start_and_reach_gate(&backend, &format!("{ORDERS}{GATED}")).await;
        backend
            .world()
            .function("orders")
            .point("live", Routing::to(1));
        assert_ends(&backend.finish(&id).await, Ending::Stuck, &[]);

        assert_eq!(
            rollback(&backend, "orders").await.unwrap_err(),
            STILL_SERVES
        );
        assert_on(&backend, "orders", 1);
    });
}

#[test]
fn a_neighbour_is_not_taken_back_to_code_that_has_been_rejected() {
    simulate(async |backend| {
        shop(&backend);
        backend.release(PAIR).await;
        backend.world().function("orders").upload("first");
        backend.release(ORDERS).await;
        rollback(&backend, "orders").await.unwrap();

        let said = rollback(&backend, "billing").await.unwrap();
        assert!(said.contains("orders: alias live was left"), "{said}");
        assert_on(&backend, "billing", 1);
        assert_on(&backend, "orders", 2);
        let again = backend.release(ORDERS).await;
        assert_ends(&again, Ending::RolledBack, &["its code is held"]);
    });
}
