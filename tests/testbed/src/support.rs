//! Small things that tests and helpers share.

use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use zip::write::SimpleFileOptions;

/// How long anything is waited for. It only ends a test that has failed, so it allows for a crowded machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(240);

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("the testbed is two folders deep")
}

/// Asks until the answer is `Some`. `what` completes "gave up waiting for".
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(50), Duration::from_millis(400)),
        )
        .await;
    }
}

/// A zip of these files. The same files give the same bytes.
pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
        archive.start_file(*name, options).expect("a new name");
        archive.write_all(content).expect("memory to write to");
    }
    archive.finish().expect("memory to write to").into_inner()
}

/// The names and contents in a zip, or `None` if it is not one.
pub fn unzip(bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
    let read = |index| {
        let mut file = archive.by_index(index).ok()?;
        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        Some((
            String::from_utf8_lossy(file.name_raw()).into_owned(),
            content,
        ))
    };
    (0..zip::ZipArchive::new(Cursor::new(bytes)).ok()?.len())
        .map(read)
        .collect()
}

pub(crate) fn decode_percent(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// The text of each element with this tag. The emulator's XML has no attributes where this is used.
pub(crate) fn elements<'a>(xml: &'a str, tag: &str) -> Vec<&'a str> {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    xml.split(&open)
        .skip(1)
        .filter_map(|rest| Some(rest.split_once(&close)?.0))
        .collect()
}
