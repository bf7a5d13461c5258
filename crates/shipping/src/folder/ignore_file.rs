//! `.lambdaignore`, at the top of a folder. `.gitignore` is not read, as it names the build's output.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use manifest::Document;

pub(super) const NAME: &str = ".lambdaignore";

pub(super) struct IgnoreFile(Gitignore);

impl IgnoreFile {
    /// With no such file, nothing is left out.
    pub fn read(folder: &Path) -> Result<Self> {
        let Some(path) = find(folder)? else {
            return Ok(Self(Gitignore::empty()));
        };
        let unread = || format!("cannot read {}", path.display());
        ensure!(path.is_file(), "{} is not a file", path.display());
        let bytes = fs::read(&path).with_context(unread)?;
        let text = Document::decode(&bytes).with_context(unread)?;
        let mut rules = GitignoreBuilder::new(".");
        for (number, line) in (1..).zip(text.lines()) {
            rules
                .add_line(None, line)
                .with_context(|| format!("{NAME}:{number}"))?;
        }
        Ok(Self(rules.build().with_context(unread)?))
    }

    /// `name` is the path inside the zip.
    pub fn leaves_out(&self, name: &str, is_folder: bool) -> bool {
        name.eq_ignore_ascii_case(NAME) || self.0.matched(name, is_folder).is_ignore()
    }

    /// Whether a `!` line asks for this file by name. One such as `!*.json` takes in files that nobody thought of.
    pub fn insists_on(&self, name: &str) -> bool {
        let Match::Whitelist(rule) = self.0.matched(name, false) else {
            return false;
        };
        let file = rule.original().rsplit('/').next().unwrap_or_default();
        !file.contains(['*', '?', '['])
    }
}

/// Any letter case counts, so that a folder ships the same files from every system.
fn find(folder: &Path) -> Result<Option<PathBuf>> {
    let unread = || format!("cannot read {}", folder.display());
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).with_context(unread)? {
        let entry = entry.with_context(unread)?;
        if entry.file_name().eq_ignore_ascii_case(NAME) {
            found.push(entry.path());
        }
    }
    ensure!(
        found.len() <= 1,
        "it has {NAME} in more than one letter case. Keep one"
    );
    Ok(found.pop())
}
