//! The Python and Node.js programs that `version-resource` is compared with.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const SOURCES: &str = "xtask/bench/baselines";

pub struct Baselines {
    shell: Shell,
    python: PathBuf,
    node: String,
}

impl Baselines {
    /// Copies them under target/, and installs their packages unless the same pins are there already.
    pub fn install() -> Result<Self> {
        let shell = Shell::new()?;
        let home = shell.create_dir("target/bench/baselines")?;
        for source in shell.read_dir(SOURCES)? {
            shell.copy_file(source, &home)?;
        }
        shell.change_dir(&home);
        let python = home.join("venv/bin/python");
        let node = cmd!(shell, "node --print process.execPath")
            .read()
            .context("the benchmark needs Node.js 20 or later")?;
        let pins = shell.read_file("requirements.txt")? + &shell.read_file("package-lock.json")?;
        if shell.read_file("installed").ok().as_ref() != Some(&pins) {
            cmd!(shell, "python3 -m venv --clear venv").run()?;
            cmd!(
                shell,
                "{python} -m pip install --quiet --disable-pip-version-check -r requirements.txt"
            )
            .run()?;
            cmd!(
                shell,
                "npm ci --silent --omit=dev --ignore-scripts --no-audit --no-fund"
            )
            .run()?;
            shell.write_file("installed", pins)?;
        }
        Ok(Self {
            shell,
            python,
            node,
        })
    }

    pub fn python(&self) -> Command {
        let mut command = Command::new(&self.python);
        command.arg(self.shell.current_dir().join("version_resource.py"));
        command
    }

    pub fn node(&self) -> Command {
        let mut command = Command::new(&self.node);
        // Without this flag Node.js ignores SSL_CERT_FILE.
        command
            .arg("--use-openssl-ca")
            .arg(self.shell.current_dir().join("version-resource.js"));
        command
    }

    /// Mozilla's root certificates, in PEM.
    pub fn usual_roots(&self) -> Result<String> {
        let python = &self.python;
        Ok(fs::read_to_string(Path::new(
            &cmd!(self.shell, "{python} -m certifi").read()?,
        ))?)
    }

    pub fn describe_machine(&self) -> Result<String> {
        let Self {
            shell,
            python,
            node,
        } = self;
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        let model = processors
            .lines()
            .find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        Ok(format!(
            "{} cores of {} ({}), Linux; {}, {}, Node.js {}.",
            std::thread::available_parallelism()?,
            model.map_or("an unnamed processor", |(_, model)| model),
            std::env::consts::ARCH,
            cmd!(shell, "rustc --version")
                .read()?
                .split(" (")
                .next()
                .unwrap_or_default(),
            cmd!(shell, "{python} --version").read()?,
            cmd!(shell, "{node} --version").read()?,
        ))
    }
}
