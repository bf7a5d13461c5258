//! Builds an earlier commit against the dependencies that are compiled already, so that the SDK is not compiled again.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testbed::repository;

/// Exports `commit`, and builds its command line and its worker in that tree's target/debug. Returns the tree.
pub fn build(commit: &str) -> PathBuf {
    let target = std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(3)
        .unwrap()
        .to_owned();
    let (tree, archive) = (target.join(commit), target.join(format!("{commit}.tar")));
    fs::create_dir_all(tree.join("crates/features/src")).unwrap();
    run(Command::new("git")
        .current_dir(repository())
        .args(["archive", commit, "--output"])
        .arg(&archive));
    run(Command::new("tar")
        .current_dir(&tree)
        .arg("-xf")
        .arg(&archive));

    fs::copy(repository().join("Cargo.lock"), tree.join("Cargo.lock")).unwrap();
    fs::write(tree.join("Cargo.toml"), workspace(&tree)).unwrap();
    fs::write(tree.join("crates/features/Cargo.toml"), todays_features()).unwrap();
    fs::write(tree.join("crates/features/src/lib.rs"), "").unwrap();
    // Only the finished programs go to the target folder, so today's are not overwritten.
    let mut build = cargo(&tree);
    build.args([
        "build",
        "--offline",
        "--workspace",
        "--bin",
        "lambda-release",
        "--bin",
        "release-worker",
    ]);
    run(build
        .env("CARGO_BUILD_BUILD_DIR", target)
        .env("CARGO_TARGET_DIR", tree.join("target")));
    tree
}

/// The tree's own Cargo.toml with today's profiles. Another version keeps its crates apart from today's.
fn workspace(tree: &Path) -> String {
    let [old, new] =
        [tree, repository()].map(|root| fs::read_to_string(root.join("Cargo.toml")).unwrap());
    let [old_profiles, new_profiles] = [&old, &new].map(|text| text.find("[profile.").unwrap());
    old[..old_profiles].replacen("version = \"0.1.0\"", "version = \"0.0.0\"", 1)
        + &new[new_profiles..]
}

/// A crate that asks of each dependency what today's crates ask of it. With other features, cargo compiles it anew.
fn todays_features() -> String {
    let metadata =
        run(cargo(repository()).args(["metadata", "--no-deps", "--format-version", "1"]));
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let all = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["dependencies"].as_array().unwrap());
    let needed: Vec<_> = all
        .filter(|it| it["kind"].is_null() && it["path"].is_null())
        .collect();
    let names: BTreeSet<_> = needed
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    let lines = names.into_iter().map(|name| {
        let uses: Vec<_> = needed.iter().filter(|it| it["name"] == name).collect();
        let features = json!(uses.iter().flat_map(|it| it["features"].as_array().unwrap()).collect::<Vec<_>>());
        let (version, defaults) = (&uses[0]["req"], uses.iter().any(|it| it["uses_default_features"] == true));
        format!("{name} = {{ version = {version}, default-features = {defaults}, features = {features} }}\n")
    });
    format!(
        "[package]\nname = \"features\"\nedition = \"2024\"\n[dependencies]\n{}",
        lines.collect::<String>()
    )
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // `cargo test` describes this package in these. Build scripts watch them, and would run again.
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in
        names.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo.current_dir(folder);
    cargo
}

fn run(command: &mut Command) -> String {
    let output = command
        .stderr(std::process::Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap()
}
