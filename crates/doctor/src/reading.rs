//! Reading what there is to know of each function. A read that fails becomes a finding, and the rest go on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use model::{FunctionRef, Place};
use operations::{Aws, Mapping, Metric};
use serde::Serialize;

use crate::callers;
use crate::diagnosis::{Calls, Diagnosis, Observed};
use crate::finding::{Finding, FindingCode};

const SIDE_BY_SIDE: usize = 50;
const DAY: Duration = Duration::from_hours(24);
/// A function's metric and its alias's arrive apart. A minute that only one of them has would pass for a bypass.
const METRICS_LAG: Duration = Duration::from_mins(5);

/// With neither, every function of the account and Region, but for the backend's own.
#[derive(Default)]
pub struct Subjects {
    pub functions: Vec<FunctionRef>,
    pub stack: Option<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Checkup {
    /// The busiest first.
    pub functions: Vec<Diagnosis>,
    /// What concerns no one function.
    pub findings: Vec<Finding>,
}

/// Fails only if it was asked for what cannot be, or AWS could not say which functions there are.
pub async fn examine(aws: &Aws, subjects: &Subjects) -> operations::Result<Checkup> {
    let mut checkup = Checkup::default();
    let home = &aws.backend().home;
    let mut places: BTreeMap<Place, BTreeSet<String>> = BTreeMap::new();
    for function in &subjects.functions {
        let place = aws.backend().locate(function, home)?;
        places
            .entry(place)
            .or_default()
            .insert(function.name.clone());
    }
    let listed = list(aws, subjects, &mut checkup.findings).await?;
    if !listed.is_empty() {
        places.entry(home.clone()).or_default().extend(listed);
    }

    for (place, names) in &places {
        let mappings = match mappings(aws, place, names).await {
            Ok(mappings) => mappings,
            Err(error) => {
                let action = "lambda:ListEventSourceMappings";
                checkup.findings.push(Finding::unread(action, &error));
                Vec::new()
            }
        };
        let reads = stream::iter(names).map(|name| observe(aws, place, name, &mappings));
        let mut functions: Vec<_> = reads.buffered(SIDE_BY_SIDE).collect().await;
        count_calls(aws, place, &mut functions).await;
        for mut function in functions {
            function.name = aws.backend().label(place, &function.name);
            checkup.functions.push(function.diagnose());
        }
    }
    checkup
        .functions
        .sort_by_key(|function| std::cmp::Reverse(function.calls_per_day));
    Ok(checkup)
}

async fn list(
    aws: &Aws,
    subjects: &Subjects,
    findings: &mut Vec<Finding>,
) -> operations::Result<Vec<String>> {
    let home = &aws.backend().home;
    let (action, listed) = match &subjects.stack {
        Some(stack) => {
            let functions = aws.stack_functions(home, stack).await;
            let names = functions.map(|all| all.into_iter().map(|(_, name)| name).collect());
            ("cloudformation:ListStackResources", names)
        }
        None if subjects.functions.is_empty() => {
            ("lambda:ListFunctions", aws.function_names(home).await)
        }
        None => return Ok(Vec::new()),
    };
    let mut names: Vec<String> = match listed {
        Ok(names) => names,
        Err(error) if error.fault() == Some(platform::Fault::Denied) => {
            let message = format!("{action} was denied: name the functions instead");
            findings.push(Finding::new(FindingCode::Denied, message));
            Vec::new()
        }
        Err(error) => return Err(error),
    };
    let can_be_released = |name: &String| {
        aws.backend()
            .locate(&FunctionRef::named(name), home)
            .is_ok()
    };
    names.retain(can_be_released);
    Ok(names)
}

async fn observe(aws: &Aws, place: &Place, name: &str, mappings: &[Mapping]) -> Observed {
    let mut observed = Observed {
        name: name.to_owned(),
        ..Observed::default()
    };
    let function = match aws.function(&FunctionRef::named(name), place).await {
        Ok(function) => function,
        Err(error) => {
            observed
                .unread
                .push(Finding::unread("sts:AssumeRole", &error));
            return observed;
        }
    };
    // Each has a quota of its own.
    let (aliases, grants) = tokio::join!(function.aliases(), function.grants(None));
    match aliases {
        Ok(aliases) => {
            let routings = aliases
                .into_iter()
                .map(|(name, state)| (name, state.routing));
            observed.aliases = Some(routings.collect());
        }
        Err(error) => observed
            .unread
            .push(Finding::unread("lambda:ListAliases", &error)),
    }
    match grants {
        Ok(grants) => observed.permitted = callers::permitted(&grants),
        Err(error) => observed
            .unread
            .push(Finding::unread("lambda:GetPolicy", &error)),
    }
    observed.mapped = callers::mapped(function.arn(), mappings);
    observed
}

/// One listing serves all of these functions.
async fn mappings(
    aws: &Aws,
    place: &Place,
    names: &BTreeSet<String>,
) -> operations::Result<Vec<Mapping>> {
    let Some(any) = names.first() else {
        return Ok(Vec::new());
    };
    let function = aws.function(&FunctionRef::named(any), place).await?;
    function.mappings_of_its_region().await
}

/// Reads `Invocations` for all of them together.
async fn count_calls(aws: &Aws, place: &Place, functions: &mut [Observed]) {
    let is_missing = |finding: &Finding| finding.code == FindingCode::NotFound;
    let mut present: Vec<_> = functions
        .iter_mut()
        .filter(|function| !function.unread.iter().any(is_missing))
        .collect();
    let mut metrics = Vec::new();
    for function in &present {
        metrics.push(invocations(&function.name, None));
        for (alias, _) in function.aliases.iter().flatten() {
            metrics.push(invocations(&function.name, Some(alias)));
        }
    }

    let end = aws.clock().now() - METRICS_LAG;
    let points = match aws.metrics(place, &metrics, &(end - DAY..end), DAY).await {
        Ok(points) => points,
        Err(error) => {
            let finding = Finding::unread("cloudwatch:GetMetricData", &error);
            for function in present {
                function.unread.push(finding.clone());
            }
            return;
        }
    };
    let mut sums = vec![0; metrics.len()];
    for point in points {
        sums[point.metric] += point.value.round() as u64;
    }
    let mut sums = sums.into_iter();
    for function in &mut present {
        let alias_count = function.aliases.as_ref().map_or(0, Vec::len);
        function.calls = Some(Calls {
            all: sums.next().unwrap_or_default(),
            through_aliases: sums.by_ref().take(alias_count).sum(),
        });
    }
}

fn invocations(function: &str, alias: Option<&str>) -> Metric {
    let mut dimensions = vec![("FunctionName", function.to_owned())];
    if let Some(alias) = alias {
        dimensions.push(("Resource", format!("{function}:{alias}")));
    }
    Metric {
        namespace: "AWS/Lambda".to_owned(),
        name: "Invocations".to_owned(),
        dimensions,
        statistic: "Sum".to_owned(),
    }
}
