//! Node.js looks for a package's dependencies from where the package really lies. So a copy that takes the place of a
//! link can miss what the link found, as in a pnpm workspace.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::ignore_file::IgnoreFile;
use super::listing::Listing;

pub(super) fn check(root: &Path, listing: &Listing, ignore_file: &IgnoreFile) -> Result<()> {
    for (link, target) in &listing.copied_folders {
        let copy = root.join(link);
        for dependency in dependencies(target) {
            let Some(on_disk) = find(&dependency, target.ancestors()) else {
                continue;
            };
            let shipped = copy.ancestors().take_while(|up| up.starts_with(root));
            let is_left_out = ignore_file.leaves_out(&format!("node_modules/{dependency}"), true);
            if find(&dependency, shipped) != Some(on_disk) && !is_left_out {
                bail!(
                    "{link} is a link to {}, which needs {dependency} from outside the folder, so it would not load \
                     from the zip. Bundle the code, or ship the output of pnpm deploy",
                    target.display()
                );
            }
        }
    }
    Ok(())
}

/// Where `pnpm deploy` leaves a link back to the package's source, with all that it had left out.
pub(super) fn link_to_source(root: &Path) -> Option<String> {
    let description = description(root);
    let name = description["name"].as_str()?;
    Some(format!("node_modules/.pnpm/node_modules/{name}"))
}

/// Null, if the folder is no package.
fn description(package: &Path) -> Value {
    let text = fs::read_to_string(package.join("package.json")).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn dependencies(package: &Path) -> Vec<String> {
    let description = description(package);
    let lists = ["dependencies", "optionalDependencies", "peerDependencies"];
    lists
        .iter()
        .filter_map(|list| description[list].as_object())
        .flat_map(|list| list.keys().cloned())
        .collect()
}

/// Where the dependency really lies, in the first of `folders` that has it.
fn find<'a>(dependency: &str, mut folders: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    folders.find_map(|folder| {
        let path = folder.join("node_modules").join(dependency);
        path.canonicalize().ok()
    })
}
