//! How one version of a function differs from another, in words that never hold a variable's value.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use aws_sdk_lambda::types::FunctionConfiguration;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::Version;

/// One part of a function's configuration, other than its variables.
struct Setting {
    name: &'static str,
    /// Empty if it is not set. Hashes are made of this, so its spelling must not change.
    value: String,
    /// The value is short, and no secret.
    is_shown: bool,
}

impl Version {
    /// What a caller would meet here and not in `live`, such as `code` or `memory 512 -> 256`. It is empty if the two
    /// have the same code and configuration. The description does not count: a version's own replaces the function's.
    pub fn differences(&self, live: &Self) -> Vec<String> {
        let mut differences = Vec::new();
        if self.code_sha256() != live.code_sha256() {
            differences.push("code".to_owned());
        }
        for (new, old) in settings(&self.0).iter().zip(&settings(&live.0)) {
            if new.value != old.value {
                differences.push(new.change_from(old));
            }
        }
        differences.extend(self.variable_differences(live));
        differences
    }

    /// Equal for two versions that differ in nothing but their code. In base64.
    pub fn configuration_hash(&self) -> String {
        let mut hash = Sha256::new();
        let mut add = |text: &str| {
            hash.update((text.len() as u64).to_be_bytes());
            hash.update(text);
        };
        // A setting that Lambda gains later must not change the hash of a function that does not use it.
        for setting in settings(&self.0) {
            if !setting.value.is_empty() {
                add(setting.name);
                add(&setting.value);
            }
        }
        add("variables");
        for (name, value) in self.variables() {
            add(name);
            add(value);
        }
        if self.hides_environment() {
            add(self.0.config_sha256().unwrap_or_default());
        }
        BASE64_STANDARD.encode(hash.finalize())
    }

    /// Variables that are hidden count as different, unless Lambda's own hashes agree.
    fn variable_differences(&self, live: &Self) -> Vec<String> {
        if self.hides_environment() || live.hides_environment() {
            let hash = self.0.config_sha256();
            if hash.is_some() && hash == live.0.config_sha256() {
                return Vec::new();
            }
            return vec!["perhaps variables, which Lambda withheld".to_owned()];
        }
        let new = self.variables();
        let old = live.variables();
        let names: BTreeSet<_> = new.keys().chain(old.keys()).collect();
        let mut differences = Vec::new();
        for name in names {
            let change = match (old.get(name), new.get(name)) {
                (None, _) => "added",
                (_, None) => "removed",
                (before, after) if before != after => "changed",
                _ => continue,
            };
            differences.push(format!("variable {name} {change}"));
        }
        differences
    }

    fn variables(&self) -> BTreeMap<&str, &str> {
        let environment = self.0.environment();
        let variables = environment.and_then(|environment| environment.variables());
        variables
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect()
    }
}

impl Setting {
    fn shown(name: &'static str, value: Option<impl Display>) -> Self {
        Self {
            name,
            value: text(value),
            is_shown: true,
        }
    }

    fn named(name: &'static str, parts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut value = String::new();
        for part in parts {
            value += part.as_ref();
            value += "\n";
        }
        Self {
            name,
            value: value.trim_end().to_owned(),
            is_shown: false,
        }
    }

    fn change_from(&self, old: &Self) -> String {
        if self.is_shown && !self.value.is_empty() && !old.value.is_empty() {
            format!("{} {} -> {}", self.name, old.value, self.value)
        } else {
            self.name.to_owned()
        }
    }
}

fn settings(function: &FunctionConfiguration) -> Vec<Setting> {
    let storage = function.ephemeral_storage().map(|storage| storage.size());
    let tracing = function.tracing_config().and_then(|tracing| tracing.mode());
    let snap_start = function.snap_start().and_then(|start| start.apply_on());
    let queue = function.dead_letter_config();
    let accelerator = function
        .accelerator_config()
        .map(|accelerator| accelerator.accelerator_memory_size());
    let layers = function.layers().iter().filter_map(|layer| layer.arn());
    let mounts = function.file_system_configs().iter();
    vec![
        Setting::shown("runtime", function.runtime()),
        Setting::shown("handler", function.handler()),
        Setting::shown("architecture", function.architectures().first()),
        Setting::shown("memory", function.memory_size()),
        Setting::shown("timeout", function.timeout()),
        Setting::shown("storage", storage),
        Setting::shown("tracing", tracing),
        Setting::shown("SnapStart", snap_start),
        Setting::named("role", function.role()),
        Setting::named("layers", layers),
        Setting::named("KMS key", function.kms_key_arn()),
        Setting::named(
            "dead-letter queue",
            queue.and_then(|queue| queue.target_arn()),
        ),
        Setting::named(
            "file systems",
            mounts.flat_map(|mount| [mount.arn(), mount.local_mount_path()]),
        ),
        Setting::named("network", network(function)),
        Setting::named("logging", logging(function)),
        Setting::named("image settings", image(function)),
        Setting::named("durable execution", durability(function)),
        Setting::named("capacity provider", capacity(function)),
        Setting::named("customer-managed runtime", managed_runtime(function)),
        Setting::shown("accelerator memory", accelerator),
    ]
}

fn network(function: &FunctionConfiguration) -> BTreeSet<&str> {
    let mut parts = BTreeSet::new();
    if let Some(vpc) = function.vpc_config() {
        parts.extend(vpc.subnet_ids().iter().map(String::as_str));
        parts.extend(vpc.security_group_ids().iter().map(String::as_str));
        if vpc.ipv6_allowed_for_dual_stack() == Some(true) {
            parts.insert("IPv6");
        }
    }
    parts
}

fn logging(function: &FunctionConfiguration) -> Vec<String> {
    let Some(logging) = function.logging_config() else {
        return Vec::new();
    };
    vec![
        text(logging.log_format()),
        text(logging.log_group()),
        text(logging.application_log_level()),
        text(logging.system_log_level()),
    ]
}

fn image(function: &FunctionConfiguration) -> Vec<String> {
    let response = function.image_config_response();
    let Some(image) = response.and_then(|response| response.image_config()) else {
        return Vec::new();
    };
    vec![
        image.entry_point().join("\0"),
        image.command().join("\0"),
        text(image.working_directory()),
    ]
}

fn durability(function: &FunctionConfiguration) -> Vec<String> {
    let Some(durable) = function.durable_config() else {
        return Vec::new();
    };
    vec![
        text(durable.execution_timeout()),
        text(durable.kms_key_arn()),
        text(durable.retention_period_in_days()),
    ]
}

fn capacity(function: &FunctionConfiguration) -> Vec<String> {
    let provider = function.capacity_provider_config();
    let managed =
        provider.and_then(|provider| provider.lambda_managed_instances_capacity_provider_config());
    let Some(managed) = managed else {
        return Vec::new();
    };
    vec![
        managed.capacity_provider_arn().to_owned(),
        text(managed.per_execution_environment_max_concurrency()),
        text(managed.execution_environment_memory_gib_per_v_cpu()),
    ]
}

fn managed_runtime(function: &FunctionConfiguration) -> Vec<&str> {
    let Some(runtime) = function.runtime_config() else {
        return Vec::new();
    };
    vec![runtime.runtime_arn(), runtime.runtime_alias()]
}

fn text(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
