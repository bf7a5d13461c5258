//! The commands that start or stop a release, and then follow it.

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use model::{Ending, Plan, Stop, Summary};
use rollout::StartRequest;

use crate::arguments::{Following, Which, Why};
use crate::backend::Backend;
use crate::finding::{Wanted, find};
use crate::follow::follow;
use crate::output::{Exit, Report, note};
use crate::signals::Signals;
use crate::view::{self, ReleaseView};

/// With more aliases than this, the outcome leaves their table to `show`.
const ALIASES_LISTED: usize = 50;

pub async fn abort(
    which: &Which,
    why: &Why,
    following: &Following,
    backend: &Backend,
) -> Result<Report> {
    let (release, actor) = tokio::join!(
        find(which, Wanted::Running, backend),
        backend.actor(why.reason.as_deref())
    );
    let release = release?;
    let id = &release.id;
    let too_late = || {
        format!(
            "To put its aliases back: {}",
            backend.command(&format!("rollback {id}"))
        )
    };
    if release.ending == Some(Ending::Released) {
        bail!("release {id} has landed already. {}", too_late());
    }
    let mut signals = Signals::listen();
    if release.is_way_back() && release.ending.is_none() {
        bail!(
            "release {id} is taking aliases back, which is never undone. To follow it: {}",
            backend.command(&format!("show {id} --follow"))
        );
    }
    if release.ending.is_none() {
        backend
            .releases
            .stop(id, Stop::asked(format!("{}{actor}", origin("abort"))))
            .await?;
        backend.releases.recover_if_lost(&release).await?;
    }
    let report = outcome(id, following, &mut signals, backend).await?;
    match backend.releases.status(id).await?.ending {
        Some(Ending::Released) => bail!(
            "release {id} landed before it could be stopped. {}",
            too_late()
        ),
        Some(Ending::RolledBack | Ending::Failed) => Ok(report.exit(Exit::Done)),
        _ => Ok(report),
    }
}

pub async fn attach(id: &str, backend: &Backend) -> Result<Report> {
    outcome(
        id,
        &Following { detach: false },
        &mut Signals::listen(),
        backend,
    )
    .await
}

pub async fn request(plan: Plan, command: &str, why: &Why, backend: &Backend) -> StartRequest {
    let asker = backend.actor(why.reason.as_deref()).await;
    StartRequest {
        asker,
        ..StartRequest::new(rollout::random_id(), plan, origin(command))
    }
}

fn origin(command: &str) -> String {
    match std::env::var("USER").or_else(|_| std::env::var("USERNAME")) {
        Ok(user) => format!("{user} with lambda-release {command}"),
        Err(_) => format!("lambda-release {command}"),
    }
}

pub async fn start(
    request: StartRequest,
    following: &Following,
    signals: &mut Signals,
    backend: &Backend,
) -> Result<Report> {
    backend.check_features(&request.plan.features())?;
    let id = request.id.clone();
    match backend.releases.start(request).await {
        // Following it finds out.
        Err(error @ rollout::Error::MayHaveStarted { .. }) if !following.detach => {
            note(&error.to_string())
        }
        started => drop(started?),
    }
    if !following.detach {
        note(&format!("Release {id}"));
    }
    outcome(&id, following, signals, backend).await
}

async fn outcome(
    id: &str,
    following: &Following,
    signals: &mut Signals,
    backend: &Backend,
) -> Result<Report> {
    let [again, abort] =
        [format!("show {id} --follow"), format!("abort {id}")].map(|it| backend.command(&it));
    let goes_on = format!(
        "Release {id} goes on.\n  To follow it:         {again}\n  To stop and undo it:  {abort}"
    );
    if !following.detach {
        let mut followed = std::pin::pin!(follow(id, backend));
        loop {
            tokio::select! {
                followed = &mut followed => break followed.with_context(|| format!("lost sight of release {id} (try {again})"))?,
                () = signals.next() => {}
            }
            if !signals.take_abort() {
                let json = serde_json::json!({"ReleaseId": id, "Status": "Running"});
                return Ok(Report::new(format!("Detached. {goes_on}"), json).exit(Exit::Detached));
            }
            // A runner that cancels a job kills it within seconds, so nothing is looked up first.
            let stopped = backend
                .releases
                .stop(id, Stop::asked(origin("apply --abort-on-exit")))
                .await;
            stopped.with_context(|| {
                format!("release {id} could not be aborted, and goes on (try {abort})")
            })?;
            note("Aborting. The backend puts every alias back, even if this command is ended.");
        }
    }
    let view = ReleaseView::read(id, backend).await?;
    let exit = match view.release.ending.filter(|_| view.release.is_over()) {
        None => return Ok(Report::new(goes_on, view.to_json())),
        Some(Ending::Released) => Exit::Done,
        Some(Ending::RolledBack) => Exit::RolledBack,
        Some(Ending::Stuck) => Exit::Stuck,
        Some(Ending::Failed) => Exit::Failed,
    };
    let mut text = Summary::of(&view.release).in_full();
    if let Some(comparison) = view::comparison(&view.trials, std::io::stdout().is_terminal()) {
        text = format!("{comparison}\n{text}");
    }
    if view.changes().any(|(target, _)| target.prepared) && view.changes().count() <= ALIASES_LISTED
    {
        text = format!("{}\n\n{text}", view.aliases_table(backend));
    }
    Ok(Report::new(text, view.to_json()).exit(exit))
}
