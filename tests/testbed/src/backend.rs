//! template.yaml, deployed with the binaries that were built last.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::emulator::Emulator;
use crate::iam::Policy;
use crate::{EXTERNAL_ID, SPOKE_ROLE, Site, repository};

pub const BINARIES: [&str; 10] = [
    "version-resource",
    "alias-resource",
    "invoke-resource",
    "release-resource",
    "version-action",
    "alias-action",
    "invoke-action",
    "release-action",
    "release-worker",
    "template-macro",
];
pub(crate) const CLI: &str = "lambda-release";
/// Stands in place of a binary's name for the command line under the viewer policy.
pub(crate) const VIEWER: &str = "viewer";

/// A deployed backend stack.
pub struct Backend {
    name: String,
    outputs: BTreeMap<String, String>,
    /// By binary. The command line's is the operator policy.
    policies: BTreeMap<&'static str, Policy>,
}

impl Backend {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn output(&self, key: &str) -> &str {
        self.outputs
            .get(key)
            .unwrap_or_else(|| panic!("the backend has no output {key}"))
    }

    /// The name of the function that runs `binary`.
    pub fn function(&self, binary: &str) -> String {
        assert!(
            BINARIES.contains(&binary),
            "there is no binary named {binary}"
        );
        format!("{}-{binary}", self.name)
    }

    /// Whether the role of `binary` allows this. For `lambda-release`, whether the operator policy does.
    pub fn allows(&self, binary: &str, action: &str, resource: &str) -> bool {
        self.allows_in(binary, action, resource, &Value::Null)
    }

    /// `context` holds the request's condition keys, each with a list of values.
    pub fn allows_in(&self, binary: &str, action: &str, resource: &str, context: &Value) -> bool {
        self.policies[binary].allows(action, resource, context)
    }

    /// Each binary, the command line too, with each action that it is allowed on anything.
    pub fn grants(&self) -> impl Iterator<Item = (&str, &str)> {
        self.policies
            .iter()
            .flat_map(|(binary, policy)| policy.actions().map(move |action| (*binary, action)))
    }

    pub(crate) async fn deploy(
        emulator: &Arc<Emulator>,
        proxy: &str,
        home: &Site,
        name: &str,
        overrides: &[(&str, &str)],
    ) -> Self {
        let project = stage(
            emulator.folder(),
            proxy,
            name,
            &repository().join("template.yaml"),
            &emulator.folder().join("bin"),
        );
        Self::deploy_staged(emulator, project, home, name, overrides).await
    }

    pub(crate) async fn deploy_staged(
        emulator: &Arc<Emulator>,
        project: PathBuf,
        home: &Site,
        name: &str,
        overrides: &[(&str, &str)],
    ) -> Self {
        // The emulator has no AWS::CloudFormation::Macro.
        let defaults = [
            ("MacroName", ""),
            ("SpokeRoleName", SPOKE_ROLE),
            ("ExternalId", EXTERNAL_ID),
        ];
        let parameters: BTreeMap<_, _> = defaults
            .iter()
            .chain(overrides)
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect();
        let (stack, emulator) = (name.to_owned(), emulator.clone());
        let deploy = move || {
            let parameters: Vec<_> = parameters
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_str()))
                .collect();
            emulator.sam_deploy(&project, &stack, &parameters);
        };
        tokio::task::spawn_blocking(deploy)
            .await
            .expect("the backend to deploy");
        Self::read(home, name).await
    }

    /// The backend that is deployed under this name.
    pub(crate) async fn read(home: &Site, name: &str) -> Self {
        let outputs = home.stack_named(name).outputs().await;
        let mut policies =
            BTreeMap::from([(CLI, Policy::managed(home, &outputs["OperatorPolicy"]).await)]);
        // An earlier commit's template has neither the viewer nor the patrol.
        if let Some(viewer) = outputs.get("ViewerPolicy") {
            policies.insert(VIEWER, Policy::managed(home, viewer).await);
            // A patrol would act on the releases of every test. `Testbed::patrol` runs one.
            home.call_json(
                "events",
                "AWSEvents.DisableRule",
                &json!({"Name": format!("{name}-patrol")}),
            )
            .await;
        }
        for binary in BINARIES {
            let function = home
                .function_named(&format!("{name}-{binary}"))
                .configuration()
                .await;
            let role = function
                .role()
                .and_then(|arn| arn.rsplit('/').next())
                .expect("a role");
            policies.insert(binary, Policy::of_role(home, role).await);
        }
        Self {
            name: name.to_owned(),
            outputs,
            policies,
        }
    }
}

/// Links the binaries into the run's folder, so that a build cannot change them under a test.
pub(crate) fn link_binaries(run: &Path) {
    let program = std::env::current_exe().expect("the path of this program");
    let built = program
        .ancestors()
        .skip(1)
        .find(|folder| !folder.ends_with("deps"))
        .expect("a profile's folder");
    for binary in BINARIES.into_iter().chain([CLI]) {
        let (from, to) = (built.join(binary), run.join("bin").join(binary));
        if let Err(error) = fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)) {
            eprintln!(
                "testbed: cannot use {}: {error}. `cargo xtask test` builds it.",
                from.display()
            );
        }
    }
}

/// Copies template.yaml, unchanged, to where its `CodeUri` values find a script in place of each bootstrap. The
/// script names its process to the proxy, and then becomes the binary.
pub(crate) fn stage(
    run: &Path,
    proxy: &str,
    stack: &str,
    template: &Path,
    binaries: &Path,
) -> PathBuf {
    // Each deployment has new code, so that a second one replaces the running processes as an upgrade does.
    let build = uuid::Uuid::new_v4();
    let project = run.join("tmp").join(build.to_string());
    for binary in BINARIES {
        let folder = project.join("target/lambda").join(binary);
        let script = format!(
            "#!/bin/sh\n# {build}\n\
             export AWS_SDK_UA_APP_ID=p$$\n\
             export AWS_LAMBDA_RUNTIME_API={proxy}/_runtime/{stack}/{binary}/$$/${{AWS_LAMBDA_RUNTIME_API##*:}}\n\
             exec '{binaries}/{binary}' >>'{run}/logs/{binary}.'$$ 2>&1\n",
            run = run.display(),
            binaries = binaries.display()
        );
        fs::create_dir_all(&folder).expect("a writable target folder");
        fs::write(folder.join("bootstrap"), script).expect("a writable target folder");
        fs::set_permissions(folder.join("bootstrap"), fs::Permissions::from_mode(0o755))
            .expect("our own file");
    }
    fs::copy(template, project.join("template.yaml")).expect("template.yaml");
    project
}
