//! A question for CloudWatch, and the answers for one period.

use serde::{Deserialize, Serialize};

/// A metric of the user's that counts failures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Counter {
    pub namespace: String,
    pub metric_name: String,
}

/// One query of GetMetricData.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub namespace: String,
    pub metric: String,
    pub statistic: String,
    pub scope: Scope,
    through: Through,
}

/// Whose calls a query counts. [`Query::dimensions`] says it in CloudWatch's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Function,
    Alias,
    Old,
    New,
}

/// Which alias the calls came through.
#[derive(Clone, Debug, PartialEq)]
enum Through {
    Any,
    Released,
    Other(String),
}

/// The points of one period.
#[derive(Clone, Default)]
pub(crate) struct Points<'a>(Vec<(&'a Query, f64)>);

impl Query {
    pub(crate) fn lambda(metric: &str, statistic: &str, scope: Scope) -> Self {
        let through = match scope {
            Scope::Function => Through::Any,
            Scope::Alias | Scope::Old | Scope::New => Through::Released,
        };
        Self {
            namespace: "AWS/Lambda".into(),
            metric: metric.into(),
            statistic: statistic.into(),
            scope,
            through,
        }
    }

    /// A function cannot tell cheaply which alias called it, so its own counters name only the version.
    pub(crate) fn counter(counter: &Counter, scope: Scope) -> Self {
        Self {
            namespace: counter.namespace.clone(),
            metric: counter.metric_name.clone(),
            statistic: "Sum".into(),
            scope,
            through: Through::Any,
        }
    }

    /// The new version's calls through another alias.
    pub(crate) fn calls_through(alias: &str) -> Self {
        Self {
            through: Through::Other(alias.to_owned()),
            ..Self::lambda("Invocations", "Sum", Scope::New)
        }
    }

    /// Names and values, for the function of this name.
    pub fn dimensions(
        &self,
        function: &str,
        alias: &str,
        old: &str,
        new: &str,
    ) -> Vec<(&'static str, String)> {
        let mut dimensions = vec![("FunctionName", function.to_owned())];
        match &self.through {
            Through::Any => {}
            Through::Released => dimensions.push(("Resource", format!("{function}:{alias}"))),
            Through::Other(other) => dimensions.push(("Resource", format!("{function}:{other}"))),
        }
        match self.scope {
            Scope::Old => dimensions.push(("ExecutedVersion", old.to_owned())),
            Scope::New => dimensions.push(("ExecutedVersion", new.to_owned())),
            Scope::Function | Scope::Alias => {}
        }
        dimensions
    }
}

impl<'a> Points<'a> {
    /// Sorts points into `periods` periods. A point is a query, the index of its period, and its value.
    pub fn by_period(
        periods: usize,
        points: impl IntoIterator<Item = (&'a Query, usize, f64)>,
    ) -> Vec<Self> {
        let mut sorted = vec![Self::default(); periods];
        for (query, period, value) in points {
            if let Some(own) = sorted.get_mut(period)
                && value.is_finite()
                && value >= 0.0
            {
                own.0.push((query, value));
            }
        }
        sorted
    }

    pub fn get(&self, query: &Query) -> Option<f64> {
        let point = self.0.iter().find(|(asked, _)| *asked == query);
        point.map(|(_, value)| *value)
    }

    /// The point of [`Query::lambda`].
    pub fn lambda(&self, metric: &str, statistic: &str, scope: Scope) -> Option<f64> {
        let is_wanted = |query: &Query| {
            query.scope == scope
                && query.metric == metric
                && query.statistic == statistic
                && query.namespace == "AWS/Lambda"
        };
        let point = self.0.iter().find(|(query, _)| is_wanted(query));
        point.map(|(_, value)| *value)
    }

    /// The same for a sum of which Lambda sends nothing when it is zero.
    pub fn sum(&self, metric: &str, scope: Scope) -> f64 {
        self.lambda(metric, "Sum", scope).unwrap_or(0.0)
    }
}

/// CloudWatch interpolates, so a count of bad calls may be a fraction. It is rounded in the new version's favour.
pub(crate) fn round_bad_calls(count: f64, scope: Scope) -> u64 {
    if scope == Scope::New {
        count.floor() as u64
    } else {
        count.ceil() as u64
    }
}
