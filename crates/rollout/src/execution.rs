//! The Step Functions executions that keep a release's time.

use aws_types::SdkConfig;
use platform::AwsError;
use serde::{Deserialize, Serialize};

/// The state machine's whole state: the worker's input and its output. An execution that an older backend
/// started passes it to a newer worker, so fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    pub release: String,
    /// Tells the release's executions apart.
    #[serde(default)]
    pub run: u64,
    /// How many of them died.
    #[serde(default)]
    pub rescues: u32,
    /// Counts the worker's calls in this execution.
    #[serde(default)]
    pub tick: u32,
    /// Seconds until the next call.
    #[serde(default)]
    pub wait: u64,
    #[serde(default)]
    pub done: bool,
    /// How much of the trail this execution knows to have been announced. It only saves reading the journal.
    #[serde(default)]
    pub announced: u32,
}

impl State {
    pub fn first(release: &str, run: u64, rescues: u32) -> Self {
        Self {
            release: release.to_owned(),
            run,
            rescues,
            ..Self::default()
        }
    }

    /// The name makes starting an execution twice harmless, and tells a rescuer whose it was.
    fn execution_name(&self) -> String {
        match self.run {
            0 => self.release.clone(),
            run => format!("{}_{run}_{}", self.release, self.rescues),
        }
    }

    pub fn of_execution(name: &str) -> Self {
        let mut parts = name.split('_');
        let release = parts.next().unwrap_or_default();
        let run = parts
            .next()
            .and_then(|run| run.parse().ok())
            .unwrap_or_default();
        Self::first(
            release,
            run,
            parts
                .next()
                .and_then(|rescues| rescues.parse().ok())
                .unwrap_or_default(),
        )
    }
}

#[derive(Clone)]
pub(crate) struct Executions {
    client: aws_sdk_sfn::Client,
    state_machine: String,
}

impl Executions {
    pub fn new(config: &SdkConfig, state_machine: &str) -> Self {
        Self {
            client: aws_sdk_sfn::Client::new(config),
            state_machine: state_machine.to_owned(),
        }
    }

    pub async fn start(&self, state: &State) -> Result<(), AwsError> {
        let request = self
            .client
            .start_execution()
            .state_machine_arn(&self.state_machine)
            .name(state.execution_name())
            .input(serde_json::to_string(state).expect("a state serialises"));
        match Box::pin(request.send())
            .await
            .map_err(|error| AwsError::new("states:StartExecution", &error))
        {
            Err(error) if error.code != "ExecutionAlreadyExists" => Err(error),
            _ => Ok(()),
        }
    }
}
