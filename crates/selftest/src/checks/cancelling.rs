//! A release whose Create CloudFormation stops waiting for, because another resource has failed.
//!
//! The Delete that follows carries an id that CloudFormation made up, and must still put the alias back.

use super::CREATE;
use super::undoing::expect_back_on;
use crate::outcome::{Stop, Verdict, ensure};
use crate::scratch::{Scratch, Update};
use crate::template::Template;

const STEP: &str = "cancelled-create";

pub(super) async fn cancelled_create(stack: &Scratch<'_>) -> Verdict {
    stack.set_up(Template::Cancel, CREATE).await?;
    stack.function().create_alias().await?;
    let before = stack.function().expect_live(CREATE).await?;
    let update = stack.update(Template::Cancel, STEP).await?;
    update.ending.expect_planned_failure("Trouble", STEP)?;
    expect_back_on(&before, stack).await?;
    judge(&update, &before)
}

/// The alias is back. That proves something only if the Create was cancelled, and the alias had left.
fn judge(Update { ending, seen }: &Update, before: &str) -> Verdict {
    let skip = |reason: &str| Err(Stop::Skipped(reason.to_owned()));
    if !ending.failed_with("Release", "creation cancelled") {
        ensure!(
            ending
                .failures
                .iter()
                .all(|failure| failure.resource != "Release"),
            "{ending}"
        );
        return skip(
            "CloudFormation did not cancel the release's Create when another resource failed",
        );
    }
    if seen.iter().all(|routing| routing.version == before) {
        return skip("the Create was cancelled before its release had moved the alias");
    }
    Ok(format!(
        "a release moved the alias, its Create was cancelled, and the alias is back on version {before}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::function::Routing;
    use crate::operation::Ending;
    use crate::outcome::{Finding, Outcome};

    fn outcome(release_failed_with: Option<&str>, versions: &[&str]) -> Outcome {
        let failure = |reason: &str| operations::ResourceEvent {
            resource: "Release".into(),
            resource_type: "Custom::LambdaRelease".into(),
            status: "CREATE_FAILED".into(),
            reason: reason.into(),
        };
        let failures = release_failed_with.map(failure).into_iter().collect();
        let ending = Ending {
            status: "UPDATE_ROLLBACK_COMPLETE".into(),
            failures,
        };
        let seen = versions
            .iter()
            .map(|version| Routing {
                version: version.to_string(),
                weights: [].into(),
            })
            .collect();
        Finding::new(STEP, judge(&Update { ending, seen }, "1")).outcome
    }

    #[test]
    fn it_holds_only_if_a_cancelled_release_had_moved_the_alias() {
        let cancelled = Some("Resource creation cancelled");
        assert_eq!(outcome(cancelled, &["1", "2", "1"]), Outcome::Held);
        assert_eq!(outcome(cancelled, &["1"]), Outcome::Skipped);
        assert_eq!(outcome(None, &["1", "2", "1"]), Outcome::Skipped);
        assert_eq!(
            outcome(Some("lambda:UpdateAlias was denied"), &["1"]),
            Outcome::Failed
        );
    }
}
