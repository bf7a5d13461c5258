//! `plan --out`: a manifest that releases the code which the plan saw, or nothing.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use manifest::{Code, CodeByKey, Document};
use model::{AliasChange, FunctionEntry, FunctionRef, Manifest, Selection, Source};
use rollout::PreviewedChange;
use shipping::Shipment;

use crate::file::ManifestFile;

pub fn write(
    out: &Path,
    file: &ManifestFile,
    shipment: &Shipment,
    changes: &[PreviewedChange],
) -> Result<()> {
    let text = pinned(out, file, shipment, changes)
        .with_context(|| format!("cannot pin {}", file.name))?;
    std::fs::write(out, text).with_context(|| format!("cannot write {}", out.display()))
}

fn pinned(
    out: &Path,
    file: &ManifestFile,
    shipment: &Shipment,
    changes: &[PreviewedChange],
) -> Result<String> {
    ensure!(out != Path::new("-"), "--out needs the name of a file");
    let is_input = out
        .canonicalize()
        .is_ok_and(|out| file.path.canonicalize().is_ok_and(|input| input == out));
    ensure!(
        !is_input,
        "--out names the manifest itself. Choose another file"
    );
    let changes: Vec<_> = changes.iter().map(|it| &it.change).collect();
    let manifest = Manifest {
        selection: selection(&file.manifest, &changes)?,
        ..file.manifest.clone()
    };

    let mut code = CodeByKey::new();
    for parcel in &shipment.parcels {
        let (function, given) = (&parcel.function, &parcel.code);
        ensure!(
            parcel.sha256().is_some(),
            "{function}: the tag of {given} can move. Name the image by @sha256:DIGEST"
        );
        let source = match parcel.pinned_code() {
            Code::Path(path) => Code::Path(rebased(path, file.folder(), out)?),
            other => other.clone(),
        };
        let released = parcel
            .keys
            .iter()
            .filter(|key| changes.iter().any(|change| change.key == **key));
        code.extend(released.map(|key| (key.clone(), source.clone())));
    }
    let text = format!("{:#}\n", manifest::normalised_with_code(&manifest, &code));
    manifest::read_with_code(&Document::parse(text.as_bytes())?)?;
    Ok(text)
}

/// Every function by name, so that one which a stack gains later is not released unseen.
fn selection(manifest: &Manifest, changes: &[&AliasChange]) -> Result<Selection> {
    let is_fleet = manifest.fleet.is_some();
    ensure!(
        !is_fleet || manifest.selection.stack.is_none(),
        "a stack's functions can differ between targets. List them under Functions, in place of StackName"
    );
    let mut functions = Vec::<FunctionEntry>::new();
    for change in changes {
        let mut settings = change.settings.clone();
        settings.code_sha256 = change.code_sha256.clone().or(settings.code_sha256);
        // Each account and Region numbers its versions by itself.
        if let (Source::FromAlias(_), Some(after), false) =
            (&settings.source, change.after(), is_fleet)
        {
            settings.source = Source::Version(after.version.clone());
        }
        if let Some(earlier) = functions.iter_mut().find(|entry| entry.key == change.key) {
            match (&earlier.settings.code_sha256, &settings.code_sha256) {
                (Some(a), Some(b)) if a != b => {
                    bail!("{} does not have the same code in every target", change.key)
                }
                (None, _) => earlier.settings = settings,
                (Some(_), _) => {}
            }
            continue;
        }
        let written = manifest
            .selection
            .functions
            .iter()
            .find(|entry| entry.key == change.key);
        let function = written.and_then(|entry| entry.function.clone());
        functions.push(FunctionEntry {
            key: change.key.clone(),
            function: function.or_else(|| Some(FunctionRef::named(&change.alias.function))),
            depends_on: dependencies(
                change,
                written.map_or(&[], |entry| &entry.depends_on),
                changes,
            ),
            settings,
        });
    }
    Ok(Selection {
        functions,
        stack: None,
        exclude: Vec::new(),
    })
}

/// As written, unless that names a key which is no longer listed. The functions of the rank below then keep the order.
fn dependencies(change: &AliasChange, written: &[String], changes: &[&AliasChange]) -> Vec<String> {
    if written
        .iter()
        .all(|key| changes.iter().any(|other| other.key == *key))
    {
        return written.to_vec();
    }
    let below = changes
        .iter()
        .map(|other| other.rank)
        .filter(|rank| *rank < change.rank)
        .max();
    let keys = changes
        .iter()
        .filter(|other| Some(other.rank) == below)
        .map(|other| other.key.clone());
    keys.collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// A path that was relative to `folder`, as seen from the folder of `out`.
fn rebased(path: &str, folder: &Path, out: &Path) -> Result<String> {
    let from = Path::new(".").join(out.parent().unwrap_or(Path::new("")));
    let from = from
        .canonicalize()
        .with_context(|| format!("cannot find the folder of {}", out.display()))?;
    ensure!(
        !from.starts_with(Path::new(".").join(folder).join(path).canonicalize()?),
        "--out lies inside the folder {path}, so writing it would change the code that it pins. Choose a place outside"
    );
    if Path::new(path).is_absolute() {
        return Ok(path.to_owned());
    }
    let to = Path::new(".").join(folder).canonicalize()?;
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    Ok(way
        .join(path)
        .to_str()
        .context("a folder's name is not UTF-8")?
        .replace('\\', "/"))
}
