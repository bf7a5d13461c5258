//! What the engine needs of whoever waits for a release.

use jiff::Timestamp;
use model::{Failure, Manifest, Owner, Release, Target};

use crate::Error;

/// The worker's side of the front door that waits for a release.
pub trait Responder {
    /// May refuse a release once a target's functions are known, before anything is written there.
    fn validate(
        &self,
        release: &Release,
        manifest: &Manifest,
        target: &Target,
    ) -> impl Future<Output = Result<Option<Failure>, Error>>;

    /// Delivers the outcome of a release that is over. After an `Err` or a crash it is called again.
    fn reply(
        &self,
        release: &Release,
        first: Option<&Target>,
    ) -> impl Future<Output = Result<(), Error>>;

    /// Drops the results that a resource's requests had before `before`, unless they are still its attributes.
    fn forget_results(
        &self,
        _resource: &Owner,
        _before: Timestamp,
    ) -> impl Future<Output = Result<(), Error>> {
        async { Ok(()) }
    }

    /// Is told after each patrol how many releases are stuck and not mended.
    fn report_stuck(&self, _count: usize) {}
}
