//! `Samples`: compares the old and the new version's answers, and stops the release if a new one is worse.
//!
//! Answers live only in memory. What is recorded, and what a failure says, names pointers and never a value.

use answers::{Comparison, Outcome};
use futures::future::try_join_all;
use journal::Stored;
use model::{
    AliasChange, ChangedAnswer, Failure, FailureCode, Findings, Sample, Samples, Target, Traffic,
    VersionPair,
};
use operations::{Function, SampleCalls};

use crate::context::{Context, Halt};
use crate::invocation::{Listening, TIME_TO_RECORD};
use crate::schedule::{self, BATCH};

/// How many samples a worker has under way. Each holds three answers of up to 6 MB.
const SIDE_BY_SIDE: u32 = BATCH;

/// One sample of one function.
struct Task<'a> {
    change: &'a AliasChange,
    versions: VersionPair<'a>,
    settings: &'a Samples,
    sample: &'a Sample,
}

/// Fails if samples would go unsent because their function is released under another key.
pub(crate) fn check(traffic: &Traffic, target: &Target) -> Result<(), Failure> {
    for key in traffic.samples.keys() {
        if !target.changes.iter().any(|change| change.key == *key) {
            let message = format!("{key} has Samples, but only repeats another entry's alias");
            let failure = Failure::new(FailureCode::Invalid, message);
            return Err(failure.advise("Keep one entry for that alias, and give it the Samples"));
        }
    }
    Ok(())
}

pub(crate) async fn run(context: &Context<'_>, target: &mut Stored<Target>) -> Result<(), Halt> {
    if target.sampling.is_sending {
        let cause = "the process that sent a sample ended before it could record the result";
        let unknown = Failure::from(operations::outcome_unknown("Samples", cause));
        return Err(unknown.with_code(FailureCode::Sample).into());
    }
    let changes = target.changes.clone();
    target.sampling.findings.unsent = unsent(context.traffic(), &changes);
    let targets_at_once = (schedule::targets(context.release).len() as u32).min(BATCH);
    let width = SIDE_BY_SIDE / targets_at_once;
    let turns = turns(context.traffic(), &changes);
    let batches = turns.iter().flat_map(|turn| turn.chunks(width as usize));
    for batch in batches.skip(target.sampling.compared as usize) {
        context.check_time()?;
        send_once(context, target, batch).await?;
    }
    Ok(())
}

/// Every function's first sample, then every second one, and so on. One function never has two under way, so that
/// nothing of ours comes between the old version's two calls.
fn turns<'a>(traffic: &'a Traffic, changes: &'a [AliasChange]) -> Vec<Vec<Task<'a>>> {
    let mut turns = Vec::<Vec<Task>>::new();
    for change in changes {
        let Some(settings) = traffic.samples.get(&change.key) else {
            continue;
        };
        let Some(versions) = change.versions_to_compare() else {
            continue;
        };
        turns.resize_with(turns.len().max(settings.events.len()), Vec::new);
        for (turn, sample) in turns.iter_mut().zip(&settings.events) {
            turn.push(Task {
                change,
                versions,
                settings,
                sample,
            });
        }
    }
    turns
}

fn unsent(traffic: &Traffic, changes: &[AliasChange]) -> u32 {
    let created = changes.iter().filter(|change| change.before().is_none());
    let samples = created.filter_map(|change| traffic.samples.get(&change.key));
    samples.map(|samples| samples.events.len() as u32).sum()
}

async fn send_once(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    batch: &[Task<'_>],
) -> Result<(), Halt> {
    let journal = context
        .journal()
        .persisting_until(context.call.ends_at - TIME_TO_RECORD / 3);
    target.sampling.is_sending = true;
    journal.save(target).await?;

    let _listening = Listening::begin(&context.call.listening);
    // After a failure the batch stays marked, so a worker that loses this news cannot take it for a success.
    let all = try_join_all(batch.iter().map(|task| task.send(context))).await?;
    for findings in &all {
        target.sampling.findings.add(findings);
    }
    target.sampling.compared += 1;
    target.sampling.is_sending = false;
    Ok(journal.save(target).await?)
}

impl Task<'_> {
    async fn send(&self, context: &Context<'_>) -> Result<Findings, Failure> {
        let not_compared = |error: operations::Error| {
            Failure::from(error)
                .about(format_args!("sample {}", self.sample.name))
                .with_code(FailureCode::Sample)
        };
        let function = context.aws.function_of(&self.change.alias).await;
        let function = function.map_err(not_compared)?;
        let comparison = self
            .compare(context, &function)
            .await
            .map_err(not_compared)?;
        let findings = self.findings(&comparison);
        if comparison.stops_a_release(self.settings.same_answers) {
            return Err(self.failure(&function, &comparison, &findings));
        }
        Ok(findings)
    }

    async fn compare(
        &self,
        context: &Context<'_>,
        function: &Function,
    ) -> operations::Result<Comparison> {
        let event = &self.sample.event;
        let calls = SampleCalls {
            versions: self.versions,
            event,
            no_echo: true,
            time_limit: context
                .aws
                .clock()
                .until(context.call.ends_at - TIME_TO_RECORD),
        };
        let answers = function.sample(calls).await?;
        Ok(answers::compare(event, &answers, &self.settings.ignore))
    }

    fn findings(&self, comparison: &Comparison) -> Findings {
        let mut findings = Findings {
            compared: 1,
            changed: (comparison.outcome() == Outcome::Changed).into(),
            old_fails: comparison.old_fails.into(),
            ..Findings::default()
        };
        for difference in &comparison.differences {
            let pointer = &difference.public_pointer;
            findings.note(ChangedAnswer::new(
                &self.change.key,
                pointer,
                &self.sample.name,
            ));
        }
        findings
    }

    fn failure(
        &self,
        function: &Function,
        comparison: &Comparison,
        findings: &Findings,
    ) -> Failure {
        const PLACES_NAMED: usize = 5;
        let VersionPair { old, new } = self.versions;
        let name = &self.sample.name;
        let message = match comparison.failure {
            Some(trouble) => {
                format!(
                    "version {new} answered sample {name} with {trouble}, and version {old} did better"
                )
            }
            None => {
                let named = findings.changes.iter().take(PLACES_NAMED);
                let mut places: Vec<_> = named.map(ChangedAnswer::place).collect();
                if findings.changes.len() > PLACES_NAMED {
                    places.push("and more");
                }
                format!(
                    "SameAnswers is on, and versions {old} and {new} answered sample {name} differently: {}",
                    places.join(", ")
                )
            }
        };
        let named = function.as_argument();
        Failure::new(FailureCode::Sample, message)
            .about(function)
            .advise(format_args!(
                "To see the answers: lambda-release try {named}:{old} FILE --against {new}"
            ))
    }
}
