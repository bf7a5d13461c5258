//! Publishes a release's events. The trail is the outbox: only what the journal holds is announced, and the release's
//! entry among the open ones says how far that has come. Whatever is cut short here, the patrol finishes.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::Duration;

use journal::{Stored, keys};
use model::{AliasChange, Announcement, Ending, OpenRelease, Phase, Release};
use operations::{Aws, EVENTS_AT_ONCE};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::{Error, Releases};

/// The most of a pause that announcing may use.
const GRACE: Duration = Duration::from_secs(3);
/// As that, once the release is over.
const LAST_GRACE: Duration = Duration::from_secs(10);

/// Works beside one call of the worker.
#[derive(Default)]
pub(crate) struct Announcer {
    /// The release as last saved, until it is taken up.
    saved: RefCell<Option<Release>>,
    changed: Notify,
    announced: Cell<u32>,
    seen_running: Cell<bool>,
    closed: Cell<bool>,
}

impl Announcer {
    /// `release` must be as the journal has it.
    pub fn note(&self, release: &Release) {
        self.seen_running
            .update(|seen| seen || release.phase != Phase::Done);
        // The first event waits until the aliases are known.
        let early =
            matches!(release.phase, Phase::Expand | Phase::Prepare) && release.held_up_by.is_none();
        if !early && (self.announced.get() < release.news.max(1) || release.phase == Phase::Done) {
            self.saved.replace(Some(release.clone()));
            self.changed.notify_one();
        }
    }

    /// Announces while `work` runs, and then in the pause that it returns, which is shortened by as much. So a bus
    /// that hangs delays nothing. Also returns how much is now announced.
    pub async fn beside(
        &self,
        aws: &Aws,
        releases: &Releases,
        announced: u32,
        work: impl Future<Output = Result<Option<Duration>, Error>>,
    ) -> Result<(Option<Duration>, u32), Error> {
        self.announced.set(announced);
        let mut announcing = pin!(Box::pin(self.run(aws, releases)));
        let pause = tokio::select! {
            biased;
            pause = work => pause?,
            () = &mut announcing => unreachable!("it runs until it is closed"),
        };
        self.closed.set(true);
        self.changed.notify_one();
        let began = Instant::now();
        let _ = timeout(
            pause.map_or(LAST_GRACE, |pause| pause.min(GRACE)),
            announcing,
        )
        .await;
        Ok((
            pause.map(|pause| pause.saturating_sub(began.elapsed())),
            self.announced.get(),
        ))
    }

    async fn run(&self, aws: &Aws, releases: &Releases) {
        loop {
            match self.saved.take() {
                Some(release) => match self.catch_up(aws, releases, &release).await {
                    Ok(()) => self.announced.set(release.events),
                    Err(error) => {
                        tracing::warn!("the events of release {} must wait: {error}", release.id)
                    }
                },
                None if self.closed.get() => return,
                None => self.changed.notified().await,
            }
        }
    }

    async fn catch_up(
        &self,
        aws: &Aws,
        releases: &Releases,
        release: &Release,
    ) -> Result<(), Error> {
        let key = keys::open(&release.id);
        let mut entry = releases.journal().get(&key).await?;
        // A front door of format 1 lists nothing.
        if entry.is_none() && self.seen_running.get() {
            releases.add_to_lists(release, Some(0)).await?;
            entry = releases.journal().get(&key).await?;
        }
        match entry {
            Some(entry) => announce(aws, releases, release, entry).await,
            None => Ok(()),
        }
    }
}

/// Publishes what `entry` has not covered, and removes it if the release needs no more attention.
pub(crate) async fn announce(
    aws: &Aws,
    releases: &Releases,
    release: &Release,
    mut entry: Stored<OpenRelease>,
) -> Result<(), Error> {
    let settled = release.phase == Phase::Done && release.ending != Some(Ending::Stuck);
    if entry.announced < release.news.max(1) {
        let (events, changes) = tokio::try_join!(
            releases.trail(release, entry.announced),
            first_changes(releases, release)
        )?;
        let command = &|arguments: &str| aws.backend().command(arguments);
        let announcement = Announcement {
            release,
            backend: &aws.backend().name,
            command,
            changes: &changes,
        };
        let news = (entry.announced..)
            .zip(&events)
            .filter_map(|(at, it)| Some((at, it.at, announcement.detail(at, it)?)));
        for batch in news.collect::<Vec<_>>().chunks(EVENTS_AT_ONCE) {
            let published = aws
                .publish_events(batch.iter().map(|(_, at, detail)| (*at, detail)))
                .await;
            published.map_err(|error| Error::Undelivered(error.to_string()))?;
            entry.announced = batch[batch.len() - 1].0 + 1;
            if !settled || entry.announced < release.news {
                releases.journal().save(&mut entry).await?;
            }
        }
    }
    if settled {
        releases.journal().delete(&keys::open(&release.id)).await?;
    }
    Ok(())
}

async fn first_changes(releases: &Releases, release: &Release) -> Result<Vec<AliasChange>, Error> {
    let (most, targets) = (Announcement::ALIASES as u32, release.targets().end);
    let wanted = most
        .div_ceil((release.counts.aliases / targets.max(1)).max(1))
        .min(targets);
    let targets = releases.targets(&release.id, 0..wanted).await?;
    Ok(targets
        .into_iter()
        .flat_map(|target| target.changes)
        .take(most as usize)
        .collect())
}
