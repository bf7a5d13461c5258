//! Callers that reach a function past its alias, so that no release changes what they run.

use std::collections::BTreeSet;

use operations::Function;
use serde::Serialize;

use super::PreviewedChange;
use crate::context::Halt;

const LATEST: &str = "$LATEST";

#[derive(Serialize)]
#[serde(tag = "Kind", rename_all_fields = "PascalCase")]
pub enum Bypass {
    EventSource {
        source: String,
        version: String,
    },
    Permission {
        statement: String,
        principal: String,
        version: String,
    },
}

impl Bypass {
    pub fn calls_latest(&self) -> bool {
        let (Self::EventSource { version, .. } | Self::Permission { version, .. }) = self;
        version == LATEST
    }
}

/// Looks at the bare function, `$LATEST`, and the versions that the aliases are on now.
pub(super) async fn find(
    function: &Function,
    changes: &[PreviewedChange],
) -> Result<Vec<Bypass>, Halt> {
    let mut qualifiers = BTreeSet::from([None, Some(LATEST)]);
    for routing in changes
        .iter()
        .filter_map(|previewed| previewed.change.before())
    {
        qualifiers.extend(routing.versions().map(Some));
    }
    let mut found = Vec::new();
    for qualifier in qualifiers {
        let version = qualifier.unwrap_or(LATEST);
        for source in function.event_sources(qualifier).await? {
            let version = version.to_owned();
            found.push(Bypass::EventSource { source, version });
        }
        // Lambda keeps no policy for $LATEST apart from the function's.
        if qualifier != Some(LATEST) {
            found.extend(permissions(function, qualifier).await?);
        }
    }
    Ok(found)
}

async fn permissions(function: &Function, qualifier: Option<&str>) -> Result<Vec<Bypass>, Halt> {
    let mut found = Vec::new();
    for grant in function.grants(qualifier).await? {
        found.push(Bypass::Permission {
            statement: grant.statement,
            principal: grant.principal,
            version: qualifier.unwrap_or(LATEST).to_owned(),
        });
    }
    Ok(found)
}
