//! `--wait-for-lock`: waiting for a turn among other waiters, and for the releases that have locked an alias.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, bail};
use model::{Release, in_words};
use rollout::operator::{Operator, Ticket, Turn};
use tokio::time::{Instant, sleep, timeout};

use crate::output::note;

const POLL: Duration = Duration::from_secs(2);
/// A cancelled job is killed within seconds. A place that is not given up lapses by itself.
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);

pub struct Queue<'a> {
    operator: &'a Operator,
    ticket: Ticket<'a>,
    patience: Duration,
    until: Instant,
}

impl<'a> Queue<'a> {
    pub fn new(operator: &'a Operator, ticket: Ticket<'a>, patience: Duration) -> Self {
        Self {
            operator,
            ticket,
            patience,
            until: Instant::now() + patience,
        }
    }

    /// Returns the id for the release that is to be started in this turn.
    pub async fn wait_for_turn(&self) -> Result<String> {
        let mut said = None;
        loop {
            match self.ticket.try_turn().await {
                Ok(Turn::Taken { release }) => return Ok(release),
                Ok(Turn::Behind { origin, count }) if said != Some(count) => {
                    note(&format!(
                        "Waiting for a turn, with {count} ahead. The first is {origin}."
                    ));
                    said = Some(count);
                }
                Err(error) if !error.may_pass() => return Err(error.into()),
                Ok(Turn::Behind { .. }) | Err(_) => {}
            }
            if !self.has_time() {
                bail!("its turn has not come after {}", in_words(self.patience));
            }
            sleep(POLL).await;
        }
    }

    /// Returns when `holder` has ended. The turn must then be taken again.
    pub async fn wait_for_release(&self, holder: &Release) -> Result<()> {
        let Release { id, origin, .. } = holder;
        self.ticket.step_aside().await?;
        note(&format!(
            "Waiting for release {id} ({origin}), which has locked an alias."
        ));
        loop {
            match self.has_ended(id).await {
                Ok(true) => return Ok(()),
                Err(error) if !error.may_pass() => return Err(error.into()),
                Ok(false) | Err(_) => {}
            }
            if !self.has_time() {
                let waited = in_words(self.patience);
                let abort = self.operator.command(&format!("abort {id}"));
                bail!("release {id} still has an alias locked after {waited}. To end it: {abort}");
            }
            sleep(POLL).await;
        }
    }

    pub fn has_time(&self) -> bool {
        Instant::now() < self.until
    }

    pub async fn keep_place(&self) -> Infallible {
        self.ticket.keep_place().await
    }

    pub async fn leave(&self) {
        _ = timeout(TIME_TO_LEAVE, self.ticket.leave()).await;
    }

    async fn has_ended(&self, id: &str) -> Result<bool, rollout::Error> {
        let releases = self.operator.releases();
        let release = releases.status(id).await?;
        // One that has lost its execution would never end by itself.
        releases.recover_if_lost(&release).await?;
        Ok(release.ending.is_some())
    }
}
