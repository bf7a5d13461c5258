//! Where an alias sends its traffic.

use std::fmt;

use serde_json::{Value, json};

#[derive(Clone, PartialEq)]
pub struct Routing {
    pub version: String,
    /// A second version and its weight.
    pub extra: Option<(String, f64)>,
}

impl Routing {
    pub fn to(version: impl ToString) -> Self {
        Self {
            version: version.to_string(),
            extra: None,
        }
    }

    pub fn and(self, version: impl ToString, weight: f64) -> Self {
        Self {
            extra: Some((version.to_string(), weight)),
            ..self
        }
    }

    /// Reads an alias's JSON.
    pub fn of(alias: &Value) -> Self {
        let weights = alias["RoutingConfig"]["AdditionalVersionWeights"]
            .as_object()
            .into_iter()
            .flatten();
        let extra = weights
            .map(|(version, weight)| (version.clone(), weight.as_f64().unwrap_or(f64::NAN)))
            .next();
        Self {
            version: alias["FunctionVersion"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            extra,
        }
    }

    /// Writes itself into an alias's JSON, which has a `RoutingConfig` only while there are weights.
    pub fn show(&self, alias: &mut Value) {
        alias["FunctionVersion"] = json!(self.version);
        match &self.extra {
            Some((version, weight)) => {
                alias["RoutingConfig"] = json!({"AdditionalVersionWeights": {version: weight}})
            }
            None => drop(
                alias
                    .as_object_mut()
                    .and_then(|fields| fields.shift_remove("RoutingConfig")),
            ),
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = &str> {
        [self.version.as_str()]
            .into_iter()
            .chain(self.extra.iter().map(|(version, _)| version.as_str()))
    }

    pub fn uses(&self, version: &str) -> bool {
        self.versions().any(|used| used == version)
    }

    /// The part of the traffic that `version` gets.
    pub fn share(&self, version: &str) -> f64 {
        match &self.extra {
            Some((extra, weight)) if extra == version => *weight,
            extra if self.version == version => {
                1.0 - extra.as_ref().map_or(0.0, |(_, weight)| *weight)
            }
            _ => 0.0,
        }
    }
}

impl fmt::Debug for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.extra {
            Some((extra, weight)) => write!(f, "{} ({weight} to {extra})", self.version),
            None => f.write_str(&self.version),
        }
    }
}
