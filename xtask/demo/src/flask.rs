//! A Flask application, packaged for Lambda with its dependencies.

use std::fs;
use std::path::Path;

use testbed::{tool, zip};

const APPLICATION: &str = include_str!("../orders.py");
/// Part of the environment, and no dependency of the application.
const LEFT_OUT: [&str; 4] = ["__pycache__", "pip", "pkg_resources", "setuptools"];

/// A zip whose handler is `index.handler`.
pub fn package() -> Vec<u8> {
    let libraries = tool("flask", "python").with_file_name("../lib");
    let python = entries(&libraries).next().expect("a version of Python");
    let mut files = vec![("index.py".to_owned(), APPLICATION.into())];
    add_folder(&python.path().join("site-packages"), "", &mut files);
    let borrowed: Vec<_> = files
        .iter()
        .map(|(name, content)| (name.as_str(), content.as_slice()))
        .collect();
    zip(&borrowed)
}

fn add_folder(folder: &Path, prefix: &str, files: &mut Vec<(String, Vec<u8>)>) {
    for entry in entries(folder) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if LEFT_OUT.contains(&name.as_str()) {
            continue;
        }
        if entry.path().is_dir() {
            add_folder(&entry.path(), &format!("{prefix}{name}/"), files);
        } else {
            let content = fs::read(entry.path()).expect("a readable file");
            files.push((format!("{prefix}{name}"), content));
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    let entries = fs::read_dir(folder).expect("a readable folder");
    entries.map(|entry| entry.expect("a readable folder"))
}
