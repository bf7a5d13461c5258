//! Whole releases through `release-resource` and `release-worker`, against Lambda's quota and with latency.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use simulator::aws::{Alarm, Call};
use tokio::time::{interval, sleep};

use crate::account::{Account, CALLS_A_SECOND, Run};
use crate::calls::OVER_THE_QUOTA;
use crate::endpoint::Latency;
use crate::report::{Report, megabytes, milliseconds, seconds, table};
use crate::tls::Authority;

const USUAL: Latency = Latency {
    lambda: Duration::from_millis(50),
    other_services: Duration::from_millis(10),
};
const SLOW_JOURNAL: Latency = Latency {
    other_services: USUAL.lambda,
    ..USUAL
};

pub async fn measure(authority: &Authority, report: &mut Report) -> Result<()> {
    eprintln!("Releasing against a quota of {CALLS_A_SECOND} calls a second (about two minutes)");
    let runs = [
        ("100 changed functions", large(authority, report).await?),
        (
            "100 changed functions, 50 ms to every service",
            large_with_slow_journal(authority, report).await?,
        ),
        ("10 unchanged functions", unchanged(authority).await?),
        (
            "10 changed functions",
            write_window(authority, report).await?,
        ),
        (
            "10 functions, undone by an alarm",
            alarm(authority, report).await?,
        ),
        (
            "30 changed functions, beside another client",
            shared_quota(authority, report).await?,
        ),
    ];
    let rows = runs.map(|(name, run)| {
        let other_calls = run.calls.len() - run.control_plane_calls();
        [
            name.to_owned(),
            seconds(run.time),
            run.control_plane_calls().to_string(),
            other_calls.to_string(),
            run.throttled.to_string(),
            seconds(run.cpu),
            megabytes(run.memory),
        ]
    });
    let header = [
        "Release",
        "Request to reply",
        "Calls in the quota",
        "Other calls",
        "Throttled",
        "Worker's CPU",
        "Worker's memory",
    ];
    report.section("Releases", table(header, rows));
    Ok(())
}

async fn large(authority: &Authority, report: &mut Report) -> Result<Run> {
    let run = Account::with(authority, 100, USUAL)
        .await?
        .release(json!({}), "SUCCESS", 2)
        .await?;
    against_the_quota(
        "100 functions, 50 ms to Lambda and 10 ms to other services",
        &run,
        report,
    );
    Ok(run)
}

async fn large_with_slow_journal(authority: &Authority, report: &mut Report) -> Result<Run> {
    let run = Account::with(authority, 100, SLOW_JOURNAL)
        .await?
        .release(json!({}), "SUCCESS", 2)
        .await?;
    against_the_quota("100 functions, 50 ms to every service", &run, report);
    Ok(run)
}

fn against_the_quota(work: &str, run: &Run, report: &mut Report) {
    let least =
        Duration::from_secs((run.control_plane_calls() - run.throttled) as u64) / CALLS_A_SECOND;
    let ratio = run.time.div_duration_f64(least);
    let goal =
        format!("at most {OVER_THE_QUOTA} times calls / 15 a second, and no throttling error");
    let measured = format!("{ratio:.2} times; released");
    report.goal(work, &goal, measured, ratio <= OVER_THE_QUOTA);
}

async fn unchanged(authority: &Authority) -> Result<Run> {
    let account = Account::with(authority, 10, USUAL).await?;
    account.move_each_in_turn().await?;
    account.start_afresh().await;
    account.release(json!({}), "SUCCESS", 2).await
}

async fn write_window(authority: &Authority, report: &mut Report) -> Result<Run> {
    let by_loop = Account::with(authority, 10, USUAL).await?;
    by_loop.move_each_in_turn().await?;
    let (loop_window, _) = window(&by_loop.cloud().world().calls)?;
    let run = Account::with(authority, 10, USUAL)
        .await?
        .release(json!({}), "SUCCESS", 2)
        .await?;
    let (window, between) = window(&run.calls)?;
    let share = window.div_duration_f64(loop_window);
    report.goal(
        "First to last alias write, 10 functions",
        "at most 0.20 of a loop's time, with no other Lambda call between",
        format!(
            "{share:.2} ({} against {}); {between} calls between",
            milliseconds(window),
            milliseconds(loop_window)
        ),
        share <= 0.2 && between == 0,
    );
    Ok(run)
}

/// The time from the first alias write to the last, and how many other Lambda calls fell in it.
fn window(calls: &[Call]) -> Result<(Duration, usize)> {
    let first = calls
        .iter()
        .position(Call::writes_alias)
        .context("no alias was written")?;
    let last = calls.iter().rposition(Call::writes_alias).unwrap_or(first);
    let others = calls[first..last]
        .iter()
        .filter(|call| call.service() == "lambda" && !call.writes_alias());
    Ok((calls[last].at - calls[first].at, others.count()))
}

async fn alarm(authority: &Authority, report: &mut Report) -> Result<Run> {
    let account = Account::with(authority, 10, USUAL).await?;
    let cloud = account.cloud();
    cloud
        .world()
        .home_site()
        .alarms
        .insert("errors".to_owned(), Alarm::OK);
    // The worst moment to fire is just after a poll. The second after the shift is one of the steady ones.
    let fire = async {
        let polls_since_shift = || {
            let world = cloud.world();
            let since = world
                .calls
                .iter()
                .rev()
                .take_while(|call| !call.writes_alias());
            if world.alias_writes.len() < 10 {
                0
            } else {
                since.filter(|call| call.service() == "cloudwatch").count()
            }
        };
        while polls_since_shift() < 2 {
            sleep(Duration::from_millis(2)).await;
        }
        let mut world = cloud.world();
        world
            .home_site()
            .alarms
            .insert("errors".to_owned(), Alarm::FIRING);
        Ok(world.now())
    };
    let canary = json!({"Steps": [{"Weight": "10%", "Wait": "60s"}], "Alarms": ["errors"]});
    let (run, fired) = tokio::try_join!(account.release(canary, "FAILED", 1), fire)?;
    let last_write = run.calls.iter().rfind(|call| call.writes_alias());
    let delay = last_write.context("no alias was written")?.at - fired;
    let met = delay <= Duration::from_secs(10);
    report.goal(
        "Alarm fires, to 10 aliases restored",
        "at most 10 s, plus the writes",
        seconds(delay),
        met,
    );
    Ok(run)
}

async fn shared_quota(authority: &Authority, report: &mut Report) -> Result<Run> {
    let account = Account::with(authority, 30, USUAL).await?;
    let cloud = account.cloud().clone();
    let other_client = tokio::spawn(async move {
        let mut ticks = interval(Duration::from_secs(1) / 8);
        loop {
            ticks.tick().await;
            let mut world = cloud.world();
            let home = world.home.clone();
            world.admit(&home, "lambda:ListFunctions");
        }
    });
    let run = account.release(json!({}), "SUCCESS", 2).await;
    other_client.abort();
    let run = run?;
    report.goal(
        "30 functions, while another client makes 8 calls a second",
        "slows down and finishes",
        format!(
            "released in {}, after {} throttled calls",
            seconds(run.time),
            run.throttled
        ),
        run.throttled > 0,
    );
    Ok(run)
}
