//! A start that goes wrong says "not started" only of a release that can never land.

use model::Ending::{Released, RolledBack};
use rollout::{Error, StartRequest};
use simulator::aws::Fault;
use simulator::simulate;

use crate::support::*;

#[test]
fn a_start_whose_reply_is_lost_and_whose_retries_are_throttled_gives_the_real_release() {
    simulate(async |backend| {
        shop(&backend);
        backend.cloud.intercept(|call, world| {
            (call.service() == "states").then_some(if world.executions.all.is_empty() {
                Fault::ReplyLost
            } else {
                Fault::Throttled
            })
        });
        let id = backend.start(backend.order(&canary())).await;

        assert!(
            backend.world().count("states:StartExecution") > 1,
            "the fault never fired"
        );
        assert_ends(&backend.finish(&id).await, Released, &[]);
    });
}

#[test]
fn a_release_that_was_reported_as_not_started_stays_so_even_if_its_execution_starts_late() {
    simulate(async |backend| {
        shop(&backend);
        let late = inject(
            &backend,
            Fault::LandsAfter(seconds(200)),
            usize::MAX,
            |call| call.service() == "states",
        );
        let (releases, request) = (backend.releases().await, || StartRequest {
            id: "late".to_owned(),
            ..backend.order(ALL)
        });
        let refusal = releases.start(request()).await.unwrap_err();
        tokio::time::sleep(seconds(300)).await;
        backend.fall_quiet().await;

        assert!(
            matches!(refusal, Error::NotStarted { .. }) && refusal.to_string().contains("late"),
            "{refusal}"
        );
        assert_ends(
            &releases.start(request()).await.unwrap(),
            RolledBack,
            &["states:StartExecution"],
        );
        assert!(written(&backend).is_empty());
        assert_eq!(backend.world().executions.all.len(), 1);
        assert_fired(&late);
    });
}

#[test]
fn a_start_that_cannot_find_out_says_so_and_does_not_stop_the_release() {
    simulate(async |backend| {
        shop(&backend);
        let request = || StartRequest {
            id: "again".to_owned(),
            ..backend.order(&canary())
        };
        backend.start(request()).await;
        reach_ten_percent(&backend).await;
        let down = inject(&backend, Fault::Throttled, usize::MAX, |call| {
            call.service() == "dynamodb" && call.at < seconds(60)
        });

        assert!(matches!(
            backend.releases().await.start(request()).await,
            Err(Error::MayHaveStarted { .. })
        ));
        assert_ends(&backend.finish("again").await, Released, &[]);
        assert_fired(&down);
    });
}

#[test]
fn an_invocation_that_is_cancelled_before_it_begins_never_runs() {
    simulate(async |backend| {
        shop(&backend);
        let (aws, releases) = (backend.operator().await, backend.releases().await);
        let model::Plan::Invoke(smoke) = crate::fleet_invocations::plan("FunctionName: smoke")
        else {
            unreachable!()
        };
        let invoke = async |request| {
            let call = rollout::SingleCall {
                aws: &aws,
                journal: releases.journal(),
                request,
                resource: None,
                invocation: &smoke,
            };
            call.once(seconds(60)).await
        };
        assert!(invoke("early").await.unwrap().is_ok());
        for (request, has_run) in [("early", true), ("late", false), ("late", false)] {
            let journal = releases.journal();
            rollout::cancel_invocation(journal, request).await.unwrap();
            let recorded = journal.get_large(&journal::keys::invocation(request)).await;
            assert_eq!(recorded.unwrap().unwrap().may_have_run(), has_run);
        }
        assert!(invoke("late").await.unwrap().is_err());
        assert_eq!(backend.world().invocations.len(), 1);
    });
}
