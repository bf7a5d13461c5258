//! What would be uploaded, and what a release would do after that. `plan` prints it, and `apply` checks it first.

use std::collections::BTreeSet;

use anyhow::Result;
use manifest::Code;
use model::{AliasChange, AliasId, AliasSettings, FunctionEntry, Manifest};
use operations::Foresight;
use rollout::operator::{FunctionId, Operator, Unsettled};
use rollout::{Detail, Preview, PreviewedChange};
use shipping::{Shipment, Sources, Stage};

use crate::file::ManifestFile;
use crate::pins::Source;

pub struct Look<'a> {
    pub shipment: Shipment<'a>,
    /// It has the problems of the shipment too.
    pub preview: Preview,
    /// Some function is not given its code, because that is held.
    is_withholding: bool,
}

impl<'a> Look<'a> {
    /// For a manifest with no code, whose checks are left to the release.
    pub fn unchecked(shipment: Shipment<'a>) -> Self {
        Self {
            shipment,
            preview: Preview::default(),
            is_withholding: false,
        }
    }

    /// The manifest to release once the code is uploaded, and the warnings that the release cannot find by itself.
    ///
    /// A function that is not given its code has other code on `$LATEST`, which nobody has asked to release. So every
    /// alias that a hold keeps back is told to stay.
    pub fn to_release(&self, manifest: &Manifest) -> (Manifest, Vec<String>) {
        let mut manifest = self.shipment.pin(manifest);
        let mut warnings = Vec::new();
        for PreviewedChange { change, .. } in &self.preview.changes {
            if !self.is_withholding || change.held.is_none() {
                continue;
            }
            let entries = &mut manifest.selection.functions;
            match entries.iter_mut().find(|entry| entry.key == change.key) {
                Some(entry) => entry.settings = staying(change),
                None => entries.push(FunctionEntry {
                    key: change.key.clone(),
                    function: None,
                    depends_on: Vec::new(),
                    settings: staying(change),
                }),
            }
            warnings.extend(change.warning.clone());
        }
        (manifest, warnings)
    }
}

/// The settings that leave an existing alias as it is.
pub fn staying(change: &AliasChange) -> AliasSettings {
    AliasSettings {
        alias: change.alias.name.clone(),
        create_only: true,
        ..AliasSettings::default()
    }
}

pub async fn look<'a>(
    file: &ManifestFile,
    sources: &'a Sources,
    operator: &Operator,
    detail: Detail,
) -> Result<Look<'a>> {
    let mut shipment = Shipment::prepare(operator.aws(), &file.manifest, sources).await?;
    let pinned = shipment.pin(&file.manifest);
    let mut preview = rollout::preview(
        operator.aws(),
        operator.releases(),
        &pinned,
        &shipment.foresights(),
        detail,
    )
    .await?;
    // Both find a function that is missing.
    preview
        .problems
        .retain(|problem| !shipment.problems.contains(problem));
    preview
        .problems
        .splice(..0, shipment.problems.iter().cloned());
    let is_withholding = withhold(&mut shipment, &mut preview);
    let foresights = shipment.foresights();
    let mut exposed = BTreeSet::new();
    for previewed in &preview.changes {
        let alias = &previewed.change.alias;
        let foresight = foresights.get(&function_arn(alias, operator));
        if foresight.is_some_and(Foresight::has_alias_on_latest) {
            exposed.insert(FunctionId::of(alias));
        }
    }
    for function in exposed {
        preview
            .problems
            .extend(operator.frozen_on_latest(&function).await?);
    }
    check_last(file, &shipment, operator, &mut preview).await?;
    Ok(Look {
        shipment,
        preview,
        is_withholding,
    })
}

/// Adds to `preview` what the release itself cannot check: the pins, and the sources of `CodeFrom`.
pub async fn check_last(
    file: &ManifestFile,
    shipment: &Shipment<'_>,
    operator: &Operator,
    preview: &mut Preview,
) -> Result<()> {
    let mut sources = file.pins.sources(operator.aws())?;
    sources.extend(code_sources(shipment, operator));
    for Source { alias, version } in sources {
        match operator.unsettled(&alias, &version).await? {
            Some(Unsettled::OnTrial(release)) => {
                preview.problems.push(format!(
                    "release {} is still trying the code at {}, and may yet undo it. Wait for it to end",
                    release.id,
                    operator.alias_label(&alias)
                ));
                preview.holders.insert(release.id.clone(), *release);
            }
            Some(Unsettled::Rejected(problem)) => preview.problems.push(problem),
            None => {}
        }
    }
    preview
        .problems
        .extend(file.pins.changed_configurations(operator.aws()).await?);
    Ok(())
}

/// Each alias that `CodeFrom` names, with the version that it was on.
pub fn code_sources(shipment: &Shipment, operator: &Operator) -> Vec<Source> {
    let mut sources = Vec::new();
    for package in &shipment.packages {
        if let Code::From {
            function,
            qualifier,
        } = &package.code
            && let Code::From {
                qualifier: version, ..
            } = package.pinned_code()
            && qualifier != version
        {
            let alias = AliasId {
                place: function.place(&operator.aws().backend().home),
                function: function.name.clone(),
                name: qualifier.clone(),
            };
            let version = version.clone();
            sources.push(Source { alias, version });
        }
    }
    sources
}

pub fn uploads_to(shipment: &Shipment, alias: &AliasId, operator: &Operator) -> bool {
    let arn = function_arn(alias, operator);
    shipment
        .uploads()
        .any(|package| package.function.arn() == arn)
}

pub fn function_arn(alias: &AliasId, operator: &Operator) -> String {
    operator
        .aws()
        .backend()
        .function_arn(&alias.place, &alias.function)
}

/// Takes out each upload whose code is held on every alias that would get it. Returns whether there was one.
fn withhold(shipment: &mut Shipment, preview: &mut Preview) -> bool {
    let changes: Vec<_> = preview
        .changes
        .iter()
        .map(|previewed| &previewed.change)
        .collect();
    let count = shipment.packages.len();
    shipment.packages.retain(|package| {
        let own: Vec<_> = changes
            .iter()
            .filter(|change| package.keys.contains(&change.key))
            .collect();
        let is_held = !own.is_empty() && own.iter().all(|change| change.held.is_some());
        package.stage() == Stage::Unchanged || !is_held
    });
    if shipment.packages.len() == count {
        return false;
    }
    for change in changes {
        if change.held.is_some() && change.before().is_none() {
            preview.problems.push(format!(
                "{}: its code is held, and alias {} cannot be created without it. Leave it out of the release",
                change.key, change.alias.name
            ));
        }
    }
    true
}
