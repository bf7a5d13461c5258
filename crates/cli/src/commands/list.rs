//! `list`: releases, newest first.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{Ending, Feature, Kind, Release};
use rollout::Listing;

use crate::backend::Backend;
use crate::finding::complete_lists;
use crate::output::{Report, note, table};
use crate::view;

const SIDE_BY_SIDE: usize = 10;

struct Line {
    release: Release,
    mended: bool,
    lost: bool,
}

pub async fn list(running: bool, stuck: bool, limit: u32, backend: &Backend) -> Result<Report> {
    backend.require(Feature::List)?;
    complete_lists(backend).await?;
    let all = !running && !stuck;
    let mut releases = backend
        .releases
        .list(if all {
            Listing::Newest(limit as usize)
        } else {
            Listing::Open
        })
        .await?;
    releases.retain(|it| {
        all || (running && !it.is_over()) || (stuck && it.ending == Some(Ending::Stuck))
    });
    let lines = stream::iter(releases)
        .map(|release| Line::of(release, backend))
        .buffered(SIDE_BY_SIDE);
    let mut lines: Vec<_> = lines.try_collect().await?;
    lines.retain(|line| all || !line.mended);
    if lines.len() > limit as usize {
        note(&format!(
            "These are the newest {limit} of {}. Raise --limit to see more.",
            lines.len()
        ));
        lines.truncate(limit as usize);
    }
    let json = lines.iter().map(
        |Line {
             release,
             mended,
             lost,
         }| {
            let mut json = view::release_json(release);
            (json["Mended"], json["Lost"]) = ((*mended).into(), (*lost).into());
            json
        },
    );
    let text = match (lines.is_empty(), running, stuck) {
        (false, ..) => table(
            ["STARTED", "RELEASE", "KIND", "STATUS", "BY"],
            lines.iter().map(Line::row),
        ),
        (true, false, false) => "There has been no release yet.".to_owned(),
        (true, true, false) => "No release is running.".to_owned(),
        (true, false, true) => "No release is stuck.".to_owned(),
        (true, true, true) => "No release is running or stuck.".to_owned(),
    };
    Ok(Report::new(text, json.collect()))
}

impl Line {
    async fn of(release: Release, backend: &Backend) -> Result<Self> {
        let releases = &backend.releases;
        // The patrol takes a stuck release off the open list once it has found it mended.
        let mended = release.ending == Some(Ending::Stuck)
            && (releases
                .journal()
                .get(&keys::open(&release.id))
                .await?
                .is_none()
                || rollout::is_mended(&backend.aws, releases, &release).await?);
        Ok(Self {
            lost: releases.is_lost(&release).await?,
            mended,
            release,
        })
    }

    fn row(&self) -> [String; 5] {
        let release = &self.release;
        let kind = match release.kind {
            Kind::Release => "release",
            Kind::Restore => "rollback",
            Kind::Remove => "delete",
            Kind::Invoke => "invocation",
        };
        let status = match (self.mended, self.lost) {
            (true, _) => "Mended".to_owned(),
            (_, true) => "Lost".to_owned(),
            _ => view::status_in_words(release),
        };
        [
            view::time(release.started),
            release.id.clone(),
            kind.to_owned(),
            status,
            view::asker(release),
        ]
    }
}
