//! Step Functions' list of executions. `Backend` runs them.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Notify;

use super::wire::{Answer, Call, Refusal, refuse};

#[derive(Default)]
pub struct Executions {
    pub all: Vec<Execution>,
    /// Signalled when one is added.
    pub(crate) started: Arc<Notify>,
}

#[derive(Debug)]
pub struct Execution {
    pub name: String,
    pub input: String,
    pub status: Status,
    pub history_events: usize,
    /// What Step Functions bills.
    pub transitions: usize,
    pub largest_payload: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Succeeded,
    Failed,
    Aborted,
}

impl Executions {
    pub(super) fn start(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let (machine, name, input) = (
            call.required("stateMachineArn")?,
            call.required("name")?,
            call.required("input")?,
        );
        if !(1..=80).contains(&name.len())
            || !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return refuse(400, "InvalidName", format!("Invalid Name: '{name}'"));
        }
        match self.all.iter().find(|execution| execution.name == name) {
            Some(same) if same.status == Status::Running && same.input == input => {}
            Some(_) => {
                return refuse(
                    400,
                    "ExecutionAlreadyExists",
                    format!("Execution Already Exists: '{name}'"),
                );
            }
            None => self.add(name, input),
        }
        let arn = format!(
            "{}:{name}",
            machine.replace(":stateMachine:", ":execution:")
        );
        Ok(Answer::Document(
            json!({"executionArn": arn, "startDate": 1_800_000_000}),
        ))
    }

    pub fn add(&mut self, name: &str, input: &str) {
        self.all.push(Execution {
            name: name.to_owned(),
            input: input.to_owned(),
            status: Status::Running,
            history_events: 1,
            transitions: 0,
            largest_payload: input.len(),
        });
        self.started.notify_one();
    }
}
