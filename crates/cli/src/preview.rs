//! What would be uploaded, and what a release would do after that. `plan` prints it, and `apply` checks it first.

use anyhow::Result;
use manifest::Code;
use model::Manifest;
use rollout::Preview;
use rollout::operator::Operator;
use shipping::{Shipment, Sources};

/// The preview has the problems of both.
pub async fn look<'a>(
    manifest: &Manifest,
    sources: &'a Sources,
    operator: &Operator,
) -> Result<(Shipment<'a>, Preview)> {
    let shipment = Shipment::prepare(operator.aws(), manifest, sources).await?;
    let pinned = shipment.pin(manifest);
    let mut preview = rollout::preview(
        operator.aws(),
        operator.releases(),
        &pinned,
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
    for package in &shipment.packages {
        if let Code::From {
            function,
            qualifier,
        } = &package.code
            && let Some(holder) = operator.release_trying(function, qualifier).await?
        {
            preview.problems.push(format!(
                "{}: release {} is still trying the code at {}, and may yet undo it. Wait for it to end",
                package.function, holder.id, package.code
            ));
            preview.holders.insert(holder.id.clone(), holder);
        }
    }
    Ok((shipment, preview))
}
