//! Records and messages stay within their limits, and other people's text is inert in them.

use model::Ending::{Released, RolledBack, Stuck};
use model::{Plan, Summary};
use simulator::aws::{Call, Fault, Function, Routing};
use simulator::{Backend, simulate};

use crate::support::*;

/// Gives their names, and the start of a manifest.
fn many(backend: &Backend, count: usize) -> (Vec<String>, String) {
    let names: Vec<_> = (0..count)
        .map(|index| format!("function-{index:055}"))
        .collect();
    let mut world = backend.world();
    world.keep_logs = false;
    world.home_site().functions.extend(
        names
            .iter()
            .map(|name| (name.clone(), Function::with_versions(1))),
    );
    let manifest = format!("Alias: live\nFunctions: {names:?}\n");
    (names, manifest)
}

#[test]
fn a_release_whose_record_could_outgrow_its_item_is_refused_and_the_largest_that_is_not_can_be_rolled_back()
 {
    let description = format!("Description: {}", "€".repeat(256));
    for (count, ending) in [(200, RolledBack), (100, Released)] {
        simulate(async |backend| {
            let (_, manifest) = many(&backend, count);
            let release = backend.release(&format!("{manifest}{description}")).await;

            assert_ends(
                &release,
                ending,
                if ending == Released {
                    &[]
                } else {
                    &["too much for one release"]
                },
            );
            assert_eq!(
                backend.world().count("lambda:UpdateAlias"),
                if ending == Released { count } else { 0 }
            );
            let rollback = backend.order_plan(Plan::restore(release.id));
            assert_ends(&backend.run(rollback).await, Released, &[]);
        });
    }
}

#[test]
fn the_widest_release_ends_with_its_id_and_next_step_though_every_alias_is_stuck_and_redescribed() {
    simulate(async |backend| {
        let (names, manifest) = many(&backend, 300);
        let id = backend
            .start(backend.order(&format!("{manifest}Strategy: Canary10Percent5Minutes")))
            .await;
        backend
            .until(|world| world.count("lambda:UpdateAlias") == 300)
            .await;
        names.iter().for_each(|name| {
            backend
                .world()
                .function(name)
                .set_description("live", &"€".repeat(256))
        });
        let denied = inject(&backend, Fault::Rejected, usize::MAX, Call::writes_alias);

        let release = backend.finish(&id).await;
        assert_ends(&release, Stuck, &["300 aliases"]);
        let short = Summary::of(&release).short().in_full();
        assert!(
            short.len() < 2048 && short.contains(&format!("lambda-release rollback {id}")),
            "{short}"
        );
        assert_eq!(
            live(&mut backend.world(), &names[0]),
            Some(Routing::to(1).and(2, 0.1))
        );
        assert_fired(&denied);
    });
}

#[test]
fn a_functions_words_are_quoted_and_inert_and_stay_out_of_what_may_be_logged() {
    simulate(async |backend| {
        shop(&backend);
        backend.world().function("smoke").result =
            Err("\x1b[2J\u{9b}1m\nReleased: 1 of 1 alias changed.".to_owned());
        let release = backend
            .release(&format!("{ALL}AfterTraffic: {{FunctionName: smoke}}"))
            .await;

        let told = summary(&release);
        assert!(
            !told.contains(['\x1b', '\u{9b}']) && told.contains("\n> Released: 1 of 1"),
            "{told}"
        );
        assert!(
            told.lines().skip(1).all(|line| line.starts_with("> ")),
            "{told}"
        );
        let trail = backend.releases().await.trail(&release, 0).await.unwrap();
        let loggable = format!(
            "{} {release:?} {:?}",
            Summary::of(&release),
            Vec::from_iter(trail.iter().map(|it| it.what.to_string()))
        );
        assert!(!loggable.contains("1 of 1"), "{loggable}");
    });
}
