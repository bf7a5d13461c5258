//! What someone without the checkout gets: the package, and the command line from `cargo install`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use aws_sdk_lambda::types::Environment;
use serde_json::json;
use sha2::{Digest, Sha256};
use testbed::{BINARIES, Emulator, Testbed, repository};

const PROGRAM: &str = "lambda-release";
/// Names a folder of release builds: `lambda-release`, and each function as `NAME` or `NAME/bootstrap`.
const RELEASE_BUILDS: &str = "LAMBDA_RELEASE_BINARIES";

/// The folder of the dev profile's programs.
fn built() -> PathBuf {
    std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// Asserts success, and returns standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?}\n{stdout}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}

/// The code blocks of a page that have this fence.
pub fn blocks(page: &Path, fence: &str) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let opened = format!("```{fence}\n");
    text.split(&opened)
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0.to_owned())
        .collect()
}

/// Release builds take minutes, so unless they are at hand, dev-profile programs stand in. Those are too large to zip
/// in a test, so each function is a script that starts one.
fn binaries(outside: &Path) -> PathBuf {
    if let Some(folder) = std::env::var_os(RELEASE_BUILDS) {
        return folder.into();
    }
    let folder = outside.join("binaries");
    fs::create_dir_all(&folder).unwrap();
    for binary in BINARIES {
        let script = format!("#!/bin/sh\nexec '{}'\n", built().join(binary).display());
        fs::write(folder.join(binary), script).unwrap();
    }
    fs::copy(built().join(PROGRAM), folder.join(PROGRAM)).unwrap();
    folder
}

/// Makes the package as `dist` in a folder outside the checkout.
pub fn package(outside: &Path) -> PathBuf {
    let dist = outside.join("dist");
    assert!(!dist.starts_with(repository()));
    run(Command::new(built().join("xtask"))
        .arg("package")
        .arg("--out")
        .arg(&dist)
        .arg("--binaries")
        .arg(binaries(outside)));
    dist
}

async fn lambda(emulator: &Emulator) -> aws_sdk_lambda::Client {
    aws_sdk_lambda::Client::new(&emulator.config(testbed::ACCOUNT, testbed::REGION).await)
}

async fn create_orders(emulator: &Emulator) {
    let source = b"def handler(event, context):\n    return 'packaged'\n";
    let code = aws_sdk_lambda::types::FunctionCode::builder()
        .zip_file(testbed::zip(&[("index.py", source)]).into())
        .build();
    let create = lambda(emulator)
        .await
        .create_function()
        .function_name("orders")
        .runtime("python3.13".into())
        .handler("index.handler")
        .role("arn:aws:iam::123456789012:role/orders")
        .code(code);
    create.send().await.unwrap();
}

async fn assert_orders_released(emulator: &Emulator) {
    let request = lambda(emulator).await.get_alias().function_name("orders");
    let alias = request.name("live").send().await.unwrap();
    assert_eq!(alias.function_version(), Some("1"));
}

/// The arguments of `setup`. The emulator has no AWS::CloudFormation::Macro.
fn setup_arguments(from: Option<&Path>) -> Vec<&str> {
    let mut arguments = vec!["setup", "--parameter", "MacroName="];
    if let Some(functions) = from {
        arguments.extend(["--from", functions.to_str().unwrap()]);
    }
    arguments
}

/// Runs `program` alone in an empty folder: `setup`, `init` and `apply`.
async fn first_release(emulator: &Emulator, program: &Path, from: Option<&Path>) {
    create_orders(emulator).await;
    let folder = tempfile::tempdir().unwrap();
    fs::copy(program, folder.path().join(PROGRAM)).unwrap();
    let cli = |arguments: &[&str]| {
        let mut command = emulator.command(folder.path().join(PROGRAM));
        command.current_dir(folder.path()).args(arguments);
        command
    };

    let began = Instant::now();
    let (input, mut keyboard) = std::io::pipe().unwrap();
    keyboard.write_all(b"yes\n").unwrap();
    run(cli(&setup_arguments(from)).stdin(input));
    let manifest = run(&mut cli(&["init", "orders"]));
    fs::write(folder.path().join("release.yaml"), manifest).unwrap();
    run(&mut cli(&["apply", "release.yaml"]));
    println!(
        "A file of {:.1} MB made its first release in {:.1} s",
        fs::metadata(program).unwrap().len() as f64 / 1e6,
        began.elapsed().as_secs_f64()
    );
    assert_orders_released(emulator).await;
}

/// Packaged functions do not name themselves to the proxy, so it is told to let them call as the account's owner.
async fn let_functions_call_as_owner(bed: &Testbed) {
    let owner = bed.owner_config().app_name().unwrap().to_string();
    for binary in BINARIES {
        let function = bed.function_named(&bed.backend().function(binary));
        let environment = function.configuration().await.environment.unwrap();
        let environment = Environment::builder()
            .set_variables(environment.variables)
            .variables("AWS_SDK_UA_APP_ID", &owner)
            .build();
        let update = bed.lambda().update_function_configuration();
        let update = update.function_name(function.name());
        update.environment(environment).send().await.unwrap();
    }
}

async fn first_release_and_selftest(program: &Path, from: Option<&Path>) {
    first_release(&Emulator::start(None), program, from).await;

    // The judge's checks need the proxy, as the emulator neither routes by weight nor has metrics by version.
    let mut bed = Testbed::start().await;
    let options = ["--yes", "--backend", &bed.own_backend_name()].map(str::to_owned);
    let program = program.to_str().unwrap();
    let mut setup = bed.owner_command(program);
    run(setup.args(setup_arguments(from)).args(&options));
    bed.use_own_backend().await;
    let_functions_call_as_owner(&bed).await;
    let printed = run(bed.owner_command(program).arg("selftest").args(&options));
    for check in [
        "create",
        "canary",
        "pruning",
        "failing-hook",
        "stack-rollback",
        "invocation",
        "judge-logs",
        "clean-up",
    ] {
        let held = |line: &str| line.split_whitespace().take(2).eq([check, "Held"]);
        assert!(printed.lines().any(held), "{check}: {printed}");
    }
}

#[tokio::test]
async fn the_packaged_file_alone_makes_a_first_release_and_says_when_it_is_damaged() {
    let outside = tempfile::tempdir().unwrap();
    let program = package(outside.path()).join(PROGRAM);
    let emulator = Emulator::start(None);
    first_release(&emulator, &program, None).await;

    let mut content = fs::read(&program).unwrap();
    let in_the_backend = content.len() - 100;
    content[in_the_backend - 100..in_the_backend].fill(0);
    fs::write(&program, content).unwrap();
    let mut setup = emulator.command(&program);
    let refused = setup.args(["setup", "--yes"]).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("is damaged"));
}

#[tokio::test]
async fn the_package_deploys_outside_the_checkout_and_runs_a_release() {
    let outside = tempfile::tempdir().unwrap();
    let dist = package(outside.path());

    let sums = fs::read_to_string(dist.join("SHA256SUMS")).unwrap();
    let tarball = format!("lambda-release-cdk-{}.tgz", env!("CARGO_PKG_VERSION"));
    let zips = BINARIES.map(|binary| format!("{binary}.zip"));
    let others = [
        "template.yaml",
        "spoke-role.yaml",
        "manifest.schema.json",
        "lambda-release",
        "terraform/main.tf",
        "events/release-resource/create.json",
    ];
    for name in zips
        .iter()
        .chain([&tarball])
        .map(String::as_str)
        .chain(others)
    {
        let sum = hex::encode(Sha256::digest(fs::read(dist.join(name)).unwrap()));
        assert!(
            sums.lines().any(|line| line == format!("{sum}  {name}")),
            "{name} in {sums}"
        );
    }
    assert!(
        fs::read_to_string(dist.join("README.md"))
            .unwrap()
            .contains(&tarball)
    );
    let packed = run(Command::new("tar").arg("-tzf").arg(dist.join(&tarball)));
    for name in [
        "package/lib/index.js",
        "package/lib/index.d.ts",
        "package/.jsii",
    ] {
        assert!(
            packed.lines().any(|line| line == name),
            "{name} in {packed}"
        );
    }

    let emulator = Emulator::start(None);
    emulator.sam_deploy(&dist, "lambda-release", &[("MacroName", "")]);
    create_orders(&emulator).await;

    let hook = json!({"Function": "orders", "Expect": {"": "packaged"}});
    let manifest = json!({"Alias": "live", "Functions": ["orders"], "BeforeTraffic": [hook]});
    fs::write(outside.path().join("release.json"), manifest.to_string()).unwrap();
    run(emulator
        .command(dist.join("lambda-release"))
        .current_dir(outside.path())
        .args(["apply", "release.json"]));
    assert_orders_released(&emulator).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a whole selftest: `cargo xtask test --slow`"]
async fn slow_the_packaged_file_alone_makes_a_first_release_and_passes_selftest() {
    let outside = tempfile::tempdir().unwrap();
    first_release_and_selftest(&package(outside.path()).join(PROGRAM), None).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "compiles the last commit, and the first time the SDK too: `cargo xtask test --slow`"]
async fn slow_a_command_line_installed_from_git_passes_selftest() {
    let outside = tempfile::tempdir().unwrap();
    let mut install = Command::new(env!("CARGO"));
    install.args([
        "install",
        "--debug",
        "--locked",
        "--git",
        &format!("file://{}", repository().display()),
    ]);
    install
        .arg("lambda-release")
        .arg("--root")
        .arg(outside.path())
        .current_dir(outside.path());
    // This shares the checkout's compiled dependencies, but leaves its binaries alone. A lone package gives the SDK
    // fewer features than the workspace does, so that is compiled once more, and kept for later runs.
    install.env("CARGO_BUILD_BUILD_DIR", built().parent().unwrap());
    run(install
        .arg("--target-dir")
        .arg(outside.path().join("target")));

    let program = outside.path().join("bin").join(PROGRAM);
    first_release_and_selftest(&program, Some(&binaries(outside.path()))).await;
}
