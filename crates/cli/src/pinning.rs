//! `plan --out`: a manifest that releases the code and configuration which the plan saw, or nothing.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use manifest::{Code, CodeByKey, Document};
use model::{AliasChange, AliasSettings, FunctionEntry, FunctionRef, Manifest, Selection, Source};
use rollout::operator::Operator;

use crate::file::ManifestFile;
use crate::pins::Pins;
use crate::preview::{self, Look};

pub async fn write(
    out: &Path,
    file: &ManifestFile,
    look: &Look<'_>,
    operator: &Operator,
) -> Result<()> {
    let pinned = async { pinned(out, file, look, &pins(file, look, operator).await?) };
    let text = pinned
        .await
        .with_context(|| format!("cannot pin {}", file.name))?;
    std::fs::write(out, text).with_context(|| format!("cannot write {}", out.display()))
}

async fn pins(file: &ManifestFile, look: &Look<'_>, operator: &Operator) -> Result<Pins> {
    let backend = operator.aws().backend();
    let mut published = BTreeSet::new();
    let mut sources = file.pins.sources.clone();
    for change in released(look) {
        match (&change.settings.source, change.version()) {
            (Source::Publish, _) => {
                _ = published.insert(preview::function_arn(&change.alias, operator))
            }
            // In a fleet FromAlias stays, so the release checks its source.
            (Source::FromAlias(name), Some(version)) if file.manifest.fleet.is_none() => {
                sources.insert(backend.version_arn(&change.alias, name), version.to_owned());
            }
            (Source::FromAlias(_) | Source::Version(_), _) => {}
        }
    }
    for source in preview::code_sources(&look.shipment, operator) {
        sources.insert(backend.alias_arn(&source.alias), source.version);
    }
    Ok(Pins {
        configurations: Pins::configuration_hashes(operator.aws(), published).await?,
        sources,
    })
}

/// The changes that no hold keeps back.
fn released<'a>(look: &'a Look) -> Vec<&'a AliasChange> {
    let changes = look
        .preview
        .changes
        .iter()
        .map(|previewed| &previewed.change);
    changes.filter(|change| change.held.is_none()).collect()
}

fn pinned(out: &Path, file: &ManifestFile, look: &Look, pins: &Pins) -> Result<String> {
    ensure!(out != Path::new("-"), "--out needs the name of a file");
    if let Ok(out) = out.canonicalize()
        && file.path.canonicalize().is_ok_and(|input| input == out)
    {
        bail!("--out names the manifest itself. Choose another file");
    }
    let changes: Vec<_> = look
        .preview
        .changes
        .iter()
        .map(|previewed| &previewed.change)
        .collect();
    let manifest = Manifest {
        selection: selection(&file.manifest, &changes)?,
        ..file.manifest.clone()
    };

    let released = released(look);
    let mut code = CodeByKey::new();
    for package in &look.shipment.packages {
        ensure!(
            package.sha256().is_some(),
            "{}: the tag of {} can move. Name the image by @sha256:DIGEST",
            package.function,
            package.code
        );
        let source = match package.pinned_code() {
            Code::Path(path) => Code::Path(rebased(path, file.folder(), out)?),
            other => other.clone(),
        };
        for key in &package.keys {
            if is_listed(key, &released) {
                code.insert(key.clone(), source.clone());
            }
        }
    }
    let mut json = manifest::normalised_with_code(&manifest, &code);
    manifest::read_with_code(&Document::parse(json.to_string().as_bytes())?)?;
    pins.add_to(&mut json);
    Ok(format!("{json:#}\n"))
}

/// Every function by name, so that one which a stack gains later is not released unseen.
fn selection(manifest: &Manifest, changes: &[&AliasChange]) -> Result<Selection> {
    let is_fleet = manifest.fleet.is_some();
    if is_fleet && manifest.selection.stack.is_some() {
        bail!(
            "a stack's functions can differ between targets. List them under Functions, in place of StackName"
        );
    }
    let mut functions = Vec::<FunctionEntry>::new();
    for change in changes {
        if change.held.is_some() && (is_fleet || change.before().is_none()) {
            bail!(
                "the code of {} is held. Revert that function, or leave it out",
                change.key
            );
        }
        let settings = pinned_settings(change, is_fleet);
        if let Some(earlier) = functions.iter_mut().find(|entry| entry.key == change.key) {
            match (&earlier.settings.code_sha256, &settings.code_sha256) {
                (Some(first), Some(other)) if first != other => {
                    bail!("{} does not have the same code in every target", change.key)
                }
                (None, _) => earlier.settings = settings,
                (Some(_), _) => {}
            }
            continue;
        }
        let mut entries = manifest.selection.functions.iter();
        let written = entries.find(|entry| entry.key == change.key);
        let function = written.and_then(|entry| entry.function.clone());
        let depends_on = written.map_or(&[][..], |entry| &entry.depends_on);
        functions.push(FunctionEntry {
            key: change.key.clone(),
            function: Some(function.unwrap_or_else(|| FunctionRef::named(&change.alias.function))),
            depends_on: dependencies(change, depends_on, changes),
            settings,
        });
    }
    Ok(Selection {
        functions,
        stack: None,
        exclude: Vec::new(),
    })
}

fn pinned_settings(change: &AliasChange, is_fleet: bool) -> AliasSettings {
    // The plan has shown it staying, so a later unhold must not move it.
    if change.held.is_some() {
        return preview::staying(change);
    }
    let mut settings = change.settings.clone();
    if change.code_sha256.is_some() {
        settings.code_sha256 = change.code_sha256.clone();
    }
    // Each account and Region numbers its versions by itself.
    if !is_fleet
        && matches!(settings.source, Source::FromAlias(_))
        && let Some(version) = change.version()
    {
        settings.source = Source::Version(version.to_owned());
    }
    settings
}

fn is_listed(key: &str, changes: &[&AliasChange]) -> bool {
    changes.iter().any(|change| change.key == key)
}

/// As written, unless that names a key which is no longer listed. The functions of the rank below then keep the order.
fn dependencies(change: &AliasChange, written: &[String], changes: &[&AliasChange]) -> Vec<String> {
    if written.iter().all(|key| is_listed(key, changes)) {
        return written.to_vec();
    }
    let ranks = changes.iter().map(|other| other.rank);
    let below = ranks.filter(|rank| *rank < change.rank).max();
    let keys: BTreeSet<_> = changes
        .iter()
        .filter(|other| Some(other.rank) == below)
        .map(|other| other.key.clone())
        .collect();
    Vec::from_iter(keys)
}

/// A path that was relative to `folder`, as seen from the folder of `out`.
fn rebased(path: &str, folder: &Path, out: &Path) -> Result<String> {
    let here = Path::new(".");
    let from = here
        .join(out.parent().unwrap_or(here))
        .canonicalize()
        .with_context(|| format!("cannot find the folder of {}", out.display()))?;
    let to = here.join(folder).canonicalize()?;
    if from.starts_with(to.join(path).canonicalize()?) {
        bail!(
            "--out lies inside the folder {path}, so writing it would change the code that it pins. Choose a place outside"
        );
    }
    if Path::new(path).is_absolute() {
        return Ok(path.to_owned());
    }
    let pairs = from.components().zip(to.components());
    let shared = pairs.take_while(|(from, to)| from == to).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let down = to.components().skip(shared);
    let way = PathBuf::from_iter(up.chain(down)).join(path);
    let way = way.to_str().context("a folder's name is not UTF-8")?;
    Ok(way.replace('\\', "/"))
}
