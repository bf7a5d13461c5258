//! Everything that is checked before a release writes. The release and `plan` both go through here.

use futures::future::try_join;
use model::{
    AliasChange, AliasId, Choice, Destination, Failure, FailureCode, Manifest, Place, Purpose,
    Routing, Source, Target, Traffic,
};
use operations::{Aws, Concurrency, Function, Version};

use crate::context::Halt;
use crate::phases::hooks;
use crate::restraint::Restraint;
use crate::{analysis, watch};

/// Leaves room below DynamoDB's 400 KB, which must never be met in mid-release, for a failed hook's words.
const ITEM_BYTES: usize = 390_000;

pub(crate) async fn list_changes(
    aws: &Aws,
    manifest: &Manifest,
    place: &Place,
) -> Result<Vec<AliasChange>, Halt> {
    aws.reach(place).await?;
    let in_stack = match &manifest.selection.stack {
        Some(stack) => aws.stack_functions(place, &stack.name).await?,
        None => Vec::new(),
    };
    let mut changes = Vec::new();
    for selected in manifest::resolve(&manifest.selection, place, &in_stack)? {
        let place = aws.backend().locate(&selected.function, place)?;
        let alias = AliasId {
            place,
            function: selected.function.name,
            name: selected.settings.alias.clone(),
        };
        changes.push(AliasChange::new(
            selected.key,
            alias,
            selected.rank,
            selected.settings,
            Purpose::Advance,
        ));
    }
    Ok(changes)
}

/// Checks what concerns a whole target, and returns every problem.
pub(crate) async fn check_target(
    aws: &Aws,
    traffic: &Traffic,
    target: &mut Target,
) -> Vec<Failure> {
    let (hooks, alarms, metrics) = tokio::join!(
        hooks::check(aws, traffic, target),
        watch::check_at_start(aws, traffic, target),
        analysis::check_readable(aws, target)
    );
    target.alarms_read_at = (!traffic.alarms.is_empty()).then(|| aws.clock().now());
    let alarms = alarms.map(|firing| target.ignored_alarms = firing);
    [check_size(target), hooks, alarms, metrics]
        .into_iter()
        .filter_map(Result::err)
        .collect()
}

pub(crate) fn check_size(target: &Target) -> Result<(), Failure> {
    if journal::largest_size(target) <= ITEM_BYTES {
        return Ok(());
    }
    let message = format!(
        "{} functions with these settings are too much for one release to record",
        target.changes.len()
    );
    Err(Failure::new(FailureCode::Invalid, message)
        .advise("Shorten their descriptions, or split the release"))
}

/// Reads an alias, checks that it may move, and chooses its version unless that is still to be published.
pub(crate) async fn check_alias(
    function: &Function,
    traffic: &Traffic,
    restraint: &Restraint,
    change: &mut AliasChange,
) -> Result<(), Halt> {
    // Provisioned concurrency may have been set by anyone, and UpdateAlias's reply does not show it.
    let name = &change.alias.name;
    let (alias, concurrency) = try_join(function.alias(name), function.concurrency(name)).await?;
    change.find(alias);

    change.find_concurrency(concurrency.as_ref().map_or(0, |found| found.requested));
    if change.settings.create_only && change.before().is_some() {
        change.choice = Choice::Made(Destination::Keep);
        return Ok(());
    }
    check_not_warming_up(function, change, concurrency)?;
    let (code_sha256, exists) = (
        change.settings.code_sha256.as_deref(),
        change.before().is_some(),
    );
    let version = match &change.settings.source {
        // An alias that exists proves that its function does.
        Source::Publish if exists && code_sha256.is_none() && !restraint.refuses_new_code() => {
            return Ok(());
        }
        Source::Publish => {
            let deployed = function.describe(None).await?;
            if !deployed.is_changing() {
                function.check_deployed(&deployed, code_sha256)?;
            }
            if let Some(before) = change.before().filter(|_| restraint.refuses_new_code())
                && function
                    .describe(Some(&before.version))
                    .await?
                    .code_sha256()
                    != deployed.code_sha256()
            {
                restraint.check_not_frozen(function, change)?;
            }
            return Ok(());
        }
        Source::Version(version) => version.clone(),
        Source::FromAlias(alias) => promoted(function, alias).await?,
    };
    check_version(
        function,
        traffic,
        restraint,
        change,
        &function.describe(Some(&version)).await?,
    )
    .await
}

/// Lambda's temporary weights must not be recorded as the routing to go back to.
fn check_not_warming_up(
    function: &Function,
    change: &AliasChange,
    concurrency: Option<Concurrency>,
) -> Result<(), Halt> {
    let (
        Some(concurrency),
        Some(Routing {
            version,
            extra: Some(extra),
        }),
    ) = (concurrency, change.before())
    else {
        return Ok(());
    };
    let (alias, serving) = (&change.alias.name, &extra.version);
    match concurrency.failure {
        None if !concurrency.ready => Err(Halt::NotReady(format!(
            "{function}: alias {alias} is warming up after an earlier move"
        ))),
        Some(reason) if extra.weight == 1.0 => Err(Halt::failed(
            FailureCode::ProvisionedConcurrency,
            function,
            format_args!(
                "alias {alias} points at version {version}, whose provisioned concurrency failed ({reason}), \
                 so version {serving} still serves it. Point the alias back at version {serving} first"
            ),
        )),
        Some(_) | None => Ok(()),
    }
}

async fn promoted(function: &Function, alias: &str) -> Result<String, Halt> {
    let problem = match function.alias(alias).await?.map(|source| source.routing) {
        Some(Routing {
            version,
            extra: None,
        }) if version.parse::<u64>().is_ok() => return Ok(version),
        Some(routing) => format!("it is on {routing}. Point it at one published version first"),
        None => "it, or the function, does not exist. Check both names".to_owned(),
    };
    Err(Halt::failed(
        FailureCode::Invalid,
        function,
        format_args!("cannot promote from alias {alias}: {problem}"),
    ))
}

/// Chooses `version` for the alias, refusing now what Lambda would refuse in mid-release.
pub(crate) async fn check_version(
    function: &Function,
    traffic: &Traffic,
    restraint: &Restraint,
    change: &mut AliasChange,
    version: &Version,
) -> Result<(), Halt> {
    function.check_code(version, change.settings.code_sha256.as_deref())?;
    let routing = Routing {
        version: version.id().to_owned(),
        extra: change.settings.extra.clone(),
    };
    if restraint.keeps_back(function, change, &routing)? {
        if let Some(before) = change.before() {
            change.code_sha256 = Some(
                function
                    .describe(Some(&before.version))
                    .await?
                    .code_sha256()
                    .to_owned(),
            );
        }
        change.choice = Choice::Made(Destination::Keep);
        return Ok(());
    }
    if change.before() != Some(&routing) {
        restraint.check_not_frozen(function, change)?;
    }
    if let Some((analysis, runtime)) = change.settings.analysis.as_mut().zip(version.runtime()) {
        analysis.suit_runtime(runtime);
    }
    (change.choice, change.code_sha256) = (
        Choice::Starting(routing.clone()),
        Some(version.code_sha256().to_owned()),
    );
    if !function.is_ready(version)? {
        return Ok(());
    }
    if change.splits() {
        function.check_awake(version)?;
    }
    if let Some(extra) = &routing.extra {
        check_split(
            function,
            change,
            version,
            &extra.version,
            "Change RoutingConfig",
        )
        .await?;
    }
    let has_canary = !traffic.steps.is_empty() && change.has_canary();
    if has_canary && let Some(old) = change.old_version() {
        let advice =
            "Release this change with Strategy: AllAtOnce, or give this function Canary: false";
        check_split(function, change, version, old, advice).await?;
    }
    // It is ready only once it has the live version's scaling, which is a write.
    if !(version.is_on_managed_instances() && change.splits()) {
        change.choice = Choice::Made(Destination::Point(routing));
    }
    Ok(())
}

async fn check_split(
    function: &Function,
    change: &AliasChange,
    version: &Version,
    other: &str,
    advice: &str,
) -> Result<(), Halt> {
    let obstacle = match version.id() == other {
        true => Some("they are the same version"),
        false => version.split_obstacle(&function.describe(Some(other)).await?),
    };
    let (alias, version) = (&change.alias.name, version.id());
    obstacle.map_or(Ok(()), |obstacle| {
        let message =
            format!("Lambda cannot split alias {alias} between versions {other} and {version}: {obstacle}. {advice}");
        Err(Halt::failed(FailureCode::Invalid, function, message))
    })
}
