//! The well-known kinds of files that hold secrets. Paths have `/` between their parts.

/// Enough for the top of any settings file or key.
pub(crate) const BYTES_TO_READ: u64 = 64 << 10;

const ENDINGS: [&str; 11] = [
    "/.aws/credentials",
    "/.git-credentials",
    "/.netrc",
    "/.pypirc",
    "/id_dsa",
    "/id_ecdsa",
    "/id_ecdsa_sk",
    "/id_ed25519",
    "/id_ed25519_sk",
    "/id_rsa",
    ".tfstate",
];
const PARTS: [&str; 3] = ["/.aws/cli/cache/", "/.aws/sso/cache/", ".tfstate."];
const EXAMPLES: [&str; 7] = [
    "defaults", "dist", "example", "examples", "sample", "schema", "template",
];
const DEPENDENCY_FOLDERS: [&str; 4] = ["dist-packages", "node_modules", "site-packages", "vendor"];

/// `read` gives the start of the file. It is called only where the name leaves a doubt.
pub(crate) fn is_secret(path: &str, read: impl FnOnce() -> String) -> bool {
    let path = format!("/{}", path.to_ascii_lowercase());
    let name = path.rsplit('/').next().unwrap_or_default();
    if name.starts_with(".env") {
        let mut words = name.split(['.', '-', '_']);
        return !words.any(|word| EXAMPLES.contains(&word));
    }
    if name == ".npmrc" {
        return read().lines().any(holds_npm_token);
    }
    if name.ends_with(".pem") || name.ends_with(".key") {
        return read().contains("PRIVATE KEY-----");
    }
    ENDINGS.iter().any(|ending| path.ends_with(ending))
        || PARTS.iter().any(|part| path.contains(part))
}

/// A token that comes from a variable, as in `${NPM_TOKEN}`, is not in the file.
fn holds_npm_token(line: &str) -> bool {
    let Some((key, value)) = line.split_once('=') else {
        return false;
    };
    let key = key.trim().to_ascii_lowercase();
    let value = value.trim().trim_matches(['"', '\'']);
    let endings = ["_auth", "_authtoken", "_password"];
    let is_credential = endings.iter().any(|ending| key.ends_with(ending));
    is_credential && !value.is_empty() && !value.starts_with("${")
}

/// Whether the path leads into a package that a package manager has installed.
pub(crate) fn is_in_dependency(path: &str) -> bool {
    // The last two are the file, and at least the package's own folder.
    let mut folders = path.rsplit('/').skip(2);
    folders.any(|folder| DEPENDENCY_FOLDERS.contains(&folder))
}

/// `pip install --target` mixes packages with the function's own files, and lists each one's files in such a file.
pub(crate) fn is_pip_record(path: &str) -> bool {
    path.ends_with(".dist-info/RECORD")
}

/// The paths of the files that the record at `path` lists.
pub(crate) fn recorded_files(path: &str, record: &str) -> Vec<String> {
    let target = match path.rsplitn(3, '/').nth(2) {
        Some(folder) => format!("{folder}/"),
        None => String::new(),
    };
    let files = record.lines().filter_map(|line| line.split(',').next());
    files.map(|file| format!("{target}{file}")).collect()
}
