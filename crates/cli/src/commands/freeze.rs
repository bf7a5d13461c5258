//! `freeze` and `unfreeze`.

use std::time::Duration;

use anyhow::{Result, bail};
use journal::keys;
use model::{AliasId, AliasRecord, Feature, Freeze, FunctionRef};
use serde_json::{Value, json};

use crate::arguments::Why;
use crate::backend::Backend;
use crate::output::Report;

pub async fn freeze(
    named: &[String],
    reason: &str,
    time: Option<Duration>,
    backend: &Backend,
) -> Result<Report> {
    backend.require(Feature::Freeze)?;
    // Every name is checked first, as a freeze of a misspelt one would protect nothing.
    let mut aliases = Vec::new();
    for named in named {
        let (place, function, wanted) = backend.locate(named)?;
        let listed = backend
            .aws
            .function(&FunctionRef::named(&function), &place)
            .await?
            .aliases()
            .await?;
        let names = listed
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| wanted.as_ref().is_none_or(|it| it == name));
        let found: Vec<_> = names
            .map(|name| AliasId {
                place: place.clone(),
                function: function.clone(),
                name,
            })
            .collect();
        if found.is_empty() {
            bail!(
                "{function} has no alias {}to freeze, so nothing was frozen",
                wanted.map(|it| it + " ").unwrap_or_default()
            );
        }
        aliases.extend(found);
    }
    let until = time.map(|time| backend.aws.clock().now() + time);
    let (freeze, journal) = (
        Freeze {
            actor: backend.actor(Some(reason)).await,
            until,
        },
        backend.releases.journal(),
    );
    let mut lines = Vec::new();
    for alias in &aliases {
        let set = |record: &mut AliasRecord| {
            (record.freeze, record.unfrozen_by) = (Some(freeze.clone()), None)
        };
        journal.modify(&keys::alias(alias), set).await?;
        lines.push(format!("{} is {freeze}.", label(alias, backend)));
        if let Some(running) = rollout::running_holder(journal, alias)
            .await?
            .filter(|it| !it.is_leaving())
        {
            let abort = backend.command(&format!("abort {}", running.id));
            lines.push(format!(
                "Warning: release {} began before that, and may go on. To stop it: {abort}",
                running.id
            ));
        }
    }
    let frozen =
        json!({"By": freeze.actor.by, "Reason": freeze.actor.reason, "Until": freeze.until});
    Ok(Report::new(lines.join("\n"), to_json(&aliases, &frozen)))
}

pub async fn unfreeze(named: &[String], why: &Why, backend: &Backend) -> Result<Report> {
    backend.require(Feature::Freeze)?;
    let (journal, mut aliases, mut lines) = (backend.releases.journal(), Vec::new(), Vec::new());
    let actor = backend.actor(why.reason.as_deref()).await;
    for named in named {
        let (place, function, wanted) = backend.locate(named)?;
        let records = journal.list(&keys::aliases(&place, &function)).await?;
        let frozen = records
            .iter()
            .filter(|record| record.freeze.is_some())
            .map(keys::alias_name);
        let count = aliases.len();
        for name in frozen.filter(|name| wanted.as_ref().is_none_or(|wanted| wanted == name)) {
            let alias = AliasId {
                place: place.clone(),
                function: function.clone(),
                name,
            };
            let lift = |record: &mut AliasRecord| {
                (record.freeze, record.unfrozen_by) = (None, Some(actor.clone()))
            };
            journal.modify(&keys::alias(&alias), lift).await?;
            lines.push(format!("{} is no longer frozen.", label(&alias, backend)));
            aliases.push(alias);
        }
        lines.extend((aliases.len() == count).then(|| format!("{named} was not frozen.")));
    }
    Ok(Report::new(
        lines.join("\n"),
        to_json(&aliases, &Value::Null),
    ))
}

fn label(alias: &AliasId, backend: &Backend) -> String {
    backend
        .aws
        .backend()
        .label(&alias.place, &format!("{}:{}", alias.function, alias.name))
}

fn to_json(aliases: &[AliasId], frozen: &Value) -> Value {
    let each = aliases.iter().map(|AliasId { place, function, name }| {
        json!({"AccountId": place.account, "Region": place.region, "FunctionName": function, "Alias": name, "Frozen": frozen})
    });
    json!({"Aliases": Value::from_iter(each)})
}
