//! The messages of the exceptions that a judge saw. The journal has only their types and places, so they are fetched
//! from the logs with the caller's own credentials.

use std::time::Duration;

use futures::future::join_all;
use judge::logs::Unseen;
use model::{AliasId, Subject, Trial};

use super::handle::Operator;
use super::record::ReleaseRecord;

/// Each costs searches of a log group, whose quota a running canary needs.
const MOST_FETCHED: usize = 5;
/// The judge names the commonest exception of its last reading, which covers about this long.
const LAST_READING: Duration = Duration::from_mins(3);

pub struct LoggedException {
    pub alias: AliasId,
    /// Such as `TypeError at cart.js:41`.
    pub exception: String,
    /// `None` if the logs no longer hold it.
    pub message: Result<Option<String>, Unseen>,
}

impl Operator {
    /// For the first few functions whose new version logged one.
    pub async fn logged_exceptions(&self, record: &ReleaseRecord) -> Vec<LoggedException> {
        let mut fetches = Vec::new();
        for trial in &record.trials {
            for (subject, function) in trial.subjects.iter().zip(&trial.evidence.functions) {
                if let Some(exception) = &function.exception {
                    fetches.push(async move {
                        LoggedException {
                            alias: subject.alias.clone(),
                            exception: exception.clone(),
                            message: self.message(trial, subject, exception).await,
                        }
                    });
                }
            }
        }
        join_all(fetches.into_iter().take(MOST_FETCHED)).await
    }

    async fn message(
        &self,
        trial: &Trial,
        subject: &Subject,
        exception: &str,
    ) -> Result<Option<String>, Unseen> {
        let Some([_, new]) = &subject.logs.sources else {
            return Ok(None);
        };
        let Some(read_at) = subject.logs.read_at else {
            return Ok(None);
        };
        // A search is bounded, so one from the beginning may not get far enough in a busy function's logs.
        for start in [read_at - LAST_READING, trial.began] {
            let time = start..read_at;
            let search = self
                .aws
                .logged_message(&subject.alias.place, new, &time, exception);
            if let Some(message) = search.await? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }
}
