//! A manifest's `Code` and `CodeFrom`, with whatever is on disk zipped and hashed.

use std::collections::HashMap;
use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use manifest::{Code, CodeByKey};
use zip::ZipArchive;

use crate::folder::zip_folder;
use crate::limits::{ZIP_BYTES, too_large};
use crate::spool::{Spool, Zip};

pub struct Sources {
    pub(crate) code: CodeByKey,
    /// By the path as it is written, so that a folder which functions share is zipped once.
    pub(crate) zips: HashMap<String, Zip>,
    pub(crate) spool: Spool,
}

impl Sources {
    /// Paths are relative to `folder`.
    pub fn gather(code: &CodeByKey, folder: &Path) -> Result<Self> {
        let spool = Spool::default();
        let mut zips = HashMap::new();
        for (key, code) in code {
            if let Code::Path(written) = code
                && !zips.contains_key(written)
            {
                let path = folder.join(written);
                let zip = read(&path)
                    .with_context(|| format!("{key}: cannot ship {}", path.display()))?;
                zips.insert(written.clone(), spool.keep(&zip)?);
            }
        }
        Ok(Self {
            code: code.clone(),
            zips,
            spool,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.code.is_empty()
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(
        path.try_exists()?,
        "there is no such file or folder. A path is relative to the manifest, and an image must be in your own ECR"
    );
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        let zip = zip_folder(path)?;
        if zip.len() as u64 > ZIP_BYTES {
            return Err(too_large());
        }
        return Ok(zip);
    }
    ensure!(metadata.is_file(), "it is neither a file nor a folder");
    if metadata.len() > ZIP_BYTES {
        return Err(too_large());
    }
    let zip = fs::read(path)?;
    let has_files = ZipArchive::new(Cursor::new(&zip)).is_ok_and(|archive| !archive.is_empty());
    ensure!(
        has_files,
        "it is not a zip, or an empty one. To ship a single file, name the folder that holds it"
    );
    Ok(zip)
}
