//! Strategy names, as SAM and CodeDeploy spell them, with any numbers.

use std::time::Duration;

use judge::auto;
use model::Step;

use crate::error::quoted;
use crate::limits;
use crate::quantities::{duration, percentage, to_share};

#[derive(Clone, PartialEq)]
pub(crate) struct NamedSteps {
    pub steps: Vec<Step>,
    pub auto: bool,
}

pub(crate) fn parse(name: &str) -> Result<NamedSteps, String> {
    let auto = name.eq_ignore_ascii_case("auto");
    let steps = if auto { auto_steps() } else { steps(name)? };
    Ok(NamedSteps { steps, auto })
}

/// Those of a function that is not judged. They take as long as Auto's own may.
fn auto_steps() -> Vec<Step> {
    let wait = auto::STEPS_TIME / auto::STEPS;
    let at = |index| step(auto::weight_at(None, index), wait);
    (0..auto::STEPS).map(at).collect()
}

/// The partial steps that a strategy's name stands for.
fn steps(name: &str) -> Result<Vec<Step>, String> {
    let lower = name.to_ascii_lowercase();
    let words = lower
        .strip_prefix("codedeploydefault.lambda")
        .unwrap_or(&lower);
    if words == "allatonce" {
        Ok(Vec::new())
    } else if let Some((percent, wait)) = numbers(words, "canary", "percent") {
        Ok(vec![step(partial(percent)?, duration(wait)?)])
    } else if let Some((percent, wait)) = numbers(words, "linear", "percentevery") {
        linear(partial(percent)?, duration(wait)?)
    } else {
        Err(format!(
            "{} is not a strategy: write Auto, AllAtOnce, or a name like Canary10Percent5Minutes or \
             Linear10PercentEvery1Minute",
            quoted(name)
        ))
    }
}

/// The percentage and the wait in a name of the form `<kind>10<joint>5minutes`.
fn numbers<'a>(words: &'a str, kind: &str, joint: &str) -> Option<(&'a str, &'a str)> {
    let (percent, wait) = words.strip_prefix(kind)?.split_once(joint)?;
    // A bare number would leave the reader to guess between seconds and minutes.
    if !wait.ends_with(char::is_alphabetic) {
        return None;
    }
    Some((percent, wait))
}

fn linear(stride: f64, wait: Duration) -> Result<Vec<Step>, String> {
    let steps: Vec<_> = (1..)
        .map(|count| to_share(f64::from(count) * stride))
        .take_while(|weight| *weight < 1.0)
        .take(limits::STEPS + 1)
        .map(|weight| step(weight, wait))
        .collect();
    if steps.len() > limits::STEPS {
        return Err(format!(
            "this takes more than the limit of {} steps: raise the percentage",
            limits::STEPS
        ));
    }
    Ok(steps)
}

fn step(weight: f64, wait: Duration) -> Step {
    Step {
        weight,
        wait,
        approval: None,
    }
}

fn partial(percent: &str) -> Result<f64, String> {
    let share = percentage(percent)?;
    if share < 1.0 {
        Ok(share)
    } else {
        Err("the percentage must be below 100; or write AllAtOnce".to_owned())
    }
}
