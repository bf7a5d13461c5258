//! Releases that meet.

use std::time::Duration;

use model::Ending::{Released, RolledBack};
use rollout::StartRequest;
use simulator::aws::Routing;
use simulator::simulate;
use tokio::time::sleep;

use crate::support::*;

#[test]
fn of_two_releases_that_race_for_the_same_aliases_one_lands_and_they_never_interleave() {
    let mut refused = 0;
    for head_start in 0..40 {
        simulate(async |backend| {
            shop(&backend);
            backend.world().latency = Duration::from_millis(20);
            let first = backend
                .order("Alias: live\nFunctions: [orders, billing]\nSteps: {Weight: 10, Wait: 1}");
            let second = backend.order(
                "Alias: live\nFunctions: [search, billing, orders]\nSteps: {Weight: 20, Wait: 1}",
            );
            let later = async {
                sleep(Duration::from_millis(head_start * head_start * 2)).await;
                backend.start(second).await
            };
            let (first, second) = tokio::join!(backend.start(first), later);
            let releases = [backend.finish(&first).await, backend.finish(&second).await];

            assert!(
                releases
                    .iter()
                    .any(|release| release.ending == Some(Released)),
                "{releases:?}"
            );
            for (release, other) in releases
                .iter()
                .zip([&second, &first])
                .filter(|(release, _)| release.ending != Some(Released))
            {
                assert_ends(
                    release,
                    RolledBack,
                    &["is locked by", other, "moved no alias"],
                );
                refused += 1;
            }
            let world = backend.world();
            assert!(locks(&world).is_empty());
            for name in ["orders", "billing"] {
                let writes: Vec<_> = world
                    .alias_writes
                    .iter()
                    .filter(|write| write.function == name)
                    .collect();
                assert!(
                    writes.len() == 2 && writes[1].after == Some(Routing::to(2)),
                    "{writes:?}"
                );
            }
        });
    }
    assert!(
        (1..40).contains(&refused),
        "the starts must both overlap and miss each other"
    );
}

#[test]
fn releases_of_different_aliases_run_side_by_side() {
    simulate(async |backend| {
        shop(&backend);
        let slow = backend.start(backend.order(&canary())).await;
        let quick = backend
            .start(backend.order(&ALL.replace("live", "staging")))
            .await;

        assert_ends(&backend.finish(&slow).await, Released, &[]);
        assert_ends(&backend.finish(&quick).await, Released, &[]);
        assert!(backend.answers(&quick)[0].at < seconds(30));
    });
}

#[test]
fn a_request_delivered_again_at_any_time_joins_its_release() {
    simulate(async |backend| {
        shop(&backend);
        let manifest = format!("{}BeforeTraffic: {{FunctionName: smoke}}", canary());
        let deliver = || {
            backend.start(StartRequest {
                id: "same".to_owned(),
                ..backend.order(&manifest)
            })
        };
        tokio::join!(deliver(), deliver(), deliver());
        reach_ten_percent(&backend).await;
        deliver().await;
        backend.fall_quiet().await;
        backend.world().function("orders").change_code();
        deliver().await;

        assert_ends(&backend.finish("same").await, Released, &[]);
        assert_all_on(&backend, 2);
        assert_eq!(backend.answers("same").len(), 1);
        let world = backend.world();
        assert_eq!(
            (
                world.executions.all.len(),
                world.invocations.len(),
                world.alias_writes.len()
            ),
            (1, 1, 6)
        );
    });
}

#[test]
fn a_later_request_from_the_same_resource_stops_the_earlier_release_first() {
    simulate(async |backend| {
        shop(&backend);
        backend
            .world()
            .home_site()
            .stacks
            .insert("shop".to_owned(), Vec::new());
        let earlier = backend
            .start(StartRequest {
                owner: resource("Live"),
                ..backend.order(&canary())
            })
            .await;
        reach_ten_percent(&backend).await;
        let later = backend
            .start(StartRequest {
                owner: resource("Live"),
                ..backend.order(ALL)
            })
            .await;

        assert_ends(
            &backend.finish(&earlier).await,
            RolledBack,
            &["a later request"],
        );
        assert_ends(&backend.finish(&later).await, Released, &[]);
        assert_undone_before_the_next(&backend);
    });
}

#[test]
fn whoever_finds_an_abandoned_lock_has_its_release_undone_first() {
    simulate(async |backend| {
        shop(&backend);
        let abandoned = lose_a_canary(&backend).await;
        backend.switch_rule(true);
        assert_ends(
            &backend.release(ALL).await,
            RolledBack,
            &["is locked by", &abandoned],
        );

        sleep(seconds(11 * 60)).await;
        assert_ends(&backend.release(ALL).await, Released, &[]);
        assert_ends(&backend.finish(&abandoned).await, RolledBack, &["was lost"]);
        assert_undone_before_the_next(&backend);
    });
}

#[track_caller]
fn assert_undone_before_the_next(backend: &simulator::Backend) {
    assert_all_on(backend, 2);
    let routings: Vec<_> = backend
        .world()
        .alias_writes
        .iter()
        .flat_map(|write| write.after.clone())
        .collect();
    assert_eq!(
        routings,
        [Routing::to(1).and(2, 0.1), Routing::to(1), Routing::to(2)]
            .map(|step| vec![step; 3])
            .concat()
    );
}
