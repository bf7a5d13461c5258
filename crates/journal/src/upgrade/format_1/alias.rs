//! An alias's record. The first backends recorded only what each release meant to do, and not where it left the alias.

use model::{AliasRecord, Expected, HistoryEntry};
use serde_json::Value;

use super::parse;
use crate::item::{Address, Item};
use crate::table::Order;
use crate::{Journal, Result};

/// How far back a function's history is searched for one alias.
const HISTORY: usize = 200;

pub(super) async fn record(journal: &Journal, item: &Item) -> Result<AliasRecord> {
    let mut record: AliasRecord = parse(item)?;
    if record.expected.is_none() {
        record.expected = match expected_by_history(journal, &item.address).await {
            // The record guards the way back, which must not depend on an old entry.
            Err(error) if error.is_unreadable_item() => None,
            expected => expected?,
        };
    }
    Ok(record)
}

async fn expected_by_history(journal: &Journal, record: &Address) -> Result<Option<Expected>> {
    let Some(entry) = last_entry(journal, record).await? else {
        return Ok(None);
    };
    let address = Address {
        pk: format!("release#{}", entry.release),
        sk: "head".to_owned(),
    };
    let Some(head) = journal.read(&address).await? else {
        return Ok(None);
    };
    let landed = parse::<Value>(&head)?["Ending"] == "Released";
    Ok(Some(Expected {
        release: entry.release,
        routing: if landed { entry.to } else { entry.from },
        code_sha256: None,
        version_description: None,
    }))
}

async fn last_entry(journal: &Journal, record: &Address) -> Result<Option<HistoryEntry>> {
    let alias = record.sk.trim_start_matches("alias#");
    let first = Address {
        pk: record.pk.clone(),
        sk: "history#".to_owned(),
    };
    for item in journal
        .query(&first, "history#~", Order::Descending, HISTORY)
        .await?
    {
        let entry: HistoryEntry = parse(&item?)?;
        if entry.alias == alias {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}
