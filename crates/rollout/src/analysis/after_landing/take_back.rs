//! Starts the rollback that the watch has decided on. It must never do more harm than the fault, so it takes back as
//! little as it can, and nothing if a person has had a hand in it since.

use journal::keys;
use model::{Actor, AliasChange, Plan, Release, RollbackOptions, Target};
use operations::Aws;

use crate::dependencies::with_dependents;
use crate::{Error, Releases, StartRequest, locks, release_id, schedule};

#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// That function in that target, with those that depend on it.
    Function,
    Release,
}

pub(super) struct Request<'a> {
    pub release: &'a Release,
    pub target: &'a Target,
    pub key: &'a str,
    pub reason: &'a str,
    pub extent: Extent,
}

pub(super) enum Outcome {
    /// With the rollback's id.
    Started(String),
    /// With the reason, as a clause.
    Barred(String),
    /// The same for a reason that will pass.
    Postponed(String),
}

pub(super) async fn start(
    aws: &Aws,
    releases: &Releases,
    request: Request<'_>,
) -> Result<Outcome, Error> {
    let watched = &request.release.id;
    let target = request.target.index.to_string();
    let mut id = match request.extent {
        Extent::Function => release_id(&["watch", watched, &target, request.key]),
        Extent::Release => release_id(&["watch", watched]),
    };
    // A look that is done twice starts one rollback, unless the first could not be set going.
    while let Some(earlier) = releases.journal().get(&keys::release(&id)).await? {
        if earlier.execution.is_some() || earlier.ending.is_none() {
            return Ok(Outcome::Started(id));
        }
        id = release_id(&[&id]);
    }
    let mut options = RollbackOptions {
        named: Some(request.key.to_owned()),
        ..RollbackOptions::default()
    };
    let obstacle = match request.extent {
        Extent::Function => choose_aliases(aws, releases, &request, &mut options).await?,
        Extent::Release => obstacle_in_release(aws, releases, request.release).await?,
    };
    if let Some(obstacle) = obstacle {
        return Ok(obstacle);
    }
    let plan = Plan::Restore {
        release: watched.clone(),
        unclaim: false,
        options,
    };
    let mut rollback = StartRequest::new(id, plan, format!("the watch of release {watched}"));
    rollback.asker = Actor {
        by: None,
        reason: Some(request.reason.to_owned()),
    };
    Ok(Outcome::Started(releases.start(rollback).await?.id))
}

/// Lists the function's alias and those of its dependents in `options`, unless something stands in the way.
async fn choose_aliases(
    aws: &Aws,
    releases: &Releases,
    request: &Request<'_>,
    options: &mut RollbackOptions,
) -> Result<Option<Outcome>, Error> {
    let Plan::Release(manifest) = releases.plan(&request.release.id).await? else {
        return Err(Error::Unknown(request.release.id.clone()));
    };
    let changes = &request.target.changes;
    for change in with_dependents(&manifest.selection, changes, request.key) {
        let is_own = change.key == request.key;
        // A rollback never deletes an alias, and has nothing to do for one that stayed.
        if change.before().is_none() || !change.moves_traffic() {
            continue;
        }
        if let Some(obstacle) = obstacle_in_record(aws, releases, change).await? {
            return Ok(Some(obstacle));
        }
        let function = aws.function_of(&change.alias).await.map_err(unread)?;
        let alias = function.alias(&change.alias.name).await.map_err(unread)?;
        let routing = alias.as_ref().map(|alias| &alias.routing);
        if routing == change.after() {
            options.aliases.push(change.alias.clone());
        } else if is_own || routing != change.before() {
            let moved = format!("{} has been moved since", label(aws, change));
            return Ok(Some(Outcome::Barred(moved)));
        }
    }
    // An empty list would mean every alias.
    if options.aliases.is_empty() {
        let reason = "it has no earlier version to go back to".to_owned();
        return Ok(Some(Outcome::Barred(reason)));
    }
    Ok(None)
}

/// The rollback itself is refused, before any write, if an alias has moved.
async fn obstacle_in_release(
    aws: &Aws,
    releases: &Releases,
    release: &Release,
) -> Result<Option<Outcome>, Error> {
    for batch in schedule::batches(release.targets()) {
        let targets = releases.targets(&release.id, batch).await?;
        let changes = targets.iter().flat_map(|target| &target.changes);
        for change in changes.filter(|change| change.moves_traffic()) {
            if let Some(obstacle) = obstacle_in_record(aws, releases, change).await? {
                return Ok(Some(obstacle));
            }
        }
    }
    Ok(None)
}

async fn obstacle_in_record(
    aws: &Aws,
    releases: &Releases,
    change: &AliasChange,
) -> Result<Option<Outcome>, Error> {
    let journal = releases.journal();
    let label = label(aws, change);
    let record = journal.get(&keys::alias(&change.alias)).await?;
    if record.is_some_and(|record| record.freeze_at(aws.clock().now()).is_some()) {
        return Ok(Some(Outcome::Barred(format!("{label} is frozen"))));
    }
    // That release may be the fix.
    let holder = locks::running_holder(journal, &change.alias).await?;
    let locked = holder.map(|holder| format!("release {} has locked {label}", holder.id));
    Ok(locked.map(Outcome::Postponed))
}

fn label(aws: &Aws, change: &AliasChange) -> String {
    let alias = &change.alias;
    let function = aws.backend().label(&alias.place, &alias.function);
    format!("alias {} of {function}", alias.name)
}

fn unread(error: operations::Error) -> Error {
    Error::Undelivered(error.to_string())
}
