//! Zips a folder so that the same files always give the same bytes, and so the same hash.

use std::fs::{self, File, Metadata};
use std::io::{self, Cursor};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use crate::limits::{UNZIPPED_BYTES, ZIP_BYTES, too_large};

/// It changes with every commit, and in CI it can hold a token.
const LEFT_OUT: &str = ".git";

enum Item {
    File { path: PathBuf, executable: bool },
    Link { target: String },
}

/// Only names, contents and whether a file is executable count. Times, owners and the order on disk do not.
pub fn zip_folder(folder: &Path) -> Result<Vec<u8>> {
    let mut listing = Listing {
        items: Vec::new(),
        bytes: 0,
        open: Vec::new(),
    };
    listing.add_folder(folder, "", 0)?;
    ensure!(
        !listing.items.is_empty(),
        "the folder holds no files. Build the code first"
    );
    listing.items.sort_by(|(a, _), (b, _)| a.cmp(b));

    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::default())
        .system(System::Unix);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, item) in listing.items {
        match item {
            Item::Link { target } => zip.add_symlink(name, target, options)?,
            Item::File { path, executable } => {
                // Lambda runs code as another user, so everyone may read.
                let mode = if executable { 0o755 } else { 0o644 };
                zip.start_file(name, options.unix_permissions(mode))?;
                File::open(&path)
                    .and_then(|mut file| io::copy(&mut file, &mut zip))
                    .with_context(|| unread(&path))?;
            }
        }
        if zip
            .get_ref()
            .is_some_and(|written| written.position() > ZIP_BYTES)
        {
            return Err(too_large());
        }
    }
    Ok(zip.finish()?.into_inner())
}

struct Listing {
    /// Each with its name in the zip.
    items: Vec<(String, Item)>,
    bytes: u64,
    /// The folders that lead to the one being listed.
    open: Vec<PathBuf>,
}

impl Listing {
    /// `depth` is how far a link may climb and still mean the same inside the zip.
    fn add_folder(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<()> {
        let real = folder.canonicalize().with_context(|| unread(folder))?;
        ensure!(
            !self.open.contains(&real),
            "{} links to a folder that holds it",
            folder.display()
        );
        self.open.push(real);
        for entry in fs::read_dir(folder).with_context(|| unread(folder))? {
            let entry = entry.with_context(|| unread(folder))?;
            let name = entry.file_name();
            let name = name
                .to_str()
                .with_context(|| format!("the name of {} is not UTF-8", entry.path().display()))?;
            if name != LEFT_OUT {
                self.add(&entry.path(), format!("{prefix}{name}"), depth)?;
            }
        }
        self.open.pop();
        Ok(())
    }

    /// A link that stays inside is kept, as pnpm's layout needs. Any other is replaced by what it points at.
    fn add(&mut self, path: &Path, name: String, depth: usize) -> Result<()> {
        let link = fs::read_link(path).ok();
        if let Some(target) = &link
            && stays_inside(target, depth)
            && let Some(target) = target.to_str()
        {
            let target = target.replace(std::path::MAIN_SEPARATOR, "/");
            self.items.push((name, Item::Link { target }));
            return Ok(());
        }
        let metadata = fs::metadata(path).with_context(|| unread(path))?;
        if metadata.is_dir() {
            let depth = if link.is_some() { 0 } else { depth + 1 };
            return self.add_folder(path, &format!("{name}/"), depth);
        }
        if !metadata.is_file() {
            bail!("{} is neither a file nor a folder", path.display());
        }
        self.bytes += metadata.len();
        ensure!(
            self.bytes <= UNZIPPED_BYTES,
            "its files are over Lambda's limit of 250 MB. Use a container image"
        );
        // Windows has no such bit and CI artifacts lose it, but a custom runtime cannot start without it.
        let executable = is_executable(&metadata) || name == "bootstrap";
        let path = path.to_owned();
        self.items.push((name, Item::File { path, executable }));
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

fn unread(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
