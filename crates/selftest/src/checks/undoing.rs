//! Updates that should fail, and leave the alias where the stack's creation put it.

use super::CREATE;
use crate::account::call;
use crate::function::Routing;
use crate::outcome::{Result, Verdict, ensure};
use crate::scratch::Scratch;
use crate::template::Template;
use aws_sdk_cloudwatch::types::StateValue;

pub(super) async fn failing_hook(stack: &Scratch<'_>) -> Verdict {
    stack.set_up(Template::Release, CREATE).await?;
    let before = stack.function().expect_live(CREATE).await?;
    let update = stack.update(Template::Release, "failing-hook").await?;
    update
        .ending
        .expect_planned_failure("Release", "failing-hook")?;
    let moved = update
        .seen
        .iter()
        .any(|routing| routing.share(&before) < 1.0);
    ensure!(
        !moved,
        "traffic left version {before}, although the BeforeTraffic hook failed"
    );
    expect_back_on(&before, stack).await?;
    Ok(format!(
        "the hook's error failed the stack, and the alias stayed on version {before}"
    ))
}

pub(super) async fn alarm(stack: &Scratch<'_>) -> Verdict {
    let before = stack.function().expect_live(CREATE).await?;
    let alarm = &stack.names.function;
    // At every reading, since CloudWatch may take back a state that was set by hand.
    let fire_in_canary = async |routing: &Routing| {
        if routing.is_split() {
            let request = stack
                .account
                .cloudwatch
                .set_alarm_state()
                .alarm_name(alarm)
                .state_value(StateValue::Alarm)
                .state_reason("Set by lambda-release selftest");
            call("cloudwatch:SetAlarmState", request.send()).await?;
        }
        Ok(())
    };
    let update = stack
        .update_and(Template::Release, "alarm", fire_in_canary)
        .await?;
    ensure!(
        update.seen.iter().any(Routing::is_split),
        "no canary was seen, and {}",
        update.ending
    );
    update
        .ending
        .expect_rollback("Release", &format!("alarm {alarm} fired"))?;
    expect_back_on(&before, stack).await?;
    Ok(format!(
        "an alarm stopped a canary, and all traffic is back on version {before}"
    ))
}

pub(super) async fn stack_rollback(stack: &Scratch<'_>) -> Verdict {
    let before = stack.function().expect_live(CREATE).await?;
    let update = stack.update(Template::Release, "stack-rollback").await?;
    update
        .ending
        .expect_planned_failure("Trouble", "stack-rollback")?;
    expect_back_on(&before, stack).await?;
    Ok(format!(
        "another resource failed after the release had landed, and the alias is back on version {before}"
    ))
}

/// The old code under a new number would not do: a way back publishes nothing.
pub(super) async fn expect_back_on(before: &str, stack: &Scratch<'_>) -> Result<()> {
    let now = stack.function().expect_live(CREATE).await?;
    ensure!(
        now == before,
        "the alias should be back on version {before}, but is on {now}"
    );
    Ok(())
}
