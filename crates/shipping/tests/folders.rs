//! What a folder zips to.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::io::{Cursor, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use shipping::zip_folder;
use tempfile::{TempDir, tempdir};

fn folder(files: &[(&str, u32)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, mode) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("in {name}")).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(*mode)).unwrap();
    }
    folder
}

/// Each entry's mode, name and content.
fn listing(folder: &Path) -> Vec<String> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip_folder(folder).unwrap())).unwrap();
    let entries = (0..zip.len()).map(|index| {
        let (mut entry, mut content) = (zip.by_index(index).unwrap(), String::new());
        entry.read_to_string(&mut content).unwrap();
        format!(
            "{:o} {}: {content}",
            entry.unix_mode().unwrap(),
            String::from_utf8_lossy(entry.name_raw())
        )
    });
    entries.collect()
}

#[test]
fn times_order_umask_and_git_do_not_change_the_bytes() {
    let first = folder(&[
        ("a.py", 0o644),
        ("lib/b.py", 0o644),
        ("run", 0o755),
        (".git/config", 0o644),
    ]);
    let second = folder(&[("run", 0o700), ("lib/b.py", 0o600), ("a.py", 0o664)]);
    File::open(second.path().join("a.py"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    fs::create_dir(second.path().join("empty")).unwrap();
    assert_eq!(
        zip_folder(first.path()).unwrap(),
        zip_folder(second.path()).unwrap()
    );
}

#[test]
fn everyone_may_read_and_a_bootstrap_is_executable() {
    let files = folder(&[
        ("bootstrap", 0o600),
        ("bin/tool", 0o700),
        (".env", 0o600),
        ("café.txt", 0o640),
    ]);
    assert_eq!(
        listing(files.path()),
        [
            "100644 .env: in .env",
            "100755 bin/tool: in bin/tool",
            "100755 bootstrap: in bootstrap",
            "100644 café.txt: in café.txt"
        ]
    );
}

#[test]
fn a_link_that_stays_inside_is_kept_and_any_other_is_followed() {
    let files = folder(&[
        ("dist/store/left/index.js", 0o644),
        ("shared/util.js", 0o644),
    ]);
    let dist = files.path().join("dist");
    symlink("../store/left", dist.join("store/right")).unwrap();
    symlink("../shared", dist.join("shared")).unwrap();
    symlink(
        "../dist/store/left/index.js",
        files.path().join("shared/back.js"),
    )
    .unwrap();
    assert_eq!(
        listing(&dist),
        [
            "100644 shared/back.js: in dist/store/left/index.js",
            "100644 shared/util.js: in shared/util.js",
            "100644 store/left/index.js: in dist/store/left/index.js",
            "120777 store/right: ../store/left",
        ]
    );
}

#[test]
fn an_empty_folder_a_loop_a_broken_link_and_too_much_are_refused() {
    let refusal = |prepare: &dyn Fn(&Path) -> std::io::Result<()>| {
        let folder = tempdir().unwrap();
        prepare(folder.path()).unwrap();
        zip_folder(folder.path()).unwrap_err().to_string()
    };
    assert!(refusal(&|_| Ok(())).contains("holds no files"));
    assert!(
        refusal(&|at| symlink(at, at.join("again"))).contains("links to a folder that holds it")
    );
    assert!(refusal(&|at| symlink("../gone", at.join("broken"))).contains("cannot read"));
    assert!(
        refusal(&|at| File::create(at.join("model"))?.set_len(251 << 20))
            .contains("limit of 250 MB")
    );
}
