//! An execution releases its own code.
//!
//! Executions overlap, so by the time that one reaches a stage, a later one may have deployed other code or released it.

use futures::future::try_join_all;
use journal::keys;
use model::{
    AliasChange, AliasId, Failure, FailureCode, Kind, PinnedVersion, Place, Release, Source, Target,
};
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};

/// Where a pipeline's release comes from. A job does not say, but the places of its input artifacts do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct PipelineRun {
    /// The bucket and first folder of its artifacts. `None` for a job with no artifact.
    pub pipeline: Option<String>,
    /// The bucket and key of each input artifact, which belong to one execution.
    pub artifacts: Vec<String>,
    /// The versions that its list names.
    pub listed: Vec<PinnedVersion>,
}

impl PipelineRun {
    fn lists(&self, alias: &AliasId, version: &str, home: &Place) -> bool {
        self.listed.iter().any(|listed| {
            listed.version == version
                && listed.function.name == alias.function
                && listed.function.place(home) == alias.place
        })
    }
}

/// Checks a target whose versions are all chosen.
pub(crate) async fn check(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    let Some(run) = run_of(context).await? else {
        return Ok(());
    };
    let checks = target
        .changes
        .iter_mut()
        .map(async |change| match &change.settings.source {
            Source::Publish | Source::FromAlias(_) => check_same_code(context, &run, change).await,
            Source::Version(_) => check_not_superseded(context, &run, change).await,
        });
    try_join_all(checks).await.map(drop)
}

/// Notes the code that each artifact has now released, for the stages that follow. The first note stands.
pub(crate) async fn record(context: &Context<'_>, target: &Target) -> Result<(), Halt> {
    if context.release.failure().is_some() {
        return Ok(());
    }
    let Some(run) = run_of(context).await? else {
        return Ok(());
    };
    let mut writes = Vec::new();
    for change in &target.changes {
        let is_named = matches!(change.settings.source, Source::Version(_));
        // A manifest's `Version` is the same in every execution.
        if is_named && !is_listed(context, &run, change) {
            continue;
        }
        let Some(code) = &change.code_sha256 else {
            continue;
        };
        for artifact in &run.artifacts {
            let key = keys::artifact_code(artifact, &change.alias);
            writes.push(async move { context.journal().put_once(&key, code).await });
        }
    }
    try_join_all(writes).await?;
    Ok(())
}

/// Warns where a later wave has got other code than the first.
pub(crate) async fn compare_with_first_wave(
    context: &Context<'_>,
    target: &mut Target,
) -> Result<(), Halt> {
    let release = context.release;
    if target.wave == 0 || release.kind != Kind::Release || release.failure().is_some() {
        return Ok(());
    }
    let Some(first) = context.journal().get(&keys::target(&release.id, 0)).await? else {
        return Ok(());
    };
    for change in &mut target.changes {
        let tried = first.changes.iter().find(|tried| tried.key == change.key);
        if let Some(tried_code) = tried.and_then(|tried| tried.code_sha256.as_ref())
            && change
                .code_sha256
                .as_ref()
                .is_some_and(|code| code != tried_code)
        {
            let warning = format!(
                "{} has other code than the first wave's {}",
                context.label(change),
                first.place
            );
            change.warning.get_or_insert(warning);
        }
    }
    Ok(())
}

async fn run_of(context: &Context<'_>) -> journal::Result<Option<PipelineRun>> {
    let release = context.release;
    if release.kind != Kind::Release || !is_from_pipeline(release) {
        return Ok(None);
    }
    context
        .journal()
        .get_large(&keys::pipeline_run(&release.id))
        .await
}

fn is_from_pipeline(release: &Release) -> bool {
    release.automatic && release.owner.is_none()
}

fn is_listed(context: &Context<'_>, run: &PipelineRun, change: &AliasChange) -> bool {
    let Source::Version(version) = &change.settings.source else {
        return false;
    };
    run.lists(&change.alias, version, &context.aws.backend().home)
}

async fn check_same_code(
    context: &Context<'_>,
    run: &PipelineRun,
    change: &AliasChange,
) -> Result<(), Halt> {
    let Some(code) = &change.code_sha256 else {
        return Ok(());
    };
    // An alias that a hold keeps back gets no code at all.
    if change.held.is_some() {
        return Ok(());
    }
    for artifact in &run.artifacts {
        let key = keys::artifact_code(artifact, &change.alias);
        if let Some(earlier) = context.journal().get(&key).await?
            && *earlier != *code
        {
            let message = format!(
                "alias {} would get other code ({code}) than this execution released in an earlier stage ({}). \
                 Pass version-action's list from stage to stage, which a later execution cannot change",
                change.alias.name, *earlier
            );
            return Err(Halt::failed(
                FailureCode::Invalid,
                context.label(change),
                message,
            ));
        }
    }
    Ok(())
}

async fn check_not_superseded(
    context: &Context<'_>,
    run: &PipelineRun,
    change: &mut AliasChange,
) -> Result<(), Halt> {
    let number = |version: &str| version.parse::<u64>().ok();
    let live = change.before().and_then(|routing| number(&routing.version));
    let (Some(listed), Some(live)) = (change.version().and_then(number), live) else {
        return Ok(());
    };
    if listed >= live || !is_listed(context, run, change) {
        return Ok(());
    }
    let function = context.label(change);
    let alias = &change.alias.name;
    let fact = format!("version {listed} is older than version {live}, which alias {alias} is on");
    if has_been_live(context, change, listed).await? && pipeline_moved_last(context, change).await?
    {
        change
            .warning
            .get_or_insert(format!("{function}: {fact}. It has been live there before"));
        return Ok(());
    }
    let failure = Failure::new(
        FailureCode::Moved,
        format!("the list is superseded: {fact}"),
    );
    let advice =
        "To go back to it, use lambda-release rollback with --to, or Version in a manifest";
    Err(failure.about(function).advise(advice).into())
}

/// An alias was on each version that a release has set out to move it from.
async fn has_been_live(
    context: &Context<'_>,
    change: &AliasChange,
    version: u64,
) -> journal::Result<bool> {
    let alias = &change.alias;
    let history = keys::history(&alias.place, &alias.function);
    let entries = context.journal().list(&history).await?;
    let own = entries.iter().filter(|entry| entry.alias == alias.name);
    let mut left = own.filter_map(|entry| entry.from.as_ref());
    Ok(left.any(|routing| routing.version == version.to_string()))
}

/// Whether a pipeline put the alias where it is.
async fn pipeline_moved_last(context: &Context<'_>, change: &AliasChange) -> journal::Result<bool> {
    let alias = &change.alias;
    let history = keys::history(&alias.place, &alias.function);
    let entries = context.journal().list(&history).await?;
    for entry in entries
        .iter()
        .rev()
        .filter(|entry| entry.alias == alias.name)
    {
        let Some(release) = context
            .journal()
            .get(&keys::release(&entry.release))
            .await?
        else {
            continue;
        };
        if release.failure().is_none() {
            return Ok(is_from_pipeline(&release) && entry.to.as_ref() == change.before());
        }
    }
    Ok(false)
}
