//! The Step Functions executions that keep a release's time.

use aws_types::SdkConfig;
use jiff::Timestamp;
use platform::AwsError;
use serde::{Deserialize, Serialize};

/// The state machine's whole state: the worker's input and its output. An execution outlasts an upgrade of the
/// worker, so fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    pub release: String,
    #[serde(default)]
    pub run: Run,
    /// How many of the release's executions died.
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
    #[serde(flatten)]
    pub outbox: Outbox,
}

/// What an execution knows of its release's events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outbox {
    /// How much of the trail has been announced. It only saves reading the journal.
    pub announced: u32,
    /// Tries in a row that did not announce it all.
    pub failed_announcements: u32,
    pub announce_again_at: Option<Timestamp>,
}

/// Tells a release's executions apart. All who start one for the same reason at about the same time get the same
/// number, and so the same execution.
///
/// Wake-ups are whole thousands, and recoveries lie halfway between two of those. That leaves room after each for
/// its successors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Run(u64);

impl Run {
    pub const FIRST: Self = Self(0);

    /// One for each second.
    pub fn wake_up(now: Timestamp) -> Self {
        Self(now.as_second().unsigned_abs() * 1000)
    }

    /// One for each half minute.
    pub fn recovery(now: Timestamp) -> Self {
        let second = now.as_second().unsigned_abs();
        Self((second - second % 30) * 1000 + 500)
    }

    pub fn successor(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn number(self) -> u64 {
        self.0
    }
}

impl State {
    pub fn first(release: &str, run: Run, rescues: u32) -> Self {
        Self {
            release: release.to_owned(),
            run,
            rescues,
            ..Self::default()
        }
    }

    /// The name makes starting an execution twice harmless, and tells a rescuer whose it was.
    fn execution_name(&self) -> String {
        if self.run == Run::FIRST {
            return self.release.clone();
        }
        format!("{}_{}_{}", self.release, self.run.0, self.rescues)
    }

    pub fn of_execution(name: &str) -> Self {
        let mut parts = name.split('_');
        let release = parts.next().unwrap_or_default();
        let run = parts.next().and_then(|run| run.parse().ok());
        let rescues = parts.next().and_then(|rescues| rescues.parse().ok());
        Self::first(
            release,
            Run(run.unwrap_or_default()),
            rescues.unwrap_or_default(),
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
        let started = Box::pin(request.send()).await;
        match started.map_err(|error| AwsError::new("states:StartExecution", &error)) {
            Err(error) if error.code != "ExecutionAlreadyExists" => Err(error),
            _ => Ok(()),
        }
    }
}
