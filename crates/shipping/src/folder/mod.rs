//! Zips a folder so that the same files always give the same bytes, and so the same hash.

mod ignore_file;
mod leaks;
mod listing;
mod node_links;

use std::fs::File;
use std::io::{self, Cursor};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use ignore_file::IgnoreFile;
use listing::{Item, Listing, unread};

/// Only names, contents and whether a file is executable count. Times, owners and the order on disk do not.
pub fn zip_folder(folder: &Path) -> Result<Vec<u8>> {
    let root = folder.canonicalize().with_context(|| unread(folder))?;
    let ignore_file = IgnoreFile::read(&root)?;
    let listing = Listing::of(&root, &ignore_file)?;
    ensure!(
        !listing.items.is_empty(),
        "the folder holds no files. Build the code first"
    );
    leaks::check(&root, &listing, &ignore_file)?;
    node_links::check(&root, &listing, &ignore_file)?;
    zip(listing)
}

fn zip(listing: Listing) -> Result<Vec<u8>> {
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
    }
    Ok(zip.finish()?.into_inner())
}
