//! What someone without the checkout gets: the package, and the command line from `cargo install`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::json;
use sha2::{Digest, Sha256};
use testbed::{BINARIES, Emulator, repository, tool};

/// Dev-profile programs stand in for the release build, which takes minutes.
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

/// Makes the package as `dist` in a folder outside the checkout.
pub fn package(outside: &Path) -> PathBuf {
    let dist = outside.join("dist");
    assert!(!dist.starts_with(repository()));
    run(Command::new(built().join("xtask"))
        .arg("package")
        .arg("--out")
        .arg(&dist)
        .arg("--binaries")
        .arg(built()));
    dist
}

/// An emulator with none of the proxy's corrections but one. It cannot list provisioned concurrency, and without that
/// list the backend prunes nothing. These runs provision none, so the list is empty.
async fn emulator_that_can_prune() -> Emulator {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let emulator = Emulator::start(Some(&format!("http://{}", listener.local_addr().unwrap())));
    let (client, url) = (testbed::loopback_client(), emulator.url().to_owned());
    let forward = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
        if uri.path().ends_with("/provisioned-concurrency")
            && uri.query().is_some_and(|it| it.contains("List=ALL"))
        {
            return (
                StatusCode::OK,
                HeaderMap::new(),
                Bytes::from(r#"{"ProvisionedConcurrencyConfigs": []}"#),
            );
        }
        let answer = client
            .request(method, format!("{url}{uri}"))
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();
        (
            answer.status(),
            answer.headers().clone(),
            answer.bytes().await.unwrap(),
        )
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    emulator
}

/// Types the lines of the package's README, and answers selftest's question.
async fn follow_the_readme(dist: &Path) {
    let emulator = emulator_that_can_prune().await;
    // The emulator has no AWS::CloudFormation::Macro.
    let settings =
        "version = 0.1\n[default.deploy.parameters]\nparameter_overrides = 'MacroName=\"\"'\n";
    fs::write(dist.join("samconfig.toml"), settings).unwrap();
    let (input, mut keyboard) = std::io::pipe().unwrap();
    keyboard.write_all(b"yes\n").unwrap();
    drop(keyboard);
    let path = format!(
        "{}:{}",
        tool("sam", "sam").parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = emulator.command("sh");
    shell
        .current_dir(dist)
        .envs([("PATH", path.as_str()), ("SAM_CLI_TELEMETRY", "0")])
        .stdin(input);
    let printed = run(shell.args(["-e", "-c", &blocks(&dist.join("README.md"), "sh").concat()]));
    for check in [
        "create",
        "canary",
        "pruning",
        "failing-hook",
        "stack-rollback",
        "invocation",
        "clean-up",
    ] {
        let held = |line: &str| line.split_whitespace().take(2).eq([check, "Held"]);
        assert!(printed.lines().any(held), "{check}: {printed}");
    }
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
    let lambda =
        aws_sdk_lambda::Client::new(&emulator.config(testbed::ACCOUNT, testbed::REGION).await);
    let code = testbed::zip(&[(
        "index.py",
        b"def handler(event, context):\n    return 'packaged'\n",
    )]);
    let create = lambda
        .create_function()
        .function_name("orders")
        .runtime("python3.13".into())
        .handler("index.handler");
    let code = aws_sdk_lambda::types::FunctionCode::builder()
        .zip_file(code.into())
        .build();
    create
        .role("arn:aws:iam::123456789012:role/orders")
        .code(code)
        .send()
        .await
        .unwrap();

    let hook = json!({"Function": "orders", "Expect": {"": "packaged"}});
    let manifest = json!({"Alias": "live", "Functions": ["orders"], "BeforeTraffic": [hook]});
    fs::write(outside.path().join("release.json"), manifest.to_string()).unwrap();
    run(emulator
        .command(dist.join("lambda-release"))
        .current_dir(outside.path())
        .args(["apply", "release.json"]));
    let alias = lambda
        .get_alias()
        .function_name("orders")
        .name("live")
        .send()
        .await
        .unwrap();
    assert_eq!(alias.function_version(), Some("1"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a whole selftest on an emulator of its own: `cargo xtask test --slow`"]
async fn slow_the_package_alone_deploys_the_backend_and_passes_selftest() {
    let outside = tempfile::tempdir().unwrap();
    follow_the_readme(&package(outside.path())).await;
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

    let dist = package(outside.path());
    let sums = fs::read_to_string(dist.join("SHA256SUMS")).unwrap();
    let others: String = sums
        .split_inclusive('\n')
        .filter(|line| !line.ends_with("  lambda-release\n"))
        .collect();
    fs::write(dist.join("SHA256SUMS"), others).unwrap();
    fs::rename(
        outside.path().join("bin/lambda-release"),
        dist.join("lambda-release"),
    )
    .unwrap();
    follow_the_readme(&dist).await;
}
