//! The callers that would get an upload at once, before any step, hook or alarm could stop it.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use model::{AliasState, FunctionEntry, Traffic};
use operations::{Function, Mapping};
use tokio::sync::Mutex;

use crate::words::some_of;

const LATEST: &str = "$LATEST";

pub(crate) struct LatestCallers<'a> {
    traffic: &'a Traffic,
    /// By Region. One listing serves all its functions.
    mappings: Mutex<HashMap<String, operations::Result<Vec<Mapping>>>>,
}

impl<'a> LatestCallers<'a> {
    pub fn new(traffic: &'a Traffic) -> Self {
        Self {
            traffic,
            mappings: Mutex::default(),
        }
    }

    /// Refuses an upload that would bypass the manifest's protection. If it asks for none, this gives a warning.
    pub async fn check(
        &self,
        function: &Function,
        region: &str,
        aliases: &[(String, AliasState)],
        entries: &[&FunctionEntry],
    ) -> Result<Option<String>> {
        if entries.iter().any(|entry| entry.settings.allow_latest) {
            return Ok(None);
        }
        let released: Vec<_> = entries.iter().map(|entry| &entry.settings.alias).collect();
        let mut callers = self.mapped_sources(function, region).await?;
        callers.extend(other_aliases(aliases, &released));
        callers.extend(lone_permissions(function, &released).await?);
        if callers.is_empty() {
            return Ok(None);
        }
        let reach = format!(
            "an upload would reach these callers of $LATEST at once, and no undo would take it back: {}",
            some_of(&callers)
        );
        ensure!(
            !self.asks_for_protection(),
            "{function}: {reach}. Point them at the alias, or write AllowLatest: true in its entry"
        );
        Ok(Some(reach))
    }

    fn asks_for_protection(&self) -> bool {
        let traffic = self.traffic;
        !traffic.steps.is_empty()
            || traffic.has_approval()
            || !traffic.alarms.is_empty()
            || !traffic.samples.is_empty()
            || !traffic.before_traffic.is_empty()
            || !traffic.after_traffic.is_empty()
    }

    async fn mapped_sources(&self, function: &Function, region: &str) -> Result<Vec<String>> {
        let mut by_region = self.mappings.lock().await;
        if !by_region.contains_key(region) {
            let listed = function.mappings_of_its_region().await;
            by_region.insert(region.to_owned(), listed);
        }
        let mappings = by_region[region].as_ref().map_err(Clone::clone)?;
        let mut sources = Vec::new();
        for mapping in mappings {
            let qualifier = mapping.function_arn.strip_prefix(function.arn());
            if mapping.is_enabled && matches!(qualifier, Some("" | ":$LATEST")) {
                sources.push(format!("the event source {}", mapping.source));
            }
        }
        Ok(sources)
    }
}

/// A released alias that is on `$LATEST` is refused by the release's own checks.
fn other_aliases(aliases: &[(String, AliasState)], released: &[&String]) -> Vec<String> {
    let mut found = Vec::new();
    for (name, alias) in aliases {
        if alias.routing.version == LATEST && !released.contains(&name) {
            found.push(format!("the alias {name}"));
        }
    }
    found
}

/// A permission with a twin on a released alias is taken for one that was left behind when its caller moved.
async fn lone_permissions(function: &Function, released: &[&String]) -> Result<Vec<String>> {
    let mut lone = function.grants(None).await?;
    for alias in released {
        if lone.is_empty() {
            break;
        }
        let on_alias = function.grants(Some(alias)).await?;
        lone.retain(|grant| !on_alias.iter().any(|other| other.is_twin_of(grant)));
    }
    let named = lone
        .iter()
        .map(|grant| format!("{} by the permission {}", grant.principal, grant.statement));
    Ok(named.collect())
}
