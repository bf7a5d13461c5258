//! What is inside an artifact: a zip, or a bare file.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Write};

use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

/// Above Lambda's 6 MB for a payload, the largest file that any action can use.
const FILE_LIMIT_MB: u64 = 8;
const FILE_LIMIT: u64 = FILE_LIMIT_MB << 20;
const NAMES_SHOWN: usize = 8;

/// Which file of a zip to read. A bare file is read whatever is wanted.
#[derive(Clone, Debug)]
pub enum Wanted {
    Only,
    Named(String),
    /// The file of this name, or else the only one.
    Usual(&'static str),
}

pub(crate) struct TextFile {
    /// `None` for a bare file.
    pub name: Option<String>,
    pub text: String,
}

struct Entry {
    index: usize,
    path: String,
}

pub(crate) fn read(artifact: File, wanted: &Wanted) -> Result<TextFile, String> {
    let mut artifact = BufReader::new(artifact);
    // Object keys have no extension, so only the signature tells.
    let start = artifact
        .fill_buf()
        .map_err(|error| format!("cannot read it: {error}"))?;
    if !start.starts_with(b"PK\x03\x04") && !start.starts_with(b"PK\x05\x06") {
        return Ok(TextFile {
            name: None,
            text: text_of(artifact, "the file")?,
        });
    }
    let corrupt = |error| format!("the zip is corrupt or cannot be opened ({error})");
    let mut zip = ZipArchive::new(artifact).map_err(corrupt)?;
    let files = files_in(&zip).map_err(corrupt)?;
    let Entry { index, path } = choose(&files, wanted)?;
    let text = text_of(zip.by_index(*index).map_err(corrupt)?, path)?;
    Ok(TextFile {
        name: Some(path.clone()),
        text,
    })
}

fn files_in(zip: &ZipArchive<BufReader<File>>) -> ZipResult<Vec<Entry>> {
    let mut files = Vec::new();
    for (index, name) in zip.file_names().enumerate() {
        let path = tidy(&name?);
        if !path.is_empty() && !path.ends_with('/') && !is_clutter(&path) {
            files.push(Entry { index, path });
        }
    }
    Ok(files)
}

/// Windows tools write backslashes, and some others a leading `./`.
fn tidy(path: &str) -> String {
    path.replace('\\', "/").trim_start_matches("./").to_owned()
}

/// What macOS and Windows add to a folder unasked.
fn is_clutter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    path.starts_with("__MACOSX/")
        || name.starts_with("._")
        || [".DS_Store", "Thumbs.db", "desktop.ini"].contains(&name)
}

fn choose<'a>(files: &'a [Entry], wanted: &Wanted) -> Result<&'a Entry, String> {
    let found = match wanted {
        Wanted::Only => None,
        Wanted::Named(name) => find(files, &tidy(name)),
        Wanted::Usual(name) => find(files, name),
    };
    match (found, wanted, files) {
        (Some(file), ..) => Ok(file),
        (None, _, []) => Err("the zip holds no file".to_owned()),
        (None, Wanted::Named(name), _) => Err(format!(
            "the zip has no file {name}; it holds {}",
            listing(files)
        )),
        (None, _, [only]) => Ok(only),
        (None, Wanted::Usual(name), _) => Err(format!(
            "the zip has no {name}; it holds {}. Name the one to read with File in UserParameters",
            listing(files)
        )),
        (None, Wanted::Only, _) => Err(format!(
            "the zip holds {} files: {}. Name the one to read with File in UserParameters",
            files.len(),
            listing(files)
        )),
    }
}

/// Also finds a file in a zipped folder, and one whose name alone matches in another letter case.
fn find<'a>(files: &'a [Entry], name: &str) -> Option<&'a Entry> {
    find_at(files, name).or_else(|| {
        let folder = zipped_folder(files)?;
        find_at(files, &format!("{folder}/{name}"))
    })
}

fn find_at<'a>(files: &'a [Entry], path: &str) -> Option<&'a Entry> {
    let alike: Vec<_> = files
        .iter()
        .filter(|file| file.path.eq_ignore_ascii_case(path))
        .collect();
    match alike[..] {
        [only] => Some(only),
        _ => alike.into_iter().find(|file| file.path == path),
    }
}

/// The folder that holds every file, if one does.
fn zipped_folder(files: &[Entry]) -> Option<&str> {
    let folder = top_folder(files.first()?)?;
    if files.iter().all(|file| top_folder(file) == Some(folder)) {
        Some(folder)
    } else {
        None
    }
}

fn top_folder(file: &Entry) -> Option<&str> {
    let (folder, _) = file.path.split_once('/')?;
    Some(folder)
}

fn listing(files: &[Entry]) -> String {
    let shown: Vec<_> = files
        .iter()
        .take(NAMES_SHOWN)
        .map(|file| file.path.as_str())
        .collect();
    match files.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The limit is applied while reading, since the size that a zip declares may be false.
fn text_of(file: impl Read, name: &str) -> Result<String, String> {
    let mut bytes = Vec::new();
    file.take(FILE_LIMIT + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| format!("{name} is corrupt ({error})"))?;
    if bytes.len() as u64 > FILE_LIMIT {
        return Err(format!(
            "{name} is larger than the limit of {FILE_LIMIT_MB} MB"
        ));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(format!(
            "{name} is corrupt, or is not text: save it as UTF-8"
        )),
    }
}

pub(crate) fn pack(output: &str) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().unix_permissions(0o644);
    zip.start_file("output.json", options)?;
    zip.write_all(output.as_bytes())?;
    Ok(zip.finish()?.into_inner())
}
