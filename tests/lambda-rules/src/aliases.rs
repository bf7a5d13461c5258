//! What Lambda accepts in an alias, and what a read gives after a write.

use std::collections::HashMap;

use serde_json::Value;

use crate::refusal::{malformed, wrong_state};
use crate::{LATEST, Refusal, Routing, Switches, conflict, invalid, refuse};

pub fn check_name(name: &str) -> Result<(), Refusal> {
    let allowed = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if name.len() > 128 || !allowed || name.chars().all(|c| c.is_ascii_digit()) {
        return malformed("name");
    }
    Ok(())
}

/// The routing that a CreateAlias or UpdateAlias asks for. What it leaves out is kept from `current`.
pub fn requested(
    request: &Value,
    current: Option<&Routing>,
    switches: &Switches,
) -> Result<Routing, Refusal> {
    let mut routing = Routing::of(request);
    let weights = request["RoutingConfig"]["AdditionalVersionWeights"].as_object();
    if let Some(current) = current {
        if routing.version.is_empty() {
            routing.version = current.version.clone();
        }
        if weights.is_none() {
            routing.extra = current.extra.clone();
        }
    }
    if !routing.version.starts_with(LATEST) && routing.version.parse::<u64>().is_err() {
        return malformed("functionVersion");
    }
    if let Some((version, weight)) = &mut routing.extra {
        if !(0.0..=1.0).contains(weight) || version.parse::<u64>().is_err() {
            return malformed("routingConfig.additionalVersionWeights");
        }
        if let Some(scale) = switches.weight_decimals.map(|places| 10_f64.powi(places)) {
            *weight = (*weight * scale).round() / scale;
        }
    }
    if weights.is_some_and(|weights| weights.len() > 1) {
        return invalid("Number of items in AdditionalVersionWeights cannot be greater than 1");
    }
    Ok(routing)
}

/// `found` has the configuration of each of the routing's versions, if that exists. `arn` is the function's.
pub fn check_versions(
    routing: &Routing,
    found: &[Option<Value>],
    arn: &str,
    switches: &Switches,
) -> Result<(), Refusal> {
    if let Some(message) = &switches.alias_conflict {
        return conflict(message);
    }
    for (version, configuration) in routing.versions().zip(found) {
        let Some(configuration) = configuration else {
            return refuse(
                404,
                "ResourceNotFoundException",
                format!("Function not found: {arn}:{version}"),
            );
        };
        match configuration["State"].as_str() {
            Some(state @ ("Pending" | "Failed")) => return wrong_state(state),
            Some(state @ "Inactive") if switches.inactive_refuses_alias => {
                return wrong_state(state);
            }
            _ => {}
        }
    }
    let (Some((extra, _)), [Some(first), Some(second)]) = (&routing.extra, found) else {
        return Ok(());
    };
    if routing.version == LATEST {
        invalid("$LATEST is not supported for an alias pointing to more than 1 version")
    } else if *extra == routing.version {
        invalid(&format!(
            "Function version {extra} is already included in routing configuration"
        ))
    } else if first["Role"] != second["Role"] {
        invalid("The versions of a weighted alias must have the same execution role")
    } else if first["DeadLetterConfig"]["TargetArn"] != second["DeadLetterConfig"]["TargetArn"] {
        invalid("The versions of a weighted alias must have the same dead-letter queue")
    } else {
        Ok(())
    }
}

/// The reply to a write, from the alias as it is now stored.
pub fn reply(mut stored: Value, requested: &Routing, switches: &Switches) -> Value {
    if !switches.warm_up_weight_in_reply {
        requested.show(&mut stored);
    }
    stored
}

/// By alias: what it was before its last write, and how many more reads give that.
#[derive(Default)]
pub struct StaleReads(HashMap<String, (Option<Value>, u32)>);

impl StaleReads {
    /// `before` is `None` if the write made the alias.
    pub fn note_write(&mut self, alias: &str, before: Option<Value>, switches: &Switches) {
        self.0
            .insert(alias.to_owned(), (before, switches.stale_reads));
    }

    /// The answer to a GetAlias, if it is to be a stale one.
    pub fn read(&mut self, alias: &str) -> Option<Result<Value, Refusal>> {
        let (before, left) = self.0.get_mut(alias)?;
        *left = left.checked_sub(1)?;
        let missing = || {
            refuse(
                404,
                "ResourceNotFoundException",
                format!("Cannot find alias {alias}"),
            )
        };
        Some(before.clone().map_or_else(missing, Ok))
    }
}
