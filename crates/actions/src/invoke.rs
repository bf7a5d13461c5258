//! `invoke-action`: runs a function once for a job, or once in each target of a fleet.

use std::cell::Cell;
use std::collections::HashMap;

use aws_types::SdkConfig;
use journal::keys;
use model::{Failure, Invocation, InvocationType, Invoked, Output};
use operations::result_text;
use pipeline_job::{Action, Done, Job, JobFailure, Progress, Wanted, variable_name};
use rollout::SingleCall;
use serde_json::value::{RawValue, to_raw_value};
use text::cut;

use crate::continuation;
use crate::once::{request_id, unknown_outcome};
use crate::parameters::{Parameters, bad_input, bad_parameters, refuse_resource_keys};
use crate::watch::{Order, Watcher};

/// Leaves CodePipeline's 120 KB of variables room for the `Outputs`.
const RESULT_LIMIT: usize = 16 * 1024;
const MASK: &str = "****";

pub struct InvokeAction(pub Watcher);

impl Action for InvokeAction {
    async fn run(&self, job: &Job) -> Result<Progress, JobFailure> {
        let parameters = Parameters::of(job)?;
        let invocation = read(&parameters)?;
        let complete = async || with_payload(invocation.clone(), &parameters, job).await;
        if invocation.fleet.is_some() {
            let order = async || complete().await.map(Order::fleet_invocation);
            return self.0.run(job, order).await;
        }

        // The invocation has a record of its own, so the job's says only whether it came to that.
        let fresh = Cell::new(None);
        let begin = async || {
            let key = keys::invocation(&request_id(job));
            if self.0.releases.journal().get_large(&key).await?.is_none() {
                job.check_in_time()?;
                let outcome = self.invoke_once(job, &complete().await?).await?;
                fresh.set(Some(outcome));
            }
            Ok(())
        };
        self.0.jobs().once(job, begin).await?;
        let outcome = match fresh.take() {
            Some(outcome) => outcome,
            None => self
                .invoke_once(job, &invocation)
                .await
                .map_err(|error| unknown_outcome(&error))?,
        };
        match outcome {
            Ok(invoked) => Ok(Progress::Done(done(&invocation, invoked))),
            Err(failure) => {
                let quotation = failure.output.as_ref().map(Output::quoted);
                Err(JobFailure::job(failure).quoting(quotation))
            }
        }
    }
}

impl InvokeAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Watcher::new(config).map(Self)
    }

    async fn invoke_once(
        &self,
        job: &Job,
        invocation: &Invocation,
    ) -> Result<Result<Invoked, Failure>, rollout::Error> {
        let call = SingleCall {
            aws: &self.0.aws,
            journal: self.0.releases.journal(),
            request: &request_id(job),
            resource: None,
            invocation,
        };
        Box::pin(call.once(continuation::time_to_wait(job))).await
    }
}

fn read(parameters: &Parameters) -> Result<Invocation, JobFailure> {
    parameters.require_map()?;
    refuse_resource_keys(&parameters.settings, &["InvokeOn", "LifecycleKey"])?;
    let invocation = manifest::read_invocation(&parameters.settings).map_err(bad_parameters)?;
    let mut variables = HashMap::new();
    for output in invocation.outputs.keys() {
        let variable = variable_name(output);
        if let Some(other) = variables.insert(variable.clone(), output) {
            return Err(bad_parameters(format!(
                "the Outputs {other} and {output} would both be the variable {variable}: rename one"
            )));
        }
    }
    Ok(invocation)
}

/// Without `Payload`, the input artifact is the payload.
async fn with_payload(
    mut invocation: Invocation,
    parameters: &Parameters,
    job: &Job,
) -> Result<Invocation, JobFailure> {
    if invocation.payload.is_some() {
        if parameters.name_an_input() {
            return Err(bad_parameters(
                "give the payload once: as Payload, or by File or Input",
            ));
        }
        return Ok(invocation);
    }
    if job.input_count() > 1 {
        return Err(JobFailure::configuration(
            "give one input artifact at most: it is the payload",
        ));
    }
    if let Some(input) = parameters.first_input(job, Wanted::Only).await? {
        let payload = as_json(&input.text);
        if invocation.fleet.is_some() && !payload.get().starts_with('{') {
            let cause = "must be a JSON map, so that each target's details can be added to it";
            return Err(bad_input(&input, cause));
        }
        invocation.payload = Some(payload.get().to_owned());
    }
    Ok(invocation)
}

fn done(invocation: &Invocation, mut invoked: Invoked) -> Done {
    if invocation.no_echo {
        invoked.body = MASK.to_owned();
        for value in invoked.outputs.values_mut() {
            *value = MASK.to_owned();
        }
    }
    let name = &invocation.function.name;
    let result = result_text(&invoked.body);
    let version = invoked.executed_version.unwrap_or_default();
    // The summary is logged, so it leaves the result out.
    let summary = match invocation.invocation_type {
        InvocationType::RequestResponse => {
            format!("Invoked {name}: version {version} returned with no error.")
        }
        InvocationType::Event => format!("Queued an invocation of {name}."),
        InvocationType::DryRun => format!("{name} can be invoked. This was a dry run."),
    };
    let built_in = [
        ("Result", cut(&result, RESULT_LIMIT)),
        ("ResultTruncated", (result.len() > RESULT_LIMIT).to_string()),
        ("StatusCode", invoked.status_code.to_string()),
        ("ExecutedVersion", version),
    ];
    let mut variables = Vec::from(built_in.map(|(name, value)| (name.to_owned(), value)));
    variables.extend(invoked.outputs);
    Done {
        summary,
        execution_id: None,
        variables,
        output: as_json(&invoked.body),
    }
}

/// JSON as it is, and any other text as a JSON string.
fn as_json(text: &str) -> Box<RawValue> {
    serde_json::from_str(text).unwrap_or_else(|_| to_raw_value(text).expect("text serialises"))
}
