//! Keeps zips on disk until they are uploaded, so that memory does not grow with the number of functions.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

/// One file with no name, which is gone however the process ends. It is made on first use.
#[derive(Default)]
pub(crate) struct Spool(Mutex<Option<File>>);

/// A copy that cannot change between its hashing and its upload.
#[derive(Clone)]
pub(crate) struct Zip {
    /// In base64.
    pub sha256: String,
    pub bytes: u64,
    offset: u64,
}

impl Spool {
    pub fn keep(&self, zip: &[u8]) -> Result<Zip> {
        let offset = self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(zip)?;
            Ok(offset)
        })?;
        Ok(Zip {
            sha256: BASE64_STANDARD.encode(Sha256::digest(zip)),
            bytes: zip.len() as u64,
            offset,
        })
    }

    pub fn read(&self, zip: &Zip) -> Result<Vec<u8>> {
        let mut content = vec![0; zip.bytes as usize];
        self.with_file(|file| {
            file.seek(SeekFrom::Start(zip.offset))?;
            file.read_exact(&mut content)
        })?;
        Ok(content)
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> Result<T> {
        let mut slot = self.0.lock().expect("no holder of this lock panics");
        let file = match slot.take() {
            Some(file) => Ok(file),
            None => tempfile::tempfile(),
        };
        let outcome = file.and_then(|file| work(slot.insert(file)));
        outcome.with_context(|| {
            let folder = std::env::temp_dir();
            format!("cannot use a temporary file in {}", folder.display())
        })
    }
}
