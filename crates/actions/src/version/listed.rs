//! One function on its way into the list. It is recorded with each job, so the next one goes on with the same code.

use std::time::Duration;

use model::FunctionRef;
use operations::{Aws, Function, Publish};
use pipeline_job::JobFailure;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::selection::Chosen;
use crate::once::Problem;
use crate::version_list::Entry;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Listed {
    /// How messages name it.
    pub label: String,
    pub keys: Vec<String>,
    function: FunctionRef,
    arn: String,
    description: Option<String>,
    /// The code to publish. `None` while the first job waits for an update that may still bring it.
    code_sha256: Option<String>,
    state: State,
}

#[derive(Serialize, Deserialize)]
enum State {
    Found,
    /// A job has ended while the function was being updated.
    Updating,
    Pending(String),
    Ready(String),
}

impl Listed {
    pub async fn find(aws: &Aws, chosen: Chosen) -> operations::Result<Self> {
        let function = aws.function(&chosen.function, &aws.backend().home).await?;
        let deployed = function.describe(None).await?;
        let mut code_sha256 = chosen.settings.code_sha256;
        if !deployed.is_changing() {
            function.check_deployed(&deployed, code_sha256.as_deref())?;
            code_sha256 = Some(deployed.code_sha256().to_owned());
        }
        Ok(Self {
            label: function.to_string(),
            keys: chosen.keys,
            function: chosen.function,
            arn: function.arn().to_owned(),
            description: chosen.settings.version_description,
            code_sha256,
            state: State::Found,
        })
    }

    /// Takes it as far as `patience` allows.
    pub async fn advance(&mut self, aws: &Aws, patience: Duration) -> Result<(), Problem> {
        let function = aws.function(&self.function, &aws.backend().home).await?;
        if let Ok(ended) = timeout(patience, self.make_ready(&function)).await {
            return ended;
        }
        if matches!(self.state, State::Found) {
            let deployed = function.describe(None).await?;
            self.code_sha256
                .get_or_insert(deployed.code_sha256().to_owned());
            self.state = State::Updating;
        }
        Ok(())
    }

    async fn make_ready(&mut self, function: &Function) -> Result<(), Problem> {
        let version = match &self.state {
            State::Ready(_) => return Ok(()),
            State::Pending(number) => function.describe(Some(number)).await?,
            State::Found | State::Updating => {
                if matches!(self.state, State::Updating) {
                    self.check_same_code(function).await?;
                }
                let request = Publish {
                    code_sha256: self.code_sha256.as_deref(),
                    description: self.description.as_deref(),
                    prove_new: false,
                };
                function.publish(request).await?.version
            }
        };
        let number = version.id().to_owned();
        self.code_sha256 = Some(version.code_sha256().to_owned());
        self.state = State::Pending(number.clone());
        function.wait_until_active(version).await?;
        self.state = State::Ready(number);
        Ok(())
    }

    async fn check_same_code(&self, function: &Function) -> Result<(), Problem> {
        let deployed = function.describe(None).await?;
        let expected = self.code_sha256.as_deref();
        if deployed.is_changing() || function.check_code(&deployed, expected).is_ok() {
            return Ok(());
        }
        let message = format!(
            "{function}: other code was deployed while the action waited for it, so it is not listed. \
             Run the pipeline again"
        );
        Err(JobFailure::job(message).into())
    }

    /// `None` until its version is ready.
    pub fn entry(&self) -> Option<Entry> {
        let State::Ready(version) = &self.state else {
            return None;
        };
        Some(Entry {
            key: self.keys[0].clone(),
            function_name: self.function.name.clone(),
            function_arn: format!("{}:{version}", self.arn),
            version: version.clone(),
            code_sha256: self.code_sha256.clone(),
            alias: None,
        })
    }
}
