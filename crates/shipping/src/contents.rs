//! What a zip holds, as Lambda will unpack it.

use std::collections::{BTreeMap, HashSet};
use std::io::{Read, Seek};

use anyhow::{Result, ensure};
use zip::{System, ZipArchive};

use crate::binary::{self, Binary};
use crate::secrets::{self, is_in_dependency, is_secret};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
const LONGEST_RECORD: u64 = 8 << 20;

#[derive(Default)]
pub struct Contents {
    /// By path. A folder need not have an entry.
    pub(crate) entries: BTreeMap<String, Entry>,
    /// The files that may hold secrets.
    pub(crate) secrets: Vec<String>,
}

pub(crate) struct Entry {
    pub kind: Kind,
    /// `None` if the zip was made on a system that has no modes.
    pub mode: Option<u32>,
    /// Looked for only in files that Lambda or a runtime would load.
    pub binary: Option<Binary>,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link(String),
}

impl Contents {
    pub fn of(zip: impl Read + Seek) -> Result<Self> {
        let mut zip = ZipArchive::new(zip)?;
        ensure!(!zip.is_empty(), "the zip is empty");
        let mut contents = Self::default();
        let mut installed = HashSet::new();
        for index in 0..zip.len() {
            let listed = zip.by_index_data(index)?;
            let path = tidied(&String::from_utf8_lossy(listed.name_raw()));
            let is_link = listed.is_symlink();
            let is_folder = listed.is_dir();
            let mode = match listed.system() {
                System::Unix => listed.unix_mode(),
                _ => None,
            };
            let mut text = |limit| {
                let bytes = start_of(&mut zip, index, limit);
                String::from_utf8_lossy(&bytes).into_owned()
            };
            let kind = if is_link {
                Kind::Link(text(4096))
            } else if is_folder {
                Kind::Folder
            } else {
                Kind::File
            };
            if secrets::is_pip_record(&path) {
                installed.extend(secrets::recorded_files(&path, &text(LONGEST_RECORD)));
            }
            if kind == Kind::File
                && !is_in_dependency(&path)
                && is_secret(&path, || text(secrets::BYTES_TO_READ))
            {
                contents.secrets.push(path.clone());
            }
            let mut binary = None;
            if kind == Kind::File && may_be_loaded(&path) {
                binary = Binary::of(&start_of(&mut zip, index, binary::HEADER_BYTES));
            }
            // An entry for the top folder changes nothing.
            if !path.is_empty() {
                contents.entries.insert(path, Entry { kind, mode, binary });
            }
        }
        contents.secrets.retain(|path| !installed.contains(path));
        Ok(contents)
    }

    /// Its files and links, in order.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.kind != Kind::Folder)
            .map(|(path, _)| path.as_str())
    }

    /// The file that opening `path` would give.
    pub(crate) fn file(&self, path: &str) -> Option<&Entry> {
        let entry = self.entries.get(&self.without_links(path)?)?;
        if entry.kind == Kind::File {
            Some(entry)
        } else {
            None
        }
    }

    /// The paths below a folder, from there on.
    pub(crate) fn below(&self, folder: &str) -> Vec<&str> {
        let Some(mut prefix) = self.without_links(folder) else {
            return Vec::new();
        };
        if !prefix.is_empty() {
            prefix.push('/');
        }
        self.entries
            .range(prefix.clone()..)
            .map_while(|(path, _)| path.strip_prefix(&prefix))
            .collect()
    }

    /// `None` if the path leaves the zip, or its links go round.
    fn without_links(&self, path: &str) -> Option<String> {
        let mut reached = Vec::new();
        let mut ahead: Vec<_> = path.rsplit('/').collect();
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => _ = reached.pop()?,
                _ => reached.push(part),
            }
            if let Some(entry) = self.entries.get(&reached.join("/"))
                && let Kind::Link(target) = &entry.kind
            {
                links += 1;
                if links > MOST_LINKS || target.starts_with('/') {
                    return None;
                }
                reached.pop();
                ahead.extend(target.rsplit('/'));
            }
        }
        Some(reached.join("/"))
    }
}

/// Some tools write `./index.js`, and some on Windows `lib\util.js`.
fn tidied(name: &str) -> String {
    let parts = name.split(['/', '\\']);
    let parts: Vec<_> = parts.filter(|part| !matches!(*part, "" | ".")).collect();
    parts.join("/")
}

/// `bootstrap` may be a link to a program of any name, so each file with no extension counts.
fn may_be_loaded(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    is_native_module(name) || !name.contains('.')
}

pub(crate) fn is_native_module(path: &str) -> bool {
    path.ends_with(".so") || path.ends_with(".node") || path.ends_with(".pyd")
}

/// Empty if it is compressed in a way that only Lambda may know.
fn start_of(zip: &mut ZipArchive<impl Read + Seek>, index: usize, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Ok(file) = zip.by_index(index) {
        _ = file.take(limit).read_to_end(&mut bytes);
    }
    bytes
}
