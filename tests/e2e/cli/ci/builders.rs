//! What real build tools make is shipped with no refusal and no warning.

use std::process::Command;

use aws_sdk_lambda::types::LayerVersionContentInput;
use serde_json::{Value, json};
use testbed::{Function, Testbed, repository, zip};

use super::super::{apply, assert_exit, json, run};
use super::{answer, built, manifest_of, released, uploads, with_upload_rights};
use crate::installing;

const USES_MS: &str = "exports.handler = async () => require('ms')('2s');";

/// Runs a script in the test's folder, with the pinned tools.
fn build(bed: &Testbed, script: &str) {
    let tools = ["node-builders", "build"]
        .map(|set| repository().join("target/tools").join(set).join("bin"));
    assert!(
        tools[0].exists(),
        "`cargo xtask test --slow builders` installs the tools"
    );
    let inherited = std::env::var_os("PATH").unwrap();
    let path = tools.into_iter().chain(std::env::split_paths(&inherited));
    installing::run(
        Command::new("sh")
            .args(["-ec", script])
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("npm_config_audit", "false")
            .env("npm_config_update_notifier", "false")
            .env_remove("CARGO_TARGET_DIR")
            .current_dir(bed.folder()),
    );
}

async fn running(bed: &Testbed, name: &str, runtime: &str, handler: &str) -> Function {
    let function = released(bed, name).await;
    let update = bed.lambda().update_function_configuration();
    let update = update
        .function_name(function.name())
        .runtime(runtime.into());
    update.handler(handler).send().await.unwrap();
    function.settle().await;
    function
}

fn shipping(bed: &Testbed, function: &Function, code: &str) -> String {
    let entry = json!({"FunctionName": function.name(), "Code": code});
    manifest_of(bed, "release.yaml", &[entry], "")
}

/// Returns the files that would be shipped.
async fn assert_sound(bed: &Testbed, function: &Function, code: &str) -> Vec<Value> {
    let planned = json(bed, &["plan", &shipping(bed, function, code), "--files"]).await;
    assert_eq!(planned["Warnings"], json!([]), "{code}");
    assert_eq!(planned["Uploads"][0]["From"], code);
    planned["Files"][code].as_array().unwrap().clone()
}

async fn assert_answers(bed: &Testbed, function: &Function, code: &str, wanted: Value) {
    assert_sound(bed, function, code).await;
    apply(bed, &shipping(bed, function, code)).await;
    assert_eq!(answer(function, "live").await, wanted, "{code}");
}

#[tokio::test]
#[ignore = "runs npm, esbuild and pnpm"]
async fn slow_what_npm_esbuild_and_pnpm_make_is_shipped() {
    let bed = with_upload_rights().await;
    let function = running(&bed, "node", "nodejs22.x", "index.handler").await;
    let dependencies = json!({"ms": "2.1.3", "express": "5.1.0", "bottleneck": "2.19.5"});
    bed.file(
        "npm/package.json",
        json!({"dependencies": dependencies}).to_string(),
    );
    bed.file("npm/index.js", USES_MS);
    build(
        &bed,
        "cd npm; npm install --package-lock-only; npm ci --omit=dev --ignore-scripts
        esbuild index.js --bundle --platform=node --sourcemap --outdir=../bundle",
    );
    assert_answers(&bed, &function, "npm", json!(2000)).await;
    assert_answers(&bed, &function, "bundle", json!(2000)).await;

    let app = json!({"name": "app", "version": "1.0.0", "files": ["index.js"], "dependencies": {"shared": "workspace:*"}});
    let shared = json!({"name": "shared", "version": "1.0.0", "dependencies": {"ms": "2.1.3"}});
    bed.file("pnpm/pnpm-workspace.yaml", "packages: [app, shared]");
    bed.file("pnpm/package.json", "{}");
    bed.file("pnpm/app/package.json", app.to_string());
    bed.file("pnpm/app/index.js", "module.exports = require('shared');");
    bed.file("pnpm/app/.env", "PASSWORD=1");
    bed.file("pnpm/shared/package.json", shared.to_string());
    bed.file("pnpm/shared/index.js", USES_MS);
    build(
        &bed,
        "cd pnpm; pnpm install; pnpm --filter app deploy --legacy --prod out",
    );
    let files = assert_sound(&bed, &function, "pnpm/out").await;
    assert!(!json!(files).to_string().contains(".env"));

    // The emulator unpacks a link as a file, so the version's own zip is run here.
    apply(&bed, &shipping(&bed, &function, "pnpm/out")).await;
    let upload = uploads(&bed).pop().unwrap();
    bed.file("shipped.base64", upload.body["ZipFile"].as_str().unwrap());
    build(
        &bed,
        "rm -r pnpm; base64 -d shipped.base64 > shipped.zip; unzip -q shipped.zip -d task
        node -e \"require('./task').handler().then((ms) => process.exit(ms === 2000 ? 0 : 1))\"",
    );
}

#[tokio::test]
#[ignore = "runs pip"]
async fn slow_what_pip_installs_is_shipped() {
    let bed = with_upload_rights().await;
    let function = released(&bed, "python").await;
    let source =
        "import botocore, certifi\ndef handler(event, context):\n    return certifi.__version__";
    bed.file("dist/index.py", source);
    build(
        &bed,
        "python3 -m pip install --quiet --disable-pip-version-check --target dist botocore==1.43.106 certifi==2025.8.3",
    );
    assert_answers(&bed, &function, "dist", json!("2025.08.03")).await;
}

#[tokio::test]
#[ignore = "runs cargo-lambda"]
async fn slow_what_cargo_lambda_builds_is_shipped_to_its_own_processor_alone() {
    let bed = with_upload_rights().await;
    let function = running(&bed, "rust", "provided.al2023", "bootstrap").await;
    bed.file(
        "Cargo.toml",
        "[package]\nname = 'orders'\nedition = '2024'\n[workspace]",
    );
    bed.file("src/main.rs", "fn main() {}");
    build(
        &bed,
        "cargo lambda build --release; cargo lambda build --release --output-format zip --lambda-dir zipped",
    );
    assert_sound(&bed, &function, "target/lambda/orders").await;
    assert_sound(&bed, &function, "zipped/orders/bootstrap.zip").await;

    let other = if cfg!(target_arch = "x86_64") {
        "arm64"
    } else {
        "x86_64"
    };
    let moved = bed.on("lambda:GetFunction").always().edit(move |found| {
        found["Configuration"]["Architectures"] = json!([other]);
    });
    let file = shipping(&bed, &function, "target/lambda/orders");
    let refused = run(&bed, &["plan", &file]).await;
    assert_exit(&refused, 1, "its bootstrap is built for");
    moved.assert_fired();
}

#[tokio::test]
#[ignore = "runs javac and jar"]
async fn slow_a_jar_is_shipped() {
    let bed = with_upload_rights().await;
    let function = running(&bed, "java", "java21", "shop.Orders::handle").await;
    bed.file(
        "Orders.java",
        "package shop; public class Orders { public int handle() { return 1; } }",
    );
    build(
        &bed,
        "javac -d classes Orders.java; mkdir -p dist/lib; jar cf dist/lib/orders.jar -C classes .",
    );
    assert_sound(&bed, &function, "dist/lib/orders.jar").await;
    assert_sound(&bed, &function, "dist").await;
}

#[tokio::test]
async fn a_handler_that_comes_from_a_layer_is_released() {
    let bed = with_upload_rights().await;
    let function = released(&bed, "wrapped").await;
    let wrapper = zip(&[("python/wrapper.py", b"from index import handler")]);
    let content = LayerVersionContentInput::builder().zip_file(wrapper.into());
    let publish = bed
        .lambda()
        .publish_layer_version()
        .layer_name(bed.name("wrapper"));
    let layer = publish.content(content.build()).send().await.unwrap();
    let update = bed.lambda().update_function_configuration();
    let update = update
        .function_name(function.name())
        .handler("wrapper.handler");
    update
        .layers(layer.layer_version_arn.unwrap())
        .send()
        .await
        .unwrap();
    function.settle().await;

    built(&bed, &function, "dist", "new");
    apply(&bed, &shipping(&bed, &function, "dist")).await;
    assert_eq!(answer(&function, "live").await, "new");
}
