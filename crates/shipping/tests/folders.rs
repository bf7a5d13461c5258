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
        (".babelrc", 0o600),
        ("café.txt", 0o640),
    ]);
    assert_eq!(
        listing(files.path()),
        [
            "100644 .babelrc: in .babelrc",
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

fn plain(names: &[&str]) -> TempDir {
    let files: Vec<_> = names.iter().map(|name| (*name, 0o644)).collect();
    folder(&files)
}

fn write(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn link(folder: &TempDir, name: &str, target: &str) {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

fn names(folder: &Path) -> Vec<String> {
    let contents = shipping::Contents::of(Cursor::new(zip_folder(folder).unwrap())).unwrap();
    contents.files().map(str::to_owned).collect()
}

fn refusal(folder: &Path) -> String {
    format!("{:#}", zip_folder(folder).map(drop).unwrap_err())
}

#[test]
fn each_kind_of_secret_is_refused_by_name_until_the_ignore_file_decides() {
    for (name, content) in [
        (".env", "A=1"),
        ("config/.ENV.production", "A=1"),
        (".envrc", "A=1"),
        (".aws/credentials", ""),
        (".aws/sso/cache/1a.json", ""),
        (
            ".npmrc",
            "fund=false\r\n//example.com/:_authToken = abc\r\n",
        ),
        ("keys/id_ed25519", ""),
        ("tls/server.key", "-----BEGIN EC PRIVATE KEY-----"),
        ("infra/terraform.tfstate", ""),
        ("terraform.tfstate.backup", ""),
    ] {
        let files = plain(&["index.js"]);
        write(&files, name, content);
        assert!(
            refusal(files.path()).contains(&format!(": {name}. ")),
            "{name}"
        );
        write(&files, ".lambdaignore", format!("/{name}\n"));
        assert_eq!(names(files.path()), ["index.js"]);
        write(&files, ".lambdaignore", format!("!/{name}\n"));
        assert!(names(files.path()).contains(&name.to_owned()), "{name}");
    }
}

#[test]
fn examples_public_keys_and_a_dependencys_own_files_are_no_secrets() {
    let files = plain(&[
        ".env.example",
        ".env.local.sample",
        "id_rsa.pub",
        "credentials",
        "node_modules/bottleneck/.env",
        "node_modules/@scope/ssh/test/id_rsa",
        "dotenv/tests/.env",
    ]);
    write(&files, ".npmrc", "//example.com/:_authToken=${NPM_TOKEN}");
    write(&files, "certifi/cacert.pem", "-----BEGIN CERTIFICATE-----");
    let record = "dotenv/__init__.py,,\r\ndotenv/tests/.env,sha256=a,1\r\n";
    write(&files, "dotenv-1.0.dist-info/RECORD", record);
    assert_eq!(names(files.path()).len(), 10);

    write(&files, "dotenv/.env", "A=1");
    assert!(refusal(files.path()).contains(": dotenv/.env. "));
}

#[test]
fn a_link_does_not_hide_a_secret() {
    for (name, target, named) in [
        ("deploy", "../home/.ssh/id_rsa", "deploy"),
        ("settings", "../home/.aws", "settings/credentials"),
        (
            "node_modules/shared",
            "../../shared",
            "node_modules/shared/.env",
        ),
    ] {
        let files = plain(&[
            "dist/index.js",
            "home/.ssh/id_rsa",
            "home/.aws/credentials",
            "shared/.env",
        ]);
        link(&files, &format!("dist/{name}"), target);
        let refusal = refusal(&files.path().join("dist"));
        assert!(refusal.contains(&format!(": {named}. ")), "{refusal}");
    }
}

#[test]
fn taking_in_files_by_a_wildcard_does_not_ask_for_their_secrets() {
    for rules in [
        "*\n!config/\n!config/**\n",
        "*\n!*/\n!*.json\n",
        "!.env.?son",
        "!.env.[a-z]son",
    ] {
        let files = plain(&["config/app.json", "config/.env.json"]);
        write(&files, ".lambdaignore", rules);
        assert!(
            refusal(files.path()).contains(": config/.env.json. "),
            "{rules}"
        );
    }
}

#[test]
fn a_link_to_what_is_left_out_is_refused_unless_a_package_manager_made_it() {
    let files = plain(&["index.js", "env/prod.json", "node_modules/typescript/tsc"]);
    link(&files, "node_modules/.bin/tsc", "../typescript/tsc");
    link(
        &files,
        "config/app.json",
        "../node_modules/current/prod.json",
    );
    link(&files, "node_modules/current", "../env");
    for rule in ["env/", "prod.json"] {
        write(&files, ".lambdaignore", rule);
        let refused = refusal(files.path());
        assert!(
            refused.starts_with("config/app.json is a link that needs env"),
            "{refused}"
        );
    }
    write(&files, ".lambdaignore", "env/\nconfig/\ntypescript/");
    assert_eq!(
        names(files.path()),
        ["index.js", "node_modules/.bin/tsc", "node_modules/current"]
    );
}

#[test]
fn the_ignore_file_reads_alike_however_it_was_saved() {
    let text = "tests/\n\n# Maps\n*.map  \n!keep.map\n/café.txt\nbroken";
    let windows = text.replace('\n', "\r\n");
    let wide = format!("\u{feff}{windows}");
    let wide: Vec<_> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, saved) in [
        (".lambdaignore", text.as_bytes().to_vec()),
        (".lambdaignore", format!("\u{feff}{windows}").into_bytes()),
        (".lambdaignore", text.replace('\n', "\r").into_bytes()),
        (".LambdaIgnore", wide),
    ] {
        let files = plain(&["a.js", "a.map", "keep.map", "café.txt", "lib/tests/.env"]);
        write(&files, ".gitignore", "a.js");
        link(&files, "broken", "../gone");
        write(&files, name, saved);
        assert_eq!(names(files.path()), [".gitignore", "a.js", "keep.map"]);
    }
}

#[test]
fn an_ignore_file_that_cannot_be_read_is_refused_with_the_cause() {
    let files = plain(&["a.js"]);
    write(&files, ".lambdaignore", "tests/\n[z-a]\n");
    assert!(refusal(files.path()).contains(".lambdaignore:2"));
    write(&files, ".lambdaignore", b"caf\xe9.txt");
    assert!(refusal(files.path()).contains("not valid UTF-8"));
}

#[test]
fn a_linked_package_is_refused_if_its_copy_would_miss_a_dependency() {
    let files = plain(&["app/index.js", "store/node_modules/inner/index.js"]);
    let description = r#"{"dependencies": {"inner": "1", "absent": "1"}}"#;
    write(&files, "store/node_modules/outer/package.json", description);
    link(
        &files,
        "app/node_modules/outer",
        "../../store/node_modules/outer",
    );
    let app = files.path().join("app");
    let refused = refusal(&app);
    assert!(
        refused.starts_with("node_modules/outer is a link"),
        "{refused}"
    );
    assert!(refused.contains("needs inner"), "{refused}");

    // Another version of it will not do.
    write(&files, "app/node_modules/inner/index.js", "");
    assert!(refusal(&app).contains("needs inner"));

    fs::remove_dir_all(app.join("node_modules/inner")).unwrap();
    link(
        &files,
        "app/node_modules/inner",
        "../../store/node_modules/inner",
    );
    assert!(names(&app).contains(&"node_modules/inner/index.js".to_owned()));
}

#[test]
fn the_link_that_pnpm_deploy_leaves_to_its_source_ships_nothing() {
    for (out, way_back) in [("out", "../../../../app"), ("app/dist", "../../../..")] {
        let files = plain(&["app/.env", "app/notes.txt", "util/index.js"]);
        write(&files, &format!("{out}/package.json"), r#"{"name": "app"}"#);
        let hoisted = "node_modules/.pnpm/node_modules";
        link(&files, &format!("{out}/{hoisted}/app"), way_back);
        let util = files.path().join("util");
        link(
            &files,
            &format!("{out}/{hoisted}/util"),
            util.to_str().unwrap(),
        );
        let shipped = names(&files.path().join(out));
        assert_eq!(
            shipped,
            [&format!("{hoisted}/util/index.js"), "package.json"]
        );
    }
}

#[test]
fn links_that_would_multiply_a_folder_without_end_are_refused() {
    let files = plain(&["p30/index.js"]);
    for from in 0..30 {
        for to in from + 1..=30 {
            link(&files, &format!("p{from}/p{to}"), &format!("../p{to}"));
        }
    }
    assert!(refusal(&files.path().join("p0")).contains("over 100 copies"));
}

#[test]
fn a_very_deep_folder_is_zipped() {
    let name = format!("{}index.js", "d/".repeat(1500));
    let files = plain(&[&name]);
    assert_eq!(names(files.path()), [name]);
}
