//! `--wait-for-lock`. It polls, so those who wait for one alias are served in no particular order.

use std::time::Duration;

use anyhow::{Result, bail};
use model::{Release, in_words};
use rollout::operator::Operator;
use tokio::time::{Instant, sleep};

use crate::output::note;

const POLL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Queue {
    patience: Duration,
    until: Instant,
    pause: Duration,
}

impl Queue {
    pub fn new(patience: Duration) -> Self {
        Self {
            patience,
            until: Instant::now() + patience,
            pause: POLL,
        }
    }

    /// Returns when `holder` has ended.
    pub async fn wait_for(&self, holder: &Release, operator: &Operator) -> Result<()> {
        let Release { id, origin, .. } = holder;
        note(&format!(
            "Waiting for release {id} ({origin}), which has locked an alias."
        ));
        loop {
            match has_ended(id, operator).await {
                Ok(true) => return Ok(()),
                Err(error) if !error.may_pass() => return Err(error.into()),
                Ok(false) | Err(_) => {}
            }
            if Instant::now() >= self.until {
                let waited = in_words(self.patience);
                let abort = operator.command(&format!("abort {id}"));
                bail!("release {id} still has an alias locked after {waited}. To end it: {abort}");
            }
            sleep(POLL).await;
        }
    }

    /// After another release was quicker: how long to pause before the next try, if there is time for one.
    pub fn next_pause(&mut self) -> Option<Duration> {
        let pause = self.pause;
        if Instant::now() + pause >= self.until {
            return None;
        }
        self.pause = LONGEST_PAUSE.min(pause * 2);
        Some(pause)
    }
}

async fn has_ended(id: &str, operator: &Operator) -> Result<bool, rollout::Error> {
    let release = operator.releases().status(id).await?;
    // One that has lost its execution would never end by itself.
    operator.releases().recover_if_lost(&release).await?;
    Ok(release.ending.is_some())
}
