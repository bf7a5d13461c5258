//! Finds what a folder's zip holds.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, DirEntry, Metadata};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::ignore_file::{self, IgnoreFile};
use super::node_links;
use crate::limits::UNZIPPED_BYTES;

/// It changes with every commit, and in CI it can hold a token.
const LEFT_OUT: &str = ".git";
/// Packages that link to each other can double the copies of one of them at every link.
const MOST_COPIES: usize = 100;

pub(super) enum Item {
    /// Its path holds no link.
    File {
        path: PathBuf,
        executable: bool,
    },
    Link {
        target: String,
    },
}

#[derive(Default)]
pub(super) struct Listing {
    /// By their names in the zip.
    pub items: BTreeMap<String, Item>,
    /// The links that were replaced by a copy of a folder: each one's name, and that folder.
    pub copied_folders: BTreeMap<String, PathBuf>,
}

/// A folder that is still to be listed.
struct Folder {
    /// It holds no link.
    path: PathBuf,
    /// What the names of its files start with.
    prefix: String,
    /// How far a link may climb and still mean the same inside the zip.
    depth: usize,
    /// The folders whose links were followed to get here.
    reached_from: Vec<PathBuf>,
}

struct Walk<'a> {
    ignore_file: &'a IgnoreFile,
    link_to_source: Option<String>,
    listing: Listing,
    waiting: Vec<Folder>,
    bytes: u64,
    copies: HashMap<PathBuf, usize>,
}

impl Listing {
    /// The path `root` holds no link.
    pub fn of(root: &Path, ignore_file: &IgnoreFile) -> Result<Self> {
        let top = Folder {
            path: root.to_owned(),
            prefix: String::new(),
            depth: 0,
            reached_from: Vec::new(),
        };
        let mut walk = Walk {
            ignore_file,
            link_to_source: node_links::link_to_source(root),
            listing: Self::default(),
            waiting: vec![top],
            bytes: 0,
            copies: HashMap::new(),
        };
        while let Some(folder) = walk.waiting.pop() {
            let unread = || unread(&folder.path);
            for entry in fs::read_dir(&folder.path).with_context(unread)? {
                walk.visit(&folder, &entry.with_context(unread)?)?;
            }
        }
        Ok(walk.listing)
    }
}

impl Walk<'_> {
    fn visit(&mut self, parent: &Folder, entry: &DirEntry) -> Result<()> {
        let path = entry.path();
        let own_name = entry.file_name();
        let name = format!("{}{}", parent.prefix, own_name.to_string_lossy());
        let metadata = fs::metadata(&path);
        let is_folder = metadata.as_ref().is_ok_and(Metadata::is_dir);
        if own_name == LEFT_OUT || self.ignore_file.leaves_out(&name, is_folder) {
            return Ok(());
        }
        ensure!(
            own_name.to_str().is_some(),
            "the name of {} is not UTF-8",
            path.display()
        );
        let link = fs::read_link(&path).ok();
        // A link that stays inside is kept, as pnpm's layout needs. Any other is replaced by what it points at.
        if let Some(target) = &link
            && stays_inside(target, parent.depth)
            && let Some(target) = target.to_str()
        {
            let target = target.replace(std::path::MAIN_SEPARATOR, "/");
            if metadata.is_ok() {
                self.check_target_is_shipped(parent, &name, &path)?;
            }
            self.listing.items.insert(name, Item::Link { target });
            return Ok(());
        }
        if link.is_some() && self.link_to_source.as_ref() == Some(&name) {
            return Ok(());
        }
        let metadata = metadata.with_context(|| unread(&path))?;
        if link.is_none() && is_folder {
            self.waiting.push(Folder {
                path,
                prefix: format!("{name}/"),
                depth: parent.depth + 1,
                reached_from: parent.reached_from.clone(),
            });
            return Ok(());
        }
        if link.is_none() {
            return self.add_file(name, path, &metadata);
        }
        let target = path.canonicalize().with_context(|| unread(&path))?;
        if is_folder {
            self.copy_folder(parent, name, target)
        } else {
            self.add_file(name, target, &metadata)
        }
    }

    /// A package manager links to every package, so its links to one that is left out are no mistake.
    fn check_target_is_shipped(&self, parent: &Folder, name: &str, link: &Path) -> Result<()> {
        if name.split('/').any(|part| part == "node_modules") {
            return Ok(());
        }
        // The folder within which this link is kept, on disk and in the zip.
        let top = parent.path.ancestors().nth(parent.depth).unwrap_or(link);
        let mut reached: Vec<_> = parent.prefix.split_terminator('/').collect();
        reached.truncate(reached.len() - parent.depth);

        let target = link.canonicalize().with_context(|| unread(link))?;
        let Ok(below) = target.strip_prefix(top) else {
            return Ok(());
        };
        let mut on_disk = top.to_owned();
        for part in below.iter().filter_map(|part| part.to_str()) {
            reached.push(part);
            on_disk.push(part);
            let left_out = reached.join("/");
            ensure!(
                !self.ignore_file.leaves_out(&left_out, on_disk.is_dir()),
                "{name} is a link that needs {left_out}, which {} leaves out. Ship both, or neither",
                ignore_file::NAME
            );
        }
        Ok(())
    }

    fn copy_folder(&mut self, parent: &Folder, name: String, target: PathBuf) -> Result<()> {
        let mut reached_from = parent.reached_from.clone();
        reached_from.push(parent.path.clone());
        if reached_from.iter().any(|from| from.starts_with(&target)) {
            bail!("{name} links to a folder that holds it");
        }
        let copies = self.copies.entry(target.clone()).or_default();
        *copies += 1;
        ensure!(
            *copies <= MOST_COPIES,
            "links such as {name} would put over {MOST_COPIES} copies of {} in the zip. \
             Bundle the code, or leave those links out in {}",
            target.display(),
            ignore_file::NAME
        );
        self.waiting.push(Folder {
            path: target.clone(),
            prefix: format!("{name}/"),
            depth: 0,
            reached_from,
        });
        self.listing.copied_folders.insert(name, target);
        Ok(())
    }

    fn add_file(&mut self, name: String, path: PathBuf, metadata: &Metadata) -> Result<()> {
        if !metadata.is_file() {
            bail!("{} is neither a file nor a folder", path.display());
        }
        self.bytes += metadata.len();
        ensure!(
            self.bytes <= UNZIPPED_BYTES,
            "its files are over Lambda's limit of 250 MB. Leave some out in {}, or use a container image",
            ignore_file::NAME
        );
        // Windows has no such bit and CI artifacts lose it, but a custom runtime cannot start without it.
        let executable = is_executable(metadata) || name == "bootstrap";
        let file = Item::File { path, executable };
        self.listing.items.insert(name, file);
        Ok(())
    }
}

fn stays_inside(target: &Path, depth: usize) -> bool {
    let step = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    target.components().try_fold(depth, step).is_some()
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}

pub(super) fn unread(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
