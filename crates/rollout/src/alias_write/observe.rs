//! Reads an alias, and tells the release's own routings, as Lambda may have changed them, from someone else's.

use std::time::Duration;

use model::{AliasChange, AliasState, Failure, FailureCode, Routing, UndoResult};
use operations::Function;
use tokio::time::sleep;

/// A read may lag behind a write, so an alias is read this often before anyone is blamed for it.
const READS: usize = 3;
const PAUSE: Duration = Duration::from_secs(1);

/// Whether Lambda shows an alias with a second version.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Weights {
    Present,
    Absent,
}

pub(crate) struct Reading {
    /// As Lambda has it. `None`: there is no alias.
    pub alias: Option<AliasState>,
    pub author: Author,
}

pub(crate) enum Author {
    /// The alias is in this one of the known routings, or in Lambda's version of it.
    Ours(Option<Routing>),
    SomeoneElse,
}

impl Weights {
    pub(super) fn of(routing: Option<&Routing>) -> Self {
        if routing.is_some_and(|routing| routing.extra.is_some()) {
            Self::Present
        } else {
            Self::Absent
        }
    }
}

impl Reading {
    pub fn is_ours(&self) -> bool {
        matches!(self.author, Author::Ours(_))
    }
}

/// Reads the alias into its record. Fails if someone else has changed its routing.
pub(crate) async fn observe(
    function: &Function,
    change: &mut AliasChange,
) -> Result<Weights, Failure> {
    let known = change.tracked.possible();
    let Reading { alias, author } = read_and_recognise(function, change, &known).await?;
    let found = alias.as_ref().map(|alias| alias.routing.clone());
    if let Author::Ours(routing) = author {
        change.see(
            alias
                .zip(routing)
                .map(|(alias, routing)| AliasState { routing, ..alias }),
        );
        return Ok(Weights::of(found.as_ref()));
    }
    // Their write changed the revision, so none of ours can still land.
    change.tracked.confirm(false);
    let name = change.alias.name.clone();
    let now = found
        .as_ref()
        .map_or("deleted".to_owned(), Routing::to_string);
    let message = if found.as_ref() == change.before() {
        change.see(alias);
        format!(
            "alias {name} was changed by someone else, back to how it was before the release (now {now})"
        )
    } else {
        change.undo = Some(UndoResult::TakenOver(found));
        format!("alias {name} was changed by someone else (now {now}) and was left alone")
    };
    Err(Failure::new(FailureCode::Moved, message).about(function))
}

pub(crate) async fn read_and_recognise(
    function: &Function,
    change: &AliasChange,
    known: &[Option<Routing>],
) -> operations::Result<Reading> {
    let mut reads = 1;
    loop {
        let alias = function.alias(&change.alias.name).await?;
        let author = recognise(function, change, alias.as_ref(), known).await?;
        let reading = Reading { alias, author };
        if reading.is_ours() || reads == READS {
            return Ok(reading);
        }
        sleep(PAUSE).await;
        reads += 1;
    }
}

async fn recognise(
    function: &Function,
    change: &AliasChange,
    alias: Option<&AliasState>,
    known: &[Option<Routing>],
) -> operations::Result<Author> {
    let found = alias.map(|alias| &alias.routing);
    if let Some(same) = known.iter().find(|routing| routing.as_ref() == found) {
        return Ok(Author::Ours(same.clone()));
    }
    let Some(AliasState {
        routing: found,
        revision,
        ..
    }) = alias
    else {
        return Ok(Author::SomeoneElse);
    };
    if change.tracked.revision() == Some(revision) {
        return Ok(Author::Ours(change.now().cloned()));
    }
    let known: Vec<_> = known.iter().flatten().collect();
    if let Some(&rounded) = known.iter().find(|routing| found.is_rounding_of(routing)) {
        return Ok(Author::Ours(Some(rounded.clone())));
    }
    // With provisioned concurrency, Lambda itself holds traffic back from a version that is warming up. But a weight on
    // any version other than those that this release moves between is someone else's canary.
    if let Some(extra) = &found.extra {
        let mut involved = known
            .iter()
            .copied()
            .chain(change.before())
            .chain(change.after());
        if !involved.any(|routing| routing.uses(&extra.version)) {
            return Ok(Author::SomeoneElse);
        }
    }
    let Some(&intended) = known
        .iter()
        .find(|routing| routing.version == found.version)
    else {
        return Ok(Author::SomeoneElse);
    };
    let Some(concurrency) = function.concurrency(&change.alias.name).await? else {
        return Ok(Author::SomeoneElse);
    };
    // A person who takes a canary's weight away looks just like Lambda, so there it must still be warming up.
    let is_warming_up = !concurrency.ready && concurrency.failure.is_none();
    if intended.extra.is_none() || is_warming_up {
        return Ok(Author::Ours(Some(intended.clone())));
    }
    Ok(Author::SomeoneElse)
}

/// Looks at an alias whose provisioned concurrency is following a move, and returns whether that is over.
/// It is over only when Lambda's own weights are gone and the concurrency is ready.
pub(crate) async fn check_warm_up(
    function: &Function,
    change: &mut AliasChange,
) -> Result<bool, Failure> {
    if let Some(concurrency) = function.concurrency(&change.alias.name).await? {
        let weights = observe(function, change).await?;
        if let Some(reason) = concurrency.failure {
            return Err(warm_up_failure(function, change, &reason));
        }
        if weights == Weights::Present || !concurrency.ready {
            return Ok(false);
        }
    }
    change.tracked.confirm(false);
    Ok(true)
}

pub(crate) fn warm_up_failure(function: &Function, change: &AliasChange, reason: &str) -> Failure {
    let alias = &change.alias.name;
    let message = format!("the provisioned concurrency of alias {alias} failed: {reason}");
    Failure::new(FailureCode::ProvisionedConcurrency, message).about(function)
}
