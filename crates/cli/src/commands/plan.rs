//! `plan`: what `apply` would do now.

use std::path::Path;

use anyhow::Result;
use manifest::Code;
use model::{
    AliasChange, AliasId, Hook, Manifest, Plan, Release, Step, Traffic, in_words, percent,
};
use rollout::{Bypass, Preview, PreviewedChange};
use serde_json::{Value, json};
use shipping::{Parcel, Shipment, Sources};
use text::counted;

use crate::backend::Backend;
use crate::file::ManifestFile;
use crate::output::{Exit, Report, table};
use crate::{pinning, uploads, view};

/// What would be uploaded, and what a release would do after that. The preview has the problems of both.
pub async fn look<'a>(
    manifest: &Manifest,
    sources: &'a Sources,
    backend: &Backend,
) -> Result<(Shipment<'a>, Preview)> {
    let shipment = Shipment::prepare(&backend.aws, manifest, sources).await?;
    let busy = busy_sources(&shipment, backend).await?;
    let mut preview = rollout::preview(
        &backend.aws,
        &backend.releases,
        &shipment.pin(manifest),
        &shipment.hashes(),
    )
    .await?;
    // Both find a function that is missing.
    preview
        .problems
        .retain(|problem| !shipment.problems.contains(problem));
    preview
        .problems
        .splice(..0, shipment.problems.iter().cloned());
    for (parcel, holder) in busy {
        preview.problems.push(format!(
            "{}: release {} is still trying the code at {}, and may yet undo it. Wait for it to end",
            parcel.function, holder.id, parcel.code
        ));
        preview.holders.insert(holder.id.clone(), holder);
    }
    Ok((shipment, preview))
}

/// The parcels whose `CodeFrom` names an alias that a running release holds, each with that release.
async fn busy_sources<'a>(
    shipment: &'a Shipment<'_>,
    backend: &Backend,
) -> Result<Vec<(&'a Parcel, Release)>> {
    let mut busy = Vec::new();
    for parcel in &shipment.parcels {
        let Code::From {
            function,
            qualifier,
        } = &parcel.code
        else {
            continue;
        };
        let place = function.place(&backend.aws.backend().home);
        let alias = AliasId {
            place,
            function: function.name.clone(),
            name: qualifier.clone(),
        };
        busy.extend(
            rollout::running_holder(backend.releases.journal(), &alias)
                .await?
                .map(|holder| (parcel, holder)),
        );
    }
    Ok(busy)
}

pub async fn plan(file: ManifestFile, out: Option<&Path>, backend: &Backend) -> Result<Report> {
    let sources = Sources::gather(&file.code, file.folder())?;
    let (
        shipment,
        Preview {
            changes,
            mut problems,
            analysis,
            ..
        },
    ) = look(&file.manifest, &sources, backend).await?;
    let features = Plan::Release(Box::new(file.manifest.clone())).features();
    problems.extend(
        backend
            .check_features(&features)
            .err()
            .map(|error| error.to_string()),
    );
    let mut parts = Vec::new();
    if !changes.is_empty() {
        let rows = changes.iter().map(|it| row(it, backend));
        parts.push(table(
            ["WAVE", "FUNCTION", "ALIAS", "FROM", "TO", "NOTES"],
            rows,
        ));
    }
    parts.push(uploads::planned(&shipment));
    let warnings = changes.iter().flat_map(|it| {
        it.effects
            .bypasses
            .iter()
            .map(|bypass| warning(bypass, &it.change, backend))
    });
    let noted: Vec<_> = changes
        .iter()
        .filter_map(|it| it.change.warning.as_ref())
        .collect();
    parts.push(
        warnings
            .chain(noted.iter().map(|it| format!("Warning: {it}")))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    parts.extend(analysis.iter().map(|it| {
        format!(
            "What Analysis can see, going by the last hour:\n{}",
            it.to_string().trim_end()
        )
    }));
    parts.push(if problems.is_empty() {
        totals(&changes, &file.manifest.traffic)
    } else {
        format!("The release would be refused:\n  {}", problems.join("\n  "))
    });
    if let Some(out) = out.filter(|_| problems.is_empty()) {
        pinning::write(out, &file, &shipment, &changes)?;
        parts.push(format!(
            "To release exactly this code: {}",
            backend.command(&format!("apply {}", out.display()))
        ));
    }
    parts.retain(|part| !part.is_empty());

    let aliases = changes.iter().map(
        |PreviewedChange {
             wave,
             change,
             effects,
         }| {
            let mut alias = view::change_json(*wave, change);
            alias["Publishes"] = json!(effects.publishes);
            alias["Prunes"] = json!(effects.prunes);
            alias["Bypasses"] = json!(effects.bypasses);
            alias
        },
    );
    let uploads = Value::from_iter(shipment.uploads().map(uploads::to_json));
    let analysis = analysis.as_ref().map(prediction_json);
    let json = json!({"Aliases": Value::from_iter(aliases), "Uploads": uploads, "Problems": problems, "Warnings": noted, "Analysis": analysis});
    let report = Report::new(parts.join("\n\n"), json);
    Ok(report.exit(if problems.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    }))
}

fn prediction_json(prediction: &judge::Prediction) -> Value {
    let functions = prediction.functions.iter().map(|reach| {
        json!({
            "Key": reach.key,
            "ExpectedCalls": reach.calls,
            "Enough": reach.enough,
            "CatchesErrorRate": reach.error_rate,
            "CatchesSlowdown": reach.slowdown,
            "SuggestedWeight": reach.suggested_weight,
            "SuggestedWaitSeconds": reach.suggested_wait.map(|wait| wait.as_secs()),
        })
    });
    json!({"Functions": Value::from_iter(functions), "Dollars": prediction.dollars, "MostDollars": prediction.most_dollars})
}

fn row(
    PreviewedChange {
        wave,
        change,
        effects,
    }: &PreviewedChange,
    backend: &Backend,
) -> [String; 6] {
    let described = change
        .tracked
        .before
        .as_ref()
        .map_or("", |found| &found.description);
    let concurrency = change
        .settings
        .provisioned_concurrency
        .filter(|wanted| *wanted != change.concurrency.found);
    let description = change
        .settings
        .description
        .as_ref()
        .filter(|wanted| *wanted != described);
    let left_alone = change.settings.create_only && change.tracked.before.is_some();
    let notes = [
        effects.publishes.then(|| "publishes".to_owned()),
        change
            .tracked
            .before
            .is_none()
            .then(|| "creates the alias".to_owned()),
        (!change.moves_traffic()).then(|| "stays".to_owned()),
        (change.splits() && change.settings.no_canary).then(|| "no canary".to_owned()),
        concurrency
            .filter(|_| !left_alone)
            .map(|wanted| format!("sets provisioned concurrency to {wanted}")),
        description
            .filter(|_| !left_alone)
            .map(|_| "sets the description".to_owned()),
        (!effects.prunes.is_empty()).then(|| format!("prunes {}", ranges(&effects.prunes))),
    ];
    [
        (wave + 1).to_string(),
        view::function(change, backend),
        change.alias.name.clone(),
        view::routing(change.before()),
        view::routing(change.after()),
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}

/// Like `1-40, 42`.
fn ranges(rising: &[u64]) -> String {
    let runs = rising.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

fn warning(bypass: &Bypass, change: &AliasChange, backend: &Backend) -> String {
    let what = match bypass {
        Bypass::EventSource { source, version } => {
            format!("the event source {source} calls version {version}")
        }
        Bypass::Permission {
            statement,
            principal,
            version,
        } => {
            format!("the permission {statement} lets {principal} call version {version}")
        }
    };
    format!(
        "Warning: {}: {what}, bypassing the alias",
        view::function(change, backend)
    )
}

fn totals(changes: &[PreviewedChange], traffic: &Traffic) -> String {
    let moving: Vec<_> = changes
        .iter()
        .map(|it| &it.change)
        .filter(|change| change.moves_traffic())
        .collect();
    let mut lines = vec![format!(
        "{} of {} would move.",
        moving.len(),
        counted(changes.len(), "alias", "aliases")
    )];
    match changes
        .iter()
        .map(|it| it.effects.prunes.len())
        .sum::<usize>()
    {
        0 => {}
        pruned => lines.push(format!(
            "{} would be pruned.",
            counted(pruned, "version", "versions")
        )),
    }
    if !moving.is_empty() {
        // A new alias has no traffic to split.
        lines.extend(course(traffic, moving.iter().any(|change| change.splits())));
    }
    lines.join("\n")
}

/// What would happen, in order, and what would be watching.
fn course(traffic: &Traffic, splits: bool) -> Vec<String> {
    let steps = if splits { &traffic.steps[..] } else { &[] };
    let hooks = |name: &str, hooks: &[Hook]| {
        (!hooks.is_empty()).then(|| format!("{name}: {}.", counted(hooks.len(), "hook", "hooks")))
    };
    let step = |step: &Step| {
        let wait = if step.wait.is_zero() && step.approval.is_some() {
            String::new()
        } else {
            format!(" for {}", in_words(step.wait))
        };
        let approval = step
            .approval
            .map(|time| format!(" until approved (at most {})", in_words(time)));
        let joint = if !wait.is_empty() && approval.is_some() {
            " and"
        } else {
            ""
        };
        format!(
            "{}{wait}{joint}{}, ",
            percent(step.weight),
            approval.unwrap_or_default()
        )
    };
    let partial: String = steps.iter().map(step).collect();
    let gates = traffic.wave_approvals.iter().map(|(wave, time)| {
        format!(
            "Approval: before wave {}, within {}.",
            wave + 1,
            in_words(*time)
        )
    });
    let alarms: Vec<_> = traffic
        .alarms
        .iter()
        .map(|alarm| alarm.name.as_str())
        .collect();
    let waits = !steps.is_empty() || !traffic.bake.is_zero();
    let lines = [
        hooks("BeforeTraffic", &traffic.before_traffic),
        Some(if steps.is_empty() {
            "Traffic: all at once.".to_owned()
        } else {
            format!("Traffic: {partial}then 100%.")
        }),
        hooks("AfterTraffic", &traffic.after_traffic),
        (!traffic.bake.is_zero()).then(|| format!("Bake: {}.", in_words(traffic.bake))),
        traffic.approval_after_bake.map(|time| format!("Approval: at 100%, within {}.", in_words(time))),
        (traffic.is_judged() && splits).then(|| "Analysis: every minute, and once more 2m after the last wait.".to_owned()),
        (traffic.is_judged() && alarms.is_empty() && !traffic.bake.is_zero())
            .then(|| "Warning: at 100% there is nothing to compare with, so nothing watches the bake. Add Alarms.".to_owned()),
        (!alarms.is_empty()).then(|| format!("Alarms: {}.", alarms.join(", "))),
        (waits && !traffic.is_watched()).then(|| {
            "Warning: nothing watches this release while it waits, so only an abort can undo it. Add Alarms or Analysis.".to_owned()
        }),
    ];
    gates.chain(lines.into_iter().flatten()).collect()
}
