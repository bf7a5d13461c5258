//! What the judge needs of Lambda's logs and of FilterLogEvents.

use anyhow::{Context, Result, ensure};
use aws_sdk_cloudwatchlogs::operation::filter_log_events::builders::FilterLogEventsFluentBuilder as Search;
use aws_sdk_cloudwatchlogs::types::FilteredLogEvent;
use aws_sdk_lambda::types::LoggingConfig;

use crate::Source::{Docs, Unconfirmed};
use crate::expect::{refused, same};
use crate::{Fact, Scene};

const REFERENCE: &str = "AmazonCloudWatchLogs/latest/APIReference/API_FilterLogEvents";

pub const FACTS: &[Fact] = &[
    fact!(a_search_of_a_missing_log_group_is_refused, Docs(REFERENCE)),
    fact!(
        in_a_shared_group_a_stream_names_its_function_and_version_and_marks_each_call,
        Docs("lambda/latest/dg/monitoring-cloudwatchlogs-loggroups")
    ),
    fact!(
        a_term_of_a_filter_matches_inside_a_word_and_in_its_own_letter_case,
        Unconfirmed
    ),
];

async fn a_search_of_a_missing_log_group_is_refused(scene: &Scene<'_>) -> Result<()> {
    let search = search(scene).log_group_name(format!("/aws/lambda/{}", scene.name()));
    refused(search.send().await, 400, "ResourceNotFoundException").map(drop)
}

async fn in_a_shared_group_a_stream_names_its_function_and_version_and_marks_each_call(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = called_twice(scene, 1).await?;
    let starts = events(
        search(scene).filter_pattern(r#"?"START RequestId""#),
        &function,
    )
    .await?;
    let stream = starts[0].log_stream_name().unwrap_or_default();
    let (day, _) = stream
        .split_once(&format!("/{function}[1]"))
        .with_context(|| format!("a stream is named {stream}"))?;
    ensure!(
        day.len() == "YYYY/MM/DD".len(),
        "a stream is named {stream}"
    );

    // One event to a page, so that this takes several.
    let by_prefix = search(scene)
        .log_stream_name_prefix(format!("{day}/{function}["))
        .filter_pattern(r#"?"START RequestId""#)
        .limit(1);
    same(events(by_prefix, &function).await?.len(), 2)
}

async fn a_term_of_a_filter_matches_inside_a_word_and_in_its_own_letter_case(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = called_twice(scene, 2).await?;
    let count = async |pattern| -> Result<usize> {
        Ok(events(search(scene).filter_pattern(pattern), &function)
            .await?
            .len())
    };
    same(count(r#"?"TART Request" ?"in no event""#).await?, 2)?;
    same(count(r#"?"start requestid""#).await?, 0)
}

fn search(scene: &Scene) -> Search {
    let client = aws_sdk_cloudwatchlogs::Client::new(&scene.setting.config);
    client.filter_log_events().log_group_name(log_group(scene))
}

/// The name of a new function, once two calls to its `version` show in the scratch stack's group. Each fact takes
/// another version, as that is all by which the emulator's streams tell simultaneous calls apart.
async fn called_twice(scene: &Scene<'_>, version: u32) -> Result<String> {
    let logging = LoggingConfig::builder().log_group(log_group(scene)).build();
    let function = scene
        .create(scene.name(), |create| create.logging_config(logging))
        .await?;
    function.publish().await?;
    for _ in 1..version {
        function.change_code().await?;
        function.publish().await?;
    }
    for _ in 0..2 {
        function
            .invoke()
            .qualifier(version.to_string())
            .send()
            .await?;
    }
    let have_arrived = async || {
        let ends = events(
            search(scene).filter_pattern(r#"?"END RequestId""#),
            &function.name,
        )
        .await?;
        Ok(ends.len() == 2)
    };
    scene.until("the logs of both calls", have_arrived).await?;
    Ok(function.name)
}

/// From every page, those of one function.
async fn events(search: Search, function: &str) -> Result<Vec<FilteredLogEvent>> {
    let pages = search.into_paginator().send().try_collect().await?;
    let own = format!("/{function}[");
    Ok(pages
        .into_iter()
        .flat_map(|page| page.events.unwrap_or_default())
        .filter(|event| {
            event
                .log_stream_name()
                .is_some_and(|stream| stream.contains(&own))
        })
        .collect())
}

/// As scratch.yaml names it.
fn log_group(scene: &Scene) -> String {
    format!("{}-logs", scene.setting.stack.name)
}
