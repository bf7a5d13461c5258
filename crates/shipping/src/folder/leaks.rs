//! Keeps a folder's secrets out of a version, which can never be changed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::ignore_file::{self, IgnoreFile};
use super::listing::{Item, Listing};
use crate::secrets::{self, is_in_dependency, is_secret};
use crate::words::some_of;

/// A link that is kept ships no content, so only files count.
pub(super) fn check(root: &Path, listing: &Listing, ignore_file: &IgnoreFile) -> Result<()> {
    let mut found = Vec::new();
    for (name, item) in &listing.items {
        let Item::File { path, .. } = item else {
            continue;
        };
        // Where it really lies counts too: a link can give a key any name, and put a workspace in node_modules.
        let real_name = beyond_common_start(path, root);
        let read = || start_of(path);
        let is_suspect = is_secret(name, read) || is_secret(&real_name, read);
        if is_suspect && !is_in_dependency(&real_name) && !ignore_file.insists_on(name) {
            found.push(name.as_str());
        }
    }
    if !found.is_empty() {
        let installed = installed_by_pip(listing);
        found.retain(|name| !installed.contains(*name));
    }
    let Some(first) = found.first() else {
        return Ok(());
    };
    bail!(
        "these may hold secrets, and a version can never be changed: {}. List them in {} at the top of the folder. \
         To ship one all the same, end that file with a line such as !/{first}",
        some_of(&found),
        ignore_file::NAME
    )
}

fn beyond_common_start(path: &Path, root: &Path) -> String {
    let pairs = path.components().zip(root.components());
    let common = pairs.take_while(|(own, other)| own == other).count();
    let rest: PathBuf = path.components().skip(common).collect();
    rest.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// A file that cannot be read is reported when it is zipped.
fn start_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    if let Ok(file) = File::open(path) {
        _ = file.take(secrets::BYTES_TO_READ).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn installed_by_pip(listing: &Listing) -> HashSet<String> {
    let mut installed = HashSet::new();
    for (name, item) in &listing.items {
        if secrets::is_pip_record(name)
            && let Item::File { path, .. } = item
            && let Ok(record) = fs::read_to_string(path)
        {
            installed.extend(secrets::recorded_files(name, &record));
        }
    }
    installed
}
