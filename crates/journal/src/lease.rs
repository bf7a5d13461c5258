//! One process at a time. The holder renews a short lease while it works, so its death is noticed in seconds.

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::item::Item;
use crate::table::Guard;
use crate::{Error, Journal, Key, Result};

const TERM: Duration = Duration::from_secs(20);
const RENEW_AFTER: Duration = Duration::from_secs(5);
/// The holder stops this long before its lease ends, as clocks differ.
const MARGIN: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Lease {
    /// When it ends; in the past, the last time that anyone was at work.
    pub until: Timestamp,
    /// Given back, and so free whatever a reader's clock says.
    pub returned: bool,
}

impl Journal {
    /// Waits for the lease, then runs `work` under it. If the lease is lost, `work` is dropped.
    ///
    /// While `only_listening` holds, a lease that cannot be renewed does not count as lost until someone takes it:
    /// dropping an invocation would lose its outcome, and waiting for one changes nothing.
    pub async fn with_lease<T>(
        &self,
        key: &Key<Lease>,
        only_listening: impl Fn() -> bool,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        let (token, until) = self.acquire(key).await?;
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            lost = self.keep(key, &token, until, only_listening) => return Err(lost),
        };
        // If this fails, the lease just runs out.
        let returned = Lease {
            until: self.clock.now(),
            returned: true,
        };
        let _ = self.write_lease(key, &token, returned).await;
        Ok(outcome)
    }

    /// Gives the holder's token, and when the lease ends.
    async fn acquire(&self, key: &Key<Lease>) -> Result<(String, Timestamp)> {
        loop {
            let found = self.get(key).await?;
            let now = self.clock.now();
            let is_free = found
                .as_ref()
                .is_none_or(|lease| lease.returned || lease.until <= now);
            if is_free {
                let until = now + TERM;
                let item = key.item(&Lease {
                    until,
                    returned: false,
                });
                let guard = Guard::finding(found.as_ref().map(|lease| &lease.item));
                match self.write(&item, guard).await {
                    Ok(()) => return Ok((item.rev, until)),
                    Err(Error::Changed(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            sleep(POLL).await;
        }
    }

    /// Returns only when the lease is lost.
    async fn keep(
        &self,
        key: &Key<Lease>,
        token: &str,
        until: Timestamp,
        only_listening: impl Fn() -> bool,
    ) -> Error {
        let until = Cell::new(until);
        let renewals = async {
            loop {
                sleep(self.clock.until(until.get() - TERM + RENEW_AFTER).max(POLL)).await;
                let renewed = self.clock.now() + TERM;
                match self
                    .write_lease(
                        key,
                        token,
                        Lease {
                            until: renewed,
                            returned: false,
                        },
                    )
                    .await
                {
                    Ok(()) => until.set(renewed),
                    Err(Error::Unavailable(_)) => {}
                    Err(error) => return error,
                }
            }
        };
        let expiry = async {
            while self.clock.now() < until.get() - MARGIN || only_listening() {
                sleep(self.clock.until(until.get() - MARGIN).max(POLL)).await;
            }
        };
        tokio::select! {
            biased;
            lost = renewals => lost,
            () = expiry => Error::Changed(key.name()),
        }
    }

    /// The holder keeps one revision throughout, so a renewal that was cut short cannot lock it out.
    async fn write_lease(&self, key: &Key<Lease>, token: &str, lease: Lease) -> Result<()> {
        let item = Item {
            rev: token.to_owned(),
            ..key.item(&lease)
        };
        self.write(&item, Guard::Revision(token)).await
    }
}
