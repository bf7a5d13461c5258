//! The pinned tools, each set in an environment of its own under target/tools.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

pub struct Tools {
    name: &'static str,
    installer: Installer,
    pins: &'static [&'static str],
}

enum Installer {
    Pip,
    Npm,
    Micromamba,
}

pub const EMULATOR: Tools = Tools {
    name: "ministack",
    installer: Installer::Pip,
    pins: &[
        "ministack==1.5.33",
        "aws-sam-translator==1.115.0",
        "cbor2==6.3.0",
        "boto3==1.43.106",
    ],
};
pub const SAM: Tools = Tools {
    name: "sam",
    installer: Installer::Pip,
    pins: &["aws-sam-cli==1.170.0"],
};
pub const BUILD: Tools = Tools {
    name: "build",
    installer: Installer::Pip,
    pins: &["cargo-lambda==1.9.2", "ziglang==0.17.1", "cfn-lint==1.64.0"],
};
pub const CDK: Tools = Tools {
    name: "cdk",
    installer: Installer::Npm,
    pins: &["aws-cdk@2.1149.0"],
};
pub const SERVERLESS: Tools = Tools {
    name: "serverless",
    installer: Installer::Npm,
    pins: &["osls@4.3.1"],
};
/// For the demo, and the tests of samples.
pub const FLASK: Tools = Tools {
    name: "flask",
    installer: Installer::Pip,
    pins: &["flask==3.1.3", "apig-wsgi==2.20.0"],
};
pub const PYTHON_FRAMEWORKS: Tools = Tools {
    name: "python-frameworks",
    installer: Installer::Pip,
    pins: &[
        "apig-wsgi==2.20.0",
        "chalice==1.34.0",
        "django==5.2.20",
        "fastapi==0.170.7",
        "flask==3.1.3",
        "mangum==0.22.0",
    ],
};
pub const NODE_FRAMEWORKS: Tools = Tools {
    name: "node-frameworks",
    installer: Installer::Npm,
    pins: &[
        "@middy/core@6.4.5",
        "@middy/http-error-handler@6.4.5",
        "express@5.3.0",
        "hono@4.13.28",
        "koa@3.3.1",
        "serverless-http@4.0.0",
    ],
};
pub const NODE_BUILDERS: Tools = Tools {
    name: "node-builders",
    installer: Installer::Npm,
    pins: &["esbuild@0.25.10", "pnpm@10.18.0"],
};
pub const PYTHON_LINTERS: Tools = Tools {
    name: "python-linters",
    installer: Installer::Pip,
    pins: &["ruff==0.17.8", "mypy==2.5.0"],
};
pub const OPENTOFU: Tools = Tools {
    name: "opentofu",
    installer: Installer::Micromamba,
    pins: &["opentofu=1.11.5", "tflint=0.62.1"],
};
pub const ACTIONLINT: Tools = Tools {
    name: "actionlint",
    installer: Installer::Micromamba,
    pins: &["actionlint=1.7.12"],
};
pub const AWS_PROVIDER: Tools = Tools {
    name: "aws-provider",
    installer: Installer::Micromamba,
    pins: &["terraform-provider-aws=6.46.0"],
};

impl Tools {
    pub fn programs(&self, sh: &Shell) -> PathBuf {
        self.folder(sh).join("bin")
    }

    fn folder(&self, sh: &Shell) -> PathBuf {
        sh.current_dir().join("target/tools").join(self.name)
    }
}

/// Installs the sets that are missing, or whose pins have changed.
pub fn install(sh: &Shell, sets: &[Tools]) -> Result<()> {
    for set in sets {
        let folder = set.folder(sh);
        let pins = set.pins;
        let receipt = folder.join("installed");
        // An environment holds its own path, so one that has been moved is installed again.
        let wanted = format!("{}\n{}\n", folder.display(), pins.join("\n"));
        if sh.read_file(&receipt).is_ok_and(|found| found == wanted) {
            continue;
        }
        eprintln!("Installing {} in target/tools/{}", pins.join(" "), set.name);
        sh.remove_path(&folder)?;
        match set.installer {
            Installer::Pip => {
                let venv = cmd!(sh, "python3 -m venv {folder}").quiet();
                venv.run().context(
                    "Python 3.10 or later, with its venv module, must be on PATH as python3",
                )?;
                cmd!(sh, "{folder}/bin/python -m pip install --quiet --disable-pip-version-check {pins...}")
                    .quiet()
                    .run()?;
            }
            Installer::Npm => npm(sh, "install --global --ignore-scripts --prefix")?
                .arg(&folder)
                .args(pins)
                .quiet()
                .run()?,
            Installer::Micromamba => {
                ensure!(
                    has_micromamba(sh),
                    "micromamba must be on PATH, to install {}",
                    pins.join(" ")
                );
                cmd!(sh, "micromamba create --quiet --yes --prefix {folder} --override-channels --channel conda-forge {pins...}").quiet().run()?;
            }
        }
        sh.write_file(receipt, wanted)?;
    }
    Ok(())
}

pub fn has_micromamba(sh: &Shell) -> bool {
    cmd!(sh, "micromamba --version").read().is_ok()
}

/// npm with these arguments. It asks the registry for packages, and for nothing else.
pub fn npm<'a>(sh: &'a Shell, arguments: &str) -> Result<Cmd<'a>> {
    cmd!(sh, "node --version")
        .read()
        .context("Node.js 20 or later must be on PATH, with npm")?;
    let quiet = [
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--loglevel=error",
    ];
    Ok(sh.cmd("npm").args(quiet).args(arguments.split(' ')))
}
