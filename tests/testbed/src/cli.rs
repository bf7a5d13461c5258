//! The built `lambda-release` command, run behind the proxy under the operator policy.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

use crate::backend::{CLI, VIEWER};
use crate::iam::Policy;
use crate::proxy::signal;
use crate::{Testbed, eventually};

pub struct Cli<'a> {
    bed: &'a Testbed,
    /// Whose policy judges its calls.
    role: &'static str,
    /// May be edited before it runs. It starts in [`Testbed::folder`].
    pub command: Command,
}

pub struct RunningCli<'a> {
    bed: &'a Testbed,
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

#[derive(Clone, Debug)]
pub struct CliOutput {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Testbed {
    /// The command with these arguments. After [`Testbed::deploy_backend`] they must include `--backend`.
    pub fn cli(&self, arguments: &[&str]) -> Cli<'_> {
        let mut command = self
            .emulator()
            .command(self.emulator().folder().join("bin").join(CLI));
        command
            .args(arguments)
            .current_dir(self.folder())
            .env("AWS_ENDPOINT_URL", &self.proxy.url);
        Cli {
            bed: self,
            role: CLI,
            command,
        }
    }

    /// From now on the command's calls are judged by this role's policies, in place of the operator policy.
    pub async fn call_as(&self, role: &str) {
        let policy = Policy::of_role(self, role).await;
        self.scope.state().caller = Some(policy);
    }

    /// Writes a file in [`Testbed::folder`], and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder().join(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a writable target folder");
        fs::write(&path, content).expect("a writable target folder");
        path.display().to_string()
    }
}

impl<'a> Cli<'a> {
    /// As the account's owner, whom IAM allows everything.
    pub fn as_owner(mut self) -> Self {
        // For a test that starts the command by hand.
        let id = self.bed.proxy.add_owner(&self.bed.scope);
        self.command.env("AWS_SDK_UA_APP_ID", id);
        self.role = crate::proxy::OWNER;
        self
    }

    /// Under the viewer policy, in place of the operator's.
    pub fn as_viewer(self) -> Self {
        Self {
            role: VIEWER,
            ..self
        }
    }

    /// With a terminal for both streams, which arrive as standard output.
    pub fn on_a_terminal(self) -> Self {
        let spawn =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut command = self.bed.emulator().command("python3");
        command
            .args(["-c", spawn])
            .arg(self.command.get_program())
            .args(self.command.get_args());
        command.envs(
            self.command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command.env("TERM", "xterm").current_dir(self.bed.folder());
        Self { command, ..self }
    }

    pub async fn run(self) -> CliOutput {
        self.spawn().finish().await
    }

    pub fn spawn(mut self) -> RunningCli<'a> {
        let bed = self.bed;
        let id = format!("c{}", fastrand::u64(..));
        let [stdout, stderr] =
            ["out", "err"].map(|stream| bed.folder().join(format!("{id}.{stream}")));
        let create = |path| File::create(path).expect("a writable target folder");
        self.command
            .env("AWS_SDK_UA_APP_ID", &id)
            .stdout(create(&stdout))
            .stderr(create(&stderr));
        let child = bed.proxy.spawn_cli(
            &id,
            bed.backend().name(),
            self.role,
            &bed.scope,
            &mut self.command,
        );
        RunningCli {
            bed,
            child,
            stdout,
            stderr,
        }
    }
}

impl RunningCli<'_> {
    /// Waits until either stream holds `text`, and returns what it has printed so far.
    pub async fn wait_for(&self, text: &str) -> CliOutput {
        let holds =
            |output: &CliOutput| output.stdout.contains(text) || output.stderr.contains(text);
        eventually(&format!("the command to print {text:?}"), async || {
            Some(self.printed(None)).filter(holds)
        })
        .await
    }

    /// Ctrl-C.
    pub fn interrupt(&self) {
        signal(self.child.id(), "INT");
    }

    /// SIGTERM, as from a CI runner.
    pub fn terminate(&self) {
        signal(self.child.id(), "TERM");
    }

    pub async fn finish(mut self) -> CliOutput {
        let status = eventually("the command to end", async || {
            self.child.try_wait().expect("our own child")
        })
        .await;
        self.printed(status.code())
    }

    fn printed(&self, code: Option<i32>) -> CliOutput {
        let read = |path| {
            String::from_utf8_lossy(&fs::read(path).expect("the command's output")).into_owned()
        };
        CliOutput {
            code,
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }
}

impl Drop for RunningCli<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        let output = self.printed(None);
        self.bed.scope.look_for_secrets(
            "the command line's output",
            &(output.stdout + &output.stderr),
        );
    }
}

impl CliOutput {
    /// Asserts exit code 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}\n{}", self.stdout, self.stderr))
    }
}
