//! Services that fail for a while, and come back.

use model::Ending::{Released, RolledBack, Stuck};
use simulator::aws::{Fault, Routing};
use simulator::simulate;

use crate::support::*;

#[test]
fn an_undo_outlasts_a_lambda_outage_of_minutes_but_not_of_hours() {
    for (outage, ending, version) in [
        (120, RolledBack, Routing::to(1)),
        (3600, Stuck, Routing::to(1).and(2, 0.1)),
    ] {
        simulate(async |backend| {
            shop(&backend);
            let id = backend.start(backend.order(&canary())).await;
            reach_ten_percent(&backend).await;
            let down = inject(&backend, Fault::ServerError, usize::MAX, move |call| {
                call.service() == "lambda" && call.at < seconds(outage)
            });
            fire(&mut backend.world());

            assert_ends(&backend.finish(&id).await, ending, &["alarm errors"]);
            assert_fired(&down);
            assert!(all_on(&mut backend.world(), &version));
            assert!(backend.answers(&id)[0].at < seconds(400));
        });
    }
}

#[test]
fn a_write_that_lands_while_no_undo_gets_through_is_not_missed() {
    simulate(async |backend| {
        shop(&backend);
        let mut writes = 0;
        backend.cloud.intercept(move |call, _| {
            writes += usize::from(call.writes_alias());
            match writes {
                _ if !call.writes_alias() || call.at > seconds(35) => None,
                1 => Some(Fault::LandsAfter(seconds(30))),
                _ => Some(Fault::ServerError),
            }
        });
        let release = backend.release("Alias: live\nFunctions: orders").await;
        tokio::time::sleep(seconds(60)).await;

        assert_ends(&release, RolledBack, &[]);
        assert_eq!(
            backend.world().alias_writes[0].after,
            Some(Routing::to(2)),
            "the late write should have landed"
        );
        assert_all_on(&backend, 1);
    });
}

#[test]
fn a_blip_in_cloudwatch_is_waited_out_but_traffic_does_not_stay_unwatched() {
    for (outage, ending, version) in [(25, Released, 2), (3600, RolledBack, 1)] {
        simulate(async |backend| {
            shop(&backend);
            let id = backend.start(backend.order(&canary())).await;
            reach_ten_percent(&backend).await;
            let down = inject(&backend, Fault::ServerError, usize::MAX, move |call| {
                call.action == "cloudwatch:DescribeAlarms" && call.at < seconds(outage)
            });

            assert_ends(&backend.finish(&id).await, ending, &[]);
            assert_fired(&down);
            assert_all_on(&backend, version);
        });
    }
}

#[test]
fn a_journal_outage_that_outlasts_the_execution_ends_in_an_undo() {
    simulate(async |backend| {
        shop(&backend);
        let id = backend.start(backend.order(&canary())).await;
        reach_ten_percent(&backend).await;
        let down = inject(&backend, Fault::ServerError, usize::MAX, |call| {
            call.service() == "dynamodb" && call.at < seconds(3600)
        });

        assert_ends(
            &backend.finish(&id).await,
            RolledBack,
            &["journal was unavailable"],
        );
        assert_fired(&down);
        assert_all_on(&backend, 1);
    });
}
