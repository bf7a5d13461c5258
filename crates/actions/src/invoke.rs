//! `invoke-action`: runs a function once for a job, or once in each target of a fleet.

use std::time::Duration;

use aws_types::SdkConfig;
use model::{Invocation, InvocationType, Invoked, Plan};
use operations::{Aws, Backend};
use pipeline_job::{Action, Done, Failure, Job, Progress, Wanted};
use platform::cut;
use serde_json::value::{RawValue, to_raw_value};

use crate::continuation;
use crate::parameters::{Parameters, bad_input, bad_parameters, refuse_resource_keys};
use crate::watch::{Watcher, request_id};

/// Leaves CodePipeline's 120 KB of variables room for the `Outputs`.
const RESULT_LIMIT: usize = 16 * 1024;
const MASK: &str = "****";

pub struct InvokeAction {
    aws: Aws,
    watcher: Watcher,
}

impl Action for InvokeAction {
    async fn run(&self, job: &Job) -> Result<Progress, Failure> {
        if let Some(token) = continuation::token(job)? {
            return self.watcher.watch(job, token).await;
        }
        match self.begin(job).await {
            Err(failure) => self.watcher.unless_started(job, failure).await,
            progress => progress,
        }
    }
}

impl InvokeAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Ok(Self {
            watcher: Watcher::new(&config)?,
            aws: Aws::new(config, Backend::from_env()?),
        })
    }

    async fn begin(&self, job: &Job) -> Result<Progress, Failure> {
        let invocation = read(job).await?;
        if invocation.fleet.is_some() {
            return self
                .watcher
                .start(job, Plan::Invoke(Box::new(invocation)), true, None)
                .await;
        }
        let (journal, id) = (self.watcher.releases.journal(), request_id(job));
        let invoked = loop {
            let time = continuation::time_to_wait(job);
            match rollout::invoke_once(&self.aws, journal, &id, &invocation, time).await {
                Ok(invoked) => break invoked.map_err(|failure| Failure::job(failure.in_full()))?,
                // Another delivery may be invoking it, so a failure now could be untrue.
                Err(error) if error.may_pass() && time > Duration::from_secs(60) => {
                    tokio::time::sleep(Duration::from_secs(2)).await
                }
                Err(error) => {
                    let name = &invocation.function.name;
                    return Err(Failure::job(format!(
                        "{name}: {error}. Check the function's logs for whether it ran"
                    )));
                }
            }
        };
        Ok(Progress::Done(done(&invocation, invoked)))
    }
}

async fn read(job: &Job) -> Result<Invocation, Failure> {
    let parameters = Parameters::of(job)?;
    parameters.require_map()?;
    refuse_resource_keys(&parameters.settings, &["InvokeOn", "LifecycleKey"])?;
    let mut invocation = manifest::read_invocation(&parameters.settings).map_err(bad_parameters)?;
    if invocation.payload.is_some() {
        if parameters.name_an_input() {
            return Err(bad_parameters(
                "give the payload once: as Payload, or by File or Input",
            ));
        }
    } else if job.input_count() > 1 {
        return Err(Failure::configuration(
            "give one input artifact at most: it is the payload",
        ));
    } else if let Some(input) = parameters.first_input(job, Wanted::Only).await? {
        let payload = as_json(&input.text);
        if invocation.fleet.is_some() && !payload.get().starts_with('{') {
            return Err(bad_input(
                &input,
                "must be a JSON map, so that each target's details can be added to it",
            ));
        }
        invocation.payload = Some(payload.get().to_owned());
    }
    Ok(invocation)
}

fn done(invocation: &Invocation, mut invoked: Invoked) -> Done {
    if invocation.no_echo {
        invoked.body = MASK.to_owned();
        invoked
            .outputs
            .values_mut()
            .for_each(|value| *value = MASK.to_owned());
    }
    let (name, result, output) = (
        &invocation.function.name,
        invoked.text(),
        as_json(&invoked.body),
    );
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
    let variables = built_in
        .map(|(name, value)| (name.to_owned(), value))
        .into_iter()
        .chain(invoked.outputs)
        .collect();
    Done {
        summary,
        execution_id: None,
        variables,
        output,
    }
}

/// JSON as it is, and any other text as a JSON string.
fn as_json(text: &str) -> Box<RawValue> {
    serde_json::from_str(text).unwrap_or_else(|_| to_raw_value(text).expect("text serialises"))
}
