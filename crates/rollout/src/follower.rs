//! Following a release to its end. Every front door that waits does it through here.

use std::time::Duration;

use jiff::Timestamp;
use model::{Release, Waiting};
use tokio::time::{sleep, timeout};

use crate::{Error, Releases};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How often a follower asks whether the release is lost.
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// After an outage of the journal, a worker is silent until its next retry. That does not make it lost.
const AFTER_OUTAGE: Duration = Duration::from_secs(60);

/// Reads a release again and again, and recovers it if it is lost. The release never depends on being followed.
pub struct Follower<'a> {
    releases: &'a Releases,
    id: &'a str,
    pause: Duration,
    next_look: Timestamp,
    lost: bool,
}

impl<'a> Follower<'a> {
    pub fn new(releases: &'a Releases, id: &'a str) -> Self {
        Self {
            releases,
            id,
            pause: Duration::ZERO,
            next_look: releases.clock.now(),
            lost: false,
        }
    }

    /// The release after a short pause. After an error that [may pass](Error::may_pass), call again.
    pub async fn next(&mut self) -> Result<Release, Error> {
        sleep(self.pause).await;
        self.pause = self.pause.mul_f32(1.2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let read = self.releases.status(self.id).await;
        let now = self.releases.clock.now();
        if read.is_err() {
            self.next_look = now + AFTER_OUTAGE;
        }
        let mut release = read?;
        if !release.is_over() && now >= self.next_look {
            self.next_look = now + LOOK_EVERY;
            self.lost = self.stays_lost(&release).await;
        }
        if self.lost {
            let reason = "it is lost, and this caller could not recover it";
            release.held_up_by = Some(Waiting::NotReady(reason.to_owned()));
        }
        Ok(release)
    }

    /// Follows until the release is over, or for `limit`. Returns it as last read: see [`Release::is_over`].
    pub async fn wait(mut self, limit: Duration) -> Result<Release, Error> {
        let mut last = Err(Error::Unread(self.id.to_owned()));
        let follow = async {
            loop {
                last = self.next().await;
                match &last {
                    Ok(release) if release.is_over() => return,
                    Err(error) if !error.may_pass() => return,
                    Ok(_) | Err(_) => {}
                }
            }
        };
        let _ = timeout(limit, follow).await;
        last
    }

    /// Whoever may only read cannot recover a release, but can still follow it, and is told.
    async fn stays_lost(&self, release: &Release) -> bool {
        let Err(error) = self.releases.recover_if_lost(release).await else {
            return false;
        };
        tracing::warn!(
            "cannot make sure that release {} is not lost: {error}",
            self.id
        );
        self.releases.is_lost(release).await.unwrap_or_default()
    }
}
