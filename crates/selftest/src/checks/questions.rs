//! Questions that AWS's documentation leaves open. Whatever the answer is, it is no fault of the backend.

use std::io::{Cursor, Write};
use std::time::Duration;

use aws_sdk_cloudformation::types::StackStatus;
use serde_json::json;
use tokio::time::{Instant, sleep};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::CREATE;
use crate::account::call;
use crate::function::ALIAS;
use crate::function_url;
use crate::outcome::{Result, Stop, Verdict, ensure};
use crate::scratch::Scratch;
use crate::telemetry::{by_version, has_logged_a_call};
use crate::template::Template;

/// As in questions.yaml.
const URL_ALIAS: &str = "url";
const RETAINED: &str = "Retained";

const LONGEST_WAIT: Duration = Duration::from_mins(6);

/// Turns an answer, or the failure to get one, into a report.
pub(super) fn reported(answer: Verdict) -> Verdict {
    Err(match answer {
        Ok(answer) => Stop::Reported(answer),
        Err(Stop::Failed(problem)) => Stop::Reported(format!("there is no answer: {problem}")),
        Err(stop) => stop,
    })
}

pub(super) async fn telemetry(stack: &Scratch<'_>) -> Verdict {
    stack.set_up(Template::Questions, CREATE).await?;
    let logged = time_until(stack, "its log", async || has_logged_a_call(stack).await);
    let (counted, logged) = tokio::try_join!(call_until_counted(stack), logged)?;
    // The other metrics of that call get as long again.
    sleep(counted).await;
    let timed = by_version(stack, ALIAS, "Duration", "TC(0.001:)").await?;
    let concurrency = by_version(stack, ALIAS, "ConcurrentExecutions", "Maximum").await?;
    Ok(format!(
        "a call showed in the logs after {} s, and in the metrics after {} s. \
         By ExecutedVersion, TC() of Duration {} and ConcurrentExecutions {}",
        logged.as_secs(),
        counted.as_secs(),
        answers(timed),
        answers(concurrency),
    ))
}

pub(super) async fn function_url(stack: &Scratch<'_>) -> Verdict {
    let url = stack.output("Url").await?;
    let answer = function_url::get(stack.account, &url).await;
    let status = answer.map_err(|error| Stop::Failed(format!("cannot call the URL: {error}")))?;
    ensure!(
        status == 500,
        "the function was to answer 500, but its URL gave {status}"
    );
    // A metric that never comes cannot be waited for. A later call to another alias shows how long it would take.
    sleep(call_until_counted(stack).await?).await;
    let calls = by_version(stack, URL_ALIAS, "Invocations", "Sum").await?;
    let failures = by_version(stack, URL_ALIAS, "Url5xxCount", "Sum").await?;
    Ok(format!(
        "for a call to an alias's URL, by ExecutedVersion, Invocations {} and Url5xxCount {}",
        answers(calls),
        answers(failures),
    ))
}

/// `Adopt` looks there to see whether CloudFormation will keep a native alias.
pub(super) async fn policy_action(stack: &Scratch<'_>) -> Verdict {
    expect_stack(stack).await?;
    let mut seen = None;
    let watch = async || {
        if seen.is_none() {
            seen = policy_action_now(stack).await?;
        }
        Ok(())
    };
    let ending = stack
        .update_by_change_set(Template::Questions, "policy-action", watch)
        .await?;
    ending.expect_success()?;
    Ok(match seen {
        Some(action) => {
            format!("in mid-update, the stack's change set shows the PolicyAction {action}")
        }
        None => {
            "in mid-update, the stack leads to no change set that shows a PolicyAction".to_owned()
        }
    })
}

pub(super) async fn same_zip(stack: &Scratch<'_>) -> Verdict {
    expect_stack(stack).await?;
    let function = stack.function();
    let zip = small_zip().expect("a zip can be written to memory");
    function.upload(&zip).await?;
    let first = function.publish().await?;
    function.upload(&zip).await?;
    let second = function.publish().await?;
    Ok(format!(
        "the same zip, uploaded twice, was published as version {first} and then as version {second}"
    ))
}

/// A question that got no answer skips nothing, so the stack's creation may have failed. It then has no outputs.
async fn expect_stack(stack: &Scratch<'_>) -> Result<()> {
    stack.output("Url").await.map(drop)
}

/// Calls the alias, and returns how long the metrics took to count that.
async fn call_until_counted(stack: &Scratch<'_>) -> Result<Duration> {
    let calls = async || by_version(stack, ALIAS, "Invocations", "Sum").await;
    let before = calls().await?;
    stack.function().invoke(&json!({})).await?;
    time_until(stack, "its metric", async || Ok(calls().await? > before)).await
}

async fn time_until(
    stack: &Scratch<'_>,
    what: &str,
    has_arrived: impl AsyncFn() -> Result<bool>,
) -> Result<Duration> {
    let began = Instant::now();
    while !has_arrived().await? {
        stack.go_on()?;
        ensure!(
            began.elapsed() < LONGEST_WAIT,
            "six minutes after a call, {what} had not come"
        );
        sleep(Duration::from_secs(2)).await;
    }
    Ok(began.elapsed())
}

fn answers(total: Option<f64>) -> &'static str {
    if total > Some(0.0) {
        "answers"
    } else {
        "does not answer"
    }
}

/// What a resource of the stack could find out now about the alias that the update removes.
async fn policy_action_now(stack: &Scratch<'_>) -> Result<Option<String>> {
    let Some(described) = stack.account.describe(&stack.names.stack).await? else {
        return Ok(None);
    };
    if described.stack_status != Some(StackStatus::UpdateInProgress) {
        return Ok(None);
    }
    let Some(id) = described.change_set_id else {
        return Ok(None);
    };
    let request = stack
        .account
        .cloudformation
        .describe_change_set()
        .change_set_name(id);
    let set = call("cloudformation:DescribeChangeSet", request.send()).await?;
    let mut changes = set
        .changes()
        .iter()
        .filter_map(|change| change.resource_change());
    let removal = changes.find(|change| change.logical_resource_id() == Some(RETAINED));
    Ok(removal
        .and_then(|change| change.policy_action())
        .map(ToString::to_string))
}

fn small_zip() -> zip::result::ZipResult<Vec<u8>> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("index.py", SimpleFileOptions::DEFAULT)?;
    writer.write_all(b"def handler(event: object, context: object) -> None:\n    pass\n")?;
    Ok(writer.finish()?.into_inner())
}
