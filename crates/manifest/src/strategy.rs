//! Strategy names, as SAM and CodeDeploy spell them, with any numbers.

use crate::error::quoted;
use crate::written::scalars::{duration, percentage, to_share};
use crate::{Step, limits};

/// The partial steps that a strategy's name stands for.
pub(crate) fn steps(name: &str) -> Result<Vec<Step>, String> {
    let lower = name.to_ascii_lowercase();
    let words = lower
        .strip_prefix("codedeploydefault.lambda")
        .unwrap_or(&lower);
    let numbers = |kind: &str, joint: &str| {
        let (percent, wait) = words.strip_prefix(kind)?.split_once(joint)?;
        // A bare number would leave the reader to guess between seconds and minutes.
        wait.ends_with(char::is_alphabetic)
            .then_some((percent, wait))
    };
    if words == "allatonce" {
        Ok(Vec::new())
    } else if let Some((percent, wait)) = numbers("canary", "percent") {
        Ok(vec![Step {
            weight: partial(percent)?,
            wait: duration(wait)?,
            approval: None,
        }])
    } else if let Some((percent, wait)) = numbers("linear", "percentevery") {
        let (stride, wait) = (partial(percent)?, duration(wait)?);
        let weights = (1..)
            .map(|count| to_share(f64::from(count) * stride))
            .take_while(|weight| *weight < 1.0);
        let steps: Vec<_> = weights
            .map(|weight| Step {
                weight,
                wait,
                approval: None,
            })
            .take(limits::STEPS + 1)
            .collect();
        if steps.len() > limits::STEPS {
            return Err(format!(
                "this takes more than the limit of {} steps: raise the percentage",
                limits::STEPS
            ));
        }
        Ok(steps)
    } else {
        Err(format!(
            "{} is not a strategy: write AllAtOnce, or a name like Canary10Percent5Minutes or \
             Linear10PercentEvery1Minute",
            quoted(name)
        ))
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
