//! What can be said of a judged release before it begins: whether it may look, and what it will see.

use std::collections::BTreeMap;

use judge::{Canary, Logs, Prediction};
use model::{AliasChange, Failure, Subject, Target, Traffic};
use operations::{Aws, Function};

use super::{facts, metrics, trial};

const SILENT_FAILURES: &str =
    "is seen only if it logs an exception: docs/logs.md has a wrapper that does.";

/// Refuses, before anything is written, a release whose metrics or logs the worker or a spoke role may not read.
pub(crate) async fn check_readable(aws: &Aws, target: &Target) -> Result<(), Failure> {
    let mut with_metrics = BTreeMap::new();
    let mut with_logs = BTreeMap::new();
    for change in &target.changes {
        let Some(settings) = &change.settings.analysis else {
            continue;
        };
        with_metrics.insert(&change.alias.place, &change.alias);
        if !settings.no_logs {
            with_logs.insert(&change.alias.place, &change.alias);
        }
    }
    let advice = "Analysis needs it. In another account, deploy the current spoke-role.yaml";
    let probed = metrics::probe(aws, with_metrics.into_values()).await;
    probed.map_err(|failure| failure.advise(advice))?;
    for alias in with_logs.into_values() {
        // A role that may read any logs may read a function's own group.
        let source = judge::logs::Source {
            function: alias.function.clone(),
            version: String::new(),
            group: judge::logs::Source::own_group(&alias.function),
            logs_starts: true,
            logs_errors: true,
        };
        aws.check_logs(&alias.place, &source).await?;
    }
    Ok(())
}

/// What the canaries of one target could catch, and what `targets` like it would cost. `None` if none is judged.
pub(crate) async fn predict(
    aws: &Aws,
    traffic: &Traffic,
    changes: impl Iterator<Item = &AliasChange>,
    share: f64,
    targets: u32,
) -> Result<Option<Prediction>, Failure> {
    let (mut trial, histories) = trial::begin(aws, changes, share, aws.clock().now()).await?;
    if histories.is_empty() {
        return Ok(None);
    }
    let mut blind_spots = vec![Vec::new(); histories.len()];
    let mut surveys = Vec::new();
    for ((subject, function), spots) in trial::each(&mut trial).zip(&mut blind_spots) {
        if traffic.auto {
            function.choose_first_weight();
        }
        if !subject.settings.no_logs {
            function.logs = Some(Logs::Unseen("this preview had no time to try them".into()));
        }
        surveys.push(async move { *spots = survey(aws, subject, function).await });
    }
    facts::as_time_allows(surveys).await;

    let step = |step: &model::Step| judge::Step {
        weight: step.weight,
        wait: step.wait,
    };
    let steps: Vec<_> = traffic.steps.iter().map(step).collect();
    let approvals = traffic.steps.iter().filter_map(|step| step.approval);
    let settings = trial.subjects.iter().map(|subject| &subject.settings);
    let watches: Vec<_> = settings.map(|settings| settings.watch_time()).collect();
    let canary = Canary {
        steps: &steps,
        longest_delay: approvals.chain(traffic.wait_for_calls).sum(),
        watches: &watches,
        targets,
    };
    let mut prediction = judge::predict(&trial.evidence, &histories, &canary);
    for (reach, spots) in prediction.functions.iter_mut().zip(blind_spots) {
        reach.blind_spots.extend(spots);
    }
    Ok(Some(prediction))
}

/// Finds out whether the function's logs can be seen. Returns the blind spots that its callers give it.
async fn survey(aws: &Aws, subject: &Subject, function: &mut judge::Function) -> Vec<String> {
    let Some(lambda) = facts::glance(aws, &subject.alias).await else {
        return Vec::new();
    };
    let new_version = function.new_version.map(|number| number.to_string());
    let mut described = lambda.describe(new_version.as_deref()).await;
    if described.is_err() {
        // It is still to be published, from `$LATEST`.
        described = lambda.describe(None).await;
    }
    if let Ok(version) = described {
        function.durable = version.is_durable();
        if !subject.settings.no_logs {
            let source = version.log_source();
            function.logs = Some(match aws.check_logs(&subject.alias.place, &source).await {
                Ok(None) => Logs::Read,
                Ok(Some(unseen)) => Logs::Unseen(unseen.to_string()),
                Err(_) => Logs::Unseen("they may not be read".to_owned()),
            });
        }
    }
    silent_failures(&lambda, &subject.alias.name).await
}

/// The failures that its callers see, and of which AWS keeps no count by version.
async fn silent_failures(function: &Function, alias: &str) -> Vec<String> {
    let mut spots = Vec::new();
    let policy = function.policy(Some(alias)).await;
    let policy = policy.ok().flatten().unwrap_or_default();
    let fronts = [
        "apigateway.amazonaws.com",
        "elasticloadbalancing.amazonaws.com",
    ];
    if fronts.iter().any(|front| policy.contains(front)) {
        spots.push(format!(
            "A 500 that it returns to its API {SILENT_FAILURES}"
        ));
    }
    let mappings = function.mappings(Some(alias)).await.unwrap_or_default();
    if mappings
        .iter()
        .any(|mapping| mapping.reports_batch_failures)
    {
        spots.push(format!("An item in batchItemFailures {SILENT_FAILURES}"));
    }
    spots
}
