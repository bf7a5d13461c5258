//! PutJobSuccessResult and PutJobFailureResult.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::limits::{self, Refusal};

#[derive(Clone, Default)]
pub struct CodePipeline {
    jobs: Arc<Mutex<HashMap<String, JobState>>>,
}

#[derive(Default)]
struct JobState {
    result: Option<JobResult>,
    abandoned: bool,
    /// Results that were sent, accepted or not.
    attempts: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobResult {
    /// `None` for a success.
    pub failure_type: Option<String>,
    /// A success's summary, or a failure's message.
    pub message: String,
    pub execution_id: Option<String>,
    pub continuation_token: Option<String>,
    pub variables: BTreeMap<String, String>,
}

impl CodePipeline {
    /// Opens a job, and gives its id.
    pub fn open_job(&self) -> String {
        let id = uuid::Uuid::new_v4().to_string();
        self.jobs
            .lock()
            .unwrap()
            .insert(id.clone(), JobState::default());
        id
    }

    pub(crate) fn opened(&self, job: &str) -> bool {
        self.jobs.lock().unwrap().contains_key(job)
    }

    /// "Stop and abandon": the function is not told, and its result is refused.
    pub fn abandon(&self, job: &str) {
        self.jobs
            .lock()
            .unwrap()
            .get_mut(job)
            .expect("the job was opened")
            .abandoned = true;
    }

    pub fn result(&self, job: &str) -> Option<JobResult> {
        self.jobs.lock().unwrap()[job].result.clone()
    }

    /// How many results were sent for the job, the refused ones included.
    pub fn attempts(&self, job: &str) -> usize {
        self.jobs.lock().unwrap()[job].attempts
    }

    /// The HTTP status and body for one call in the JSON 1.1 protocol.
    pub fn answer(&self, operation: &str, body: &[u8]) -> (u16, Value) {
        match self.take_result(operation, body) {
            Ok(()) => (200, json!({})),
            Err((code, message)) => (400, json!({"__type": code, "message": message})),
        }
    }

    fn take_result(&self, operation: &str, body: &[u8]) -> Result<(), Refusal> {
        let request: Value = serde_json::from_slice(body)
            .map_err(|error| ("SerializationException", error.to_string()))?;
        let (check, details, message): (fn(&Value) -> _, _, _) = match operation {
            "PutJobSuccessResult" => (
                limits::check_success,
                &request["executionDetails"],
                "summary",
            ),
            "PutJobFailureResult" => (limits::check_failure, &request["failureDetails"], "message"),
            _ => return Err(("UnknownOperationException", operation.to_owned())),
        };
        let id = limits::check_job_id(&request)?;
        let mut jobs = self.jobs.lock().unwrap();
        let job = jobs
            .get_mut(id)
            .ok_or(("JobNotFoundException", format!("Job {id} was not found")))?;
        job.attempts += 1;
        check(&request)?;
        if job.result.is_some() || job.abandoned {
            return Err((
                "InvalidJobStateException",
                format!("Job {id} is not in progress"),
            ));
        }
        let text = |value: &Value| value.as_str().map(str::to_owned);
        job.result = Some(JobResult {
            failure_type: text(&details["type"]),
            message: text(&details[message]).unwrap_or_default(),
            execution_id: text(&details["externalExecutionId"]),
            continuation_token: text(&request["continuationToken"]),
            variables: serde_json::from_value(request["outputVariables"].clone())
                .unwrap_or_default(),
        });
        Ok(())
    }
}
