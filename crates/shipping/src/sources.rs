//! A manifest's `Code` and `CodeFrom`, with whatever is on disk zipped and hashed.

use std::collections::HashMap;
use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use manifest::{Code, CodeByKey};

use crate::bucket::Bucket;
use crate::contents::Contents;
use crate::folder::zip_folder;
use crate::limits::{UNZIPPED_BYTES, too_large};
use crate::spool::{Spool, Zip};

pub struct Sources {
    pub(crate) code: CodeByKey,
    /// By the path as it is written, so that a folder which functions share is zipped once.
    pub(crate) zips: HashMap<String, LocalCode>,
    pub(crate) spool: Spool,
    pub(crate) bucket: Option<Bucket>,
}

pub(crate) struct LocalCode {
    pub zip: Zip,
    pub contents: Rc<Contents>,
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
                let local = read(&path, &spool)
                    .with_context(|| format!("{key}: cannot ship {}", path.display()))?;
                zips.insert(written.clone(), local);
            }
        }
        Ok(Self {
            code: code.clone(),
            zips,
            spool,
            bucket: None,
        })
    }

    /// Lets a zip that Lambda does not take directly go through this bucket.
    pub fn with_bucket(self, name: Option<&str>) -> Self {
        Self {
            bucket: name.map(Bucket::named),
            ..self
        }
    }

    pub fn is_empty(&self) -> bool {
        self.code.is_empty()
    }
}

fn read(path: &Path, spool: &Spool) -> Result<LocalCode> {
    ensure!(
        path.try_exists()?,
        "there is no such file or folder. A path is relative to the manifest, and an image must be in your own ECR"
    );
    let metadata = fs::metadata(path)?;
    let bytes = if metadata.is_dir() {
        zip_folder(path)?
    } else {
        ensure!(metadata.is_file(), "it is neither a file nor a folder");
        if metadata.len() > UNZIPPED_BYTES {
            return Err(too_large());
        }
        fs::read(path)?
    };
    let Ok(mut contents) = Contents::of(Cursor::new(&bytes)) else {
        bail!(
            "it is not a zip, or an empty one. To ship a single file, name the folder that holds it"
        );
    };
    if metadata.is_dir() {
        // Those that are still there were asked for by name.
        contents.secrets.clear();
    }
    Ok(LocalCode {
        zip: spool.keep(&bytes)?,
        contents: Rc::new(contents),
    })
}
