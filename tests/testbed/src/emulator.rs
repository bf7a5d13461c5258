//! The ministack process, and the environment of every program that is pointed at it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use aws_credential_types::Credentials;
use aws_sdk_lambda::config::retry::RetryConfig;
use aws_sdk_lambda::config::timeout::TimeoutConfig;
use aws_types::SdkConfig;
use aws_types::region::Region;

use crate::support::PATIENCE;
use crate::{ACCOUNT, REGION, SECRET, repository};

/// Leads a process group that holds the emulator, its functions and our other children. Its input closes however
/// this process ends, even by SIGKILL; it then ends that group and nothing else.
const WATCHDOG: &str =
    r#"("$1" </dev/null; touch stopped) & read -r _; rm -rf bin tmp; kill -s KILL 0"#;

/// A program that `cargo xtask` installed, such as `tool("sam", "sam")`.
pub fn tool(environment: &str, program: &str) -> PathBuf {
    let path = repository()
        .join("target/tools")
        .join(environment)
        .join("bin")
        .join(program);
    assert!(
        path.exists(),
        "{} is missing: `cargo xtask test` installs it",
        path.display()
    );
    path
}

/// A running emulator. It stops when dropped, or when this process ends.
pub struct Emulator {
    url: String,
    folder: PathBuf,
    watchdog: Child,
}

impl Emulator {
    /// Starts one on a free loopback port. Its functions call `endpoint`, or else the emulator itself.
    pub fn start(endpoint: Option<&str>) -> Self {
        // Below the ephemeral ports, so that no outgoing connection takes it while the emulator starts.
        let free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(20_000..32_000))
            .find(free)
            .expect("an endless supply");
        let url = format!("http://127.0.0.1:{port}");
        let folder = fresh_folder(port);
        let log = File::create(folder.join("emulator.log")).expect("a writable target folder");
        let watchdog = isolated("sh", &folder, endpoint.unwrap_or(&url))
            .args(["-c", WATCHDOG, "watchdog"])
            .arg(tool("ministack", "ministack"))
            .envs([
                ("BIND_HOST", "127.0.0.1"),
                ("MINISTACK_HOST", "127.0.0.1"),
                ("MINISTACK_ACCOUNT_ID", ACCOUNT),
            ])
            .envs([
                ("SFTP_ENABLED", "0"),
                ("IOT_MTLS_ENABLED", "0"),
                ("LOG_LEVEL", "WARNING"),
            ])
            .envs([
                ("LAMBDA_WARM_TTL_SECONDS", "30"),
                ("MINISTACK_WORKER_THREADS", "256"),
            ])
            .env("MINISTACK_REGION", REGION)
            .env("GATEWAY_PORT", port.to_string())
            // The emulator would otherwise look for a Docker engine, and tidy its containers.
            .env(
                "DOCKER_HOST",
                format!("unix://{}", folder.join("no-docker").display()),
            )
            .process_group(0)
            .stdin(Stdio::piped())
            .stderr(log.try_clone().expect("a second handle"))
            .stdout(log)
            .spawn()
            .expect("sh to start");
        let emulator = Self {
            url,
            folder,
            watchdog,
        };
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let hopeful = started.elapsed() < PATIENCE && !emulator.folder.join("stopped").exists();
            assert!(
                hopeful,
                "the emulator did not start: see {}/emulator.log",
                emulator.folder.display()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        emulator
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where this run keeps its files. The logs in it outlast the run.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Settings for SDK clients that call it directly. They suit one runtime only: pooled connections die with theirs.
    pub async fn config(&self, account: &str, region: &str) -> SdkConfig {
        platform::sdk_loader(&crate::proxy::loopback_client())
            .endpoint_url(&self.url)
            .region(Region::new(region.to_owned()))
            // The emulator takes a key of twelve digits as the account.
            .credentials_provider(Credentials::from_keys(account, "unchecked", None))
            .retry_config(RetryConfig::disabled())
            .timeout_config(
                TimeoutConfig::builder()
                    .operation_attempt_timeout(PATIENCE)
                    .build(),
            )
            .load()
            .await
    }

    /// A command that can reach only this emulator, and that ends with it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program, &self.folder, &self.url);
        command
            .process_group(self.watchdog.id() as i32)
            .stdin(Stdio::null());
        command
    }

    /// Runs `sam deploy` on the template.yaml in `project`.
    pub fn sam_deploy(&self, project: &Path, stack: &str, parameters: &[(&str, &str)]) {
        let mut sam = self.command(tool("sam", "sam"));
        sam.current_dir(project)
            .envs([("SAM_CLI_TELEMETRY", "0"), ("SAM_CLI_POLL_DELAY", "0.5")])
            .args([
                "deploy",
                "--stack-name",
                stack,
                "--resolve-s3",
                "--no-fail-on-empty-changeset",
            ])
            .args(["--capabilities", "CAPABILITY_IAM"]);
        if !parameters.is_empty() {
            sam.arg("--parameter-overrides").args(
                parameters
                    .iter()
                    .map(|(key, value)| format!("{key}=\"{value}\"")),
            );
        }
        let output = sam.output().expect("the SAM CLI to start");
        let printed =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "sam deploy failed:\n{printed}");
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // Waiting closes the watchdog's input first.
        let _ = self.watchdog.wait();
    }
}

/// Nothing of the user's environment but PATH, an empty home and dummy keys: a real account is out of reach.
fn isolated(program: impl AsRef<OsStr>, folder: &Path, endpoint: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .current_dir(folder)
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .envs([
            ("HOME", folder.join("home")),
            ("TMPDIR", folder.join("tmp")),
        ])
        .envs([
            ("LANG", "C.UTF-8"),
            ("AWS_ENDPOINT_URL", endpoint),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ])
        .envs([
            ("AWS_REGION", REGION),
            ("AWS_DEFAULT_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", ACCOUNT),
        ])
        .env("AWS_SECRET_ACCESS_KEY", format!("key-{SECRET}"));
    command
}

fn fresh_folder(port: u16) -> PathBuf {
    let runs = repository().join("target/testbed");
    for old in fs::read_dir(&runs).into_iter().flatten().flatten() {
        let age = old
            .metadata()
            .and_then(|facts| facts.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age > Some(Duration::from_secs(24 * 3600)) && !old.path().join("tmp").exists() {
            let _ = fs::remove_dir_all(old.path());
        }
    }
    let folder = runs.join(format!(
        "{}-{port}",
        jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S")
    ));
    for part in ["bin", "home", "logs", "tmp"] {
        fs::create_dir_all(folder.join(part)).expect("a writable target folder");
    }
    folder
}
