//! Provisioned concurrency, and the weights that Lambda itself puts on an alias while a version warms up.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::refusal::malformed;
use crate::{LATEST, Refusal, Routing, Switches, conflict, invalid};

const UNPUBLISHED: &str =
    "Provisioned Concurrency Configs cannot be applied to unpublished function versions";

/// How a warm-up that began now would go.
#[derive(Clone, Copy, Default)]
pub struct WarmUp {
    pub ready_at: Duration,
    pub fails: bool,
}

/// The environments of one version or alias. By default they are ready.
#[derive(Default)]
pub struct Allocation {
    warm_up: WarmUp,
    held: Option<HeldBack>,
}

/// A write that takes full effect only when the warm-up ends.
pub struct HeldBack {
    /// The version that has warm environments.
    warm: String,
    pub shown: Routing,
    pub requested: Routing,
}

impl Allocation {
    pub fn new(warm_up: WarmUp) -> Self {
        Self {
            warm_up,
            held: None,
        }
    }

    pub fn status(&self, now: Duration) -> &'static str {
        match self.warm_up.fails {
            _ if now < self.warm_up.ready_at => "IN_PROGRESS",
            true => "FAILED",
            false => "READY",
        }
    }

    /// Writes the status into a provisioned concurrency configuration.
    pub fn show(&self, config: &mut Value, now: Duration) {
        config["Status"] = self.status(now).into();
        if self.status(now) == "FAILED" {
            config["StatusReason"] = "FUNCTION_ERROR_INIT_FAILURE".into();
        }
    }

    /// The routing that the alias really gets when `requested` is asked for.
    pub fn route(
        &mut self,
        current: &Routing,
        requested: &Routing,
        warm_up: WarmUp,
        now: Duration,
        switches: &Switches,
    ) -> Result<Routing, Refusal> {
        if requested.version == LATEST {
            return invalid(UNPUBLISHED);
        }
        let warm = self
            .held
            .as_ref()
            .map_or(&current.version, |held| &held.warm)
            .clone();
        if self.status(now) == "FAILED" && *requested != Routing::to(&warm) {
            return invalid("Invalid alias configuration for Provisioned Concurrency");
        }
        let shown = match &requested.extra {
            None if requested.version != warm => {
                let share = if switches.interim_weights {
                    current.share(&warm)
                } else {
                    1.0
                };
                requested.clone().and(&warm, share)
            }
            Some((extra, weight)) if switches.interim_weights => requested
                .clone()
                .and(extra, (current.share(extra) + weight) / 2.0),
            _ => requested.clone(),
        };
        *self = match shown == *requested {
            true => Self::default(),
            false => Self {
                warm_up,
                held: Some(HeldBack {
                    warm,
                    shown: shown.clone(),
                    requested: requested.clone(),
                }),
            },
        };
        Ok(shown)
    }

    /// The write that was held back, once, when the warm-up has succeeded.
    pub fn finish(&mut self, now: Duration) -> Option<HeldBack> {
        if self.status(now) == "READY" {
            self.held.take()
        } else {
            None
        }
    }
}

/// For an alias that has provisioned concurrency. `provisioned` names the qualifiers that have some.
pub fn check_target(routing: &Routing, provisioned: &[String]) -> Result<(), Refusal> {
    if provisioned.iter().any(|qualifier| routing.uses(qualifier)) {
        return conflict(
            "Alias can't be used for Provisioned Concurrency configuration on an already Provisioned version",
        );
    }
    Ok(())
}

/// Checks a PutProvisionedConcurrencyConfig.
pub fn check_put(
    qualifier: &str,
    request: &Value,
    aliases: &BTreeMap<String, Routing>,
    provisioned: &[String],
) -> Result<(), Refusal> {
    if request["ProvisionedConcurrentExecutions"]
        .as_u64()
        .unwrap_or_default()
        == 0
    {
        return malformed("provisionedConcurrentExecutions");
    }
    let mut provisioned_aliases = provisioned.iter().filter_map(|name| aliases.get(name));
    match aliases.get(qualifier) {
        Some(alias) if alias.version == LATEST => invalid(UNPUBLISHED),
        Some(alias) if alias.extra.is_some() => {
            invalid("Alias with weights can not be used with Provisioned Concurrency")
        }
        Some(alias) => check_target(alias, provisioned),
        None if qualifier == LATEST => invalid(UNPUBLISHED),
        None if provisioned_aliases.any(|alias| alias.uses(qualifier)) => {
            conflict("Version is pointed by a Provisioned Concurrency alias")
        }
        None => Ok(()),
    }
}
