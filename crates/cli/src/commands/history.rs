//! `history`: the releases that set out to move one function's aliases.

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{FunctionRef, Place};
use platform::Fault;

use crate::backend::Backend;
use crate::output::{Report, table};
use crate::view::{asker, release_json, routing, routing_json, status_in_words, time};

const SIDE_BY_SIDE: usize = 10;

pub async fn history(named: &str, limit: u32, backend: &Backend) -> Result<Report> {
    let (place, function, alias) = backend.locate(named)?;
    let read = if alias.is_some() {
        usize::MAX
    } else {
        limit as usize
    };
    let mut entries = backend
        .releases
        .journal()
        .list_last(&keys::history(&place, &function), read)
        .await?;
    if entries.is_empty() {
        check_exists(&place, &function, backend).await?;
    }
    entries.retain(|entry| alias.as_ref().is_none_or(|alias| entry.alias == *alias));
    entries.truncate(limit as usize);
    let releases = stream::iter(&entries)
        .map(|entry| backend.releases.status(&entry.release))
        .buffered(SIDE_BY_SIDE);
    let releases: Vec<_> = releases.try_collect().await?;

    let json = entries.iter().zip(&releases).map(|(entry, release)| {
        let mut json = release_json(release);
        json["Alias"] = entry.alias.as_str().into();
        json["From"] = routing_json(entry.from.as_ref());
        json["To"] = routing_json(entry.to.as_ref());
        json
    });
    let rows = entries.iter().zip(&releases).map(|(entry, release)| {
        let (from, to) = (routing(entry.from.as_ref()), routing(entry.to.as_ref()));
        [
            time(release.started),
            release.id.clone(),
            entry.alias.clone(),
            from,
            to,
            status_in_words(release),
            asker(release),
        ]
    });
    let text = if entries.is_empty() {
        format!("No finished release has moved an alias of {named} in {place}.")
    } else {
        table(
            ["STARTED", "RELEASE", "ALIAS", "FROM", "TO", "STATUS", "BY"],
            rows,
        )
    };
    Ok(Report::new(text, json.collect()))
}

/// A caller who may not ask Lambda still gets the journal's answer.
async fn check_exists(place: &Place, function: &str, backend: &Backend) -> Result<()> {
    let listed = async {
        backend
            .aws
            .function(&FunctionRef::named(function), place)
            .await?
            .aliases()
            .await
    };
    if listed
        .await
        .is_err_and(|error| error.fault() == Some(Fault::NotFound))
    {
        bail!("there is no function {function} in {place}");
    }
    Ok(())
}
