//! Builds an earlier commit against the dependencies that are compiled already, so that the SDK is not compiled again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testbed::{BINARIES, repository};

use crate::installing::run;

/// Names a tree of that commit that is built already.
const BUILT_TREE: &str = "LAMBDA_RELEASE_EARLIER_TREE";

/// Exports `commit`, and builds its command line and its functions in that tree's target/debug. Returns the tree.
pub fn build(commit: &str) -> PathBuf {
    if let Some(tree) = std::env::var_os(BUILT_TREE) {
        return tree.into();
    }
    let this_program = std::env::current_exe().unwrap();
    let target = this_program.ancestors().nth(3).unwrap();
    let tree = target.join(commit);
    let archive = tree.with_extension("tar");
    fs::create_dir_all(tree.join("crates/features/src")).unwrap();
    let mut export = Command::new("git");
    export.current_dir(repository());
    run(export.args(["archive", commit, "--output"]).arg(&archive));
    run(Command::new("tar")
        .current_dir(&tree)
        .arg("-xf")
        .arg(&archive));

    fs::copy(repository().join("Cargo.lock"), tree.join("Cargo.lock")).unwrap();
    fs::write(tree.join("Cargo.toml"), workspace(&tree)).unwrap();
    fs::write(tree.join("crates/features/Cargo.toml"), todays_features()).unwrap();
    fs::write(tree.join("crates/features/src/lib.rs"), "").unwrap();
    let mut build = cargo(&tree);
    build.args(["build", "--workspace", "--bin", "lambda-release"]);
    for binary in BINARIES {
        build.args(["--bin", binary]);
    }
    // Only the finished programs go to the target folder, so today's are not overwritten.
    build.env("CARGO_BUILD_BUILD_DIR", target);
    run(build.env("CARGO_TARGET_DIR", tree.join("target")));
    tree
}

/// The tree's own Cargo.toml with today's profiles. Another version keeps its crates apart from today's.
fn workspace(tree: &Path) -> String {
    let old = fs::read_to_string(tree.join("Cargo.toml")).unwrap();
    let new = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    let before_profiles = &old[..old.find("[profile.").unwrap()];
    let profiles = &new[new.find("[profile.").unwrap()..];
    before_profiles.replacen("version = \"0.1.0\"", "version = \"0.0.0\"", 1) + profiles
}

/// What today's crates ask of one dependency.
#[derive(Default)]
struct Need {
    version: Value,
    default_features: bool,
    features: BTreeSet<String>,
}

/// A crate that asks of each dependency what today's crates ask of it. With other features, cargo compiles it anew.
fn todays_features() -> String {
    let metadata =
        run(cargo(repository()).args(["metadata", "--no-deps", "--format-version", "1"]));
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut needs: BTreeMap<String, Need> = BTreeMap::new();
    for package in list(&metadata["packages"]) {
        for dependency in list(&package["dependencies"]) {
            if !dependency["kind"].is_null() || !dependency["path"].is_null() {
                continue;
            }
            let need = needs.entry(text(&dependency["name"])).or_default();
            need.version = dependency["req"].clone();
            need.default_features |= dependency["uses_default_features"] == true;
            need.features
                .extend(list(&dependency["features"]).iter().map(text));
        }
    }
    let mut manifest = "[package]\nname = \"features\"\nedition = \"2024\"\n".to_owned();
    for (name, need) in needs {
        manifest += &format!(
            "[dependencies.{name}]\nversion = {}\ndefault-features = {}\nfeatures = {}\n",
            need.version,
            need.default_features,
            json!(need.features)
        );
    }
    manifest
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // `cargo test` describes this package in these. Build scripts watch them, and would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo.current_dir(folder);
    cargo
}
