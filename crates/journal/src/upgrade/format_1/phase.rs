//! Phases and gates. An approval and the judge's last look were both stored as a wait for the step that follows them.

use model::{Actor, Decision, Gate, Phase, Steering};
use serde::Deserialize;
use serde_json::Value;

use super::parse;
use crate::item::{Address, Item};
use crate::{Error, Journal, Result};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub(super) enum StoredPhase {
    Expand,
    Survey,
    Publish,
    BeforeTraffic {
        wave: u32,
    },
    Hold {
        wave: u32,
        step: u32,
        #[serde(default)]
        until: Until,
    },
    Shift {
        wave: u32,
        step: u32,
    },
    AfterTraffic {
        wave: u32,
    },
    Bake {
        wave: u32,
    },
    Verify,
    Invoke,
    Undo {
        wave: u32,
    },
    Settle,
    Close,
    Prune,
    Answer,
    Done,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) enum Until {
    #[default]
    Elapsed,
    Judged,
    Approved,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredGate {
    wave: u32,
    step: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct StoredSteering {
    decision: Option<(StoredGate, Decision)>,
    promotion: Option<(u32, Actor)>,
}

/// `item` is any item of the phase's release.
pub(super) async fn phase(journal: &Journal, item: &Item, stored: StoredPhase) -> Result<Phase> {
    Ok(match stored {
        StoredPhase::Expand => Phase::Expand,
        StoredPhase::Survey => Phase::Prepare,
        StoredPhase::Publish => Phase::Publish,
        StoredPhase::BeforeTraffic { wave } => Phase::BeforeTraffic { wave },
        StoredPhase::Hold { wave, step, until } => match until {
            Until::Elapsed => Phase::Wait { wave, step },
            Until::Judged => Phase::Judge { wave },
            Until::Approved => {
                Phase::Approve(gate(journal, item, StoredGate { wave, step }).await?)
            }
        },
        StoredPhase::Shift { wave, step } => Phase::Shift { wave, step },
        StoredPhase::AfterTraffic { wave } => Phase::AfterTraffic { wave },
        StoredPhase::Bake { wave } => Phase::Bake { wave },
        StoredPhase::Verify => Phase::Verify,
        StoredPhase::Invoke => Phase::Invoke { wave: 0 },
        StoredPhase::Undo { wave } => Phase::Undo { wave },
        StoredPhase::Settle => Phase::FinishUndo,
        StoredPhase::Close => Phase::Unlock,
        StoredPhase::Prune => Phase::Prune,
        StoredPhase::Answer => Phase::Reply,
        StoredPhase::Done => Phase::Done,
    })
}

pub(super) async fn steering(journal: &Journal, item: &Item) -> Result<Steering> {
    let stored: StoredSteering = parse(item)?;
    let mut steering = Steering::default();
    if let Some((stored_gate, decision)) = stored.decision {
        steering.decide(gate(journal, item, stored_gate).await?, decision);
    }
    if let Some((wave, actor)) = stored.promotion {
        steering.promote(wave, actor);
    }
    Ok(steering)
}

/// Step 0 meant the whole wave, and a step past the move to 100% meant the end of the bake. Only the plan says which
/// step that is.
async fn gate(
    journal: &Journal,
    item: &Item,
    StoredGate { wave, step }: StoredGate,
) -> Result<Gate> {
    if step == 0 {
        return Ok(Gate::BeforeWave { wave });
    }
    let address = Address {
        pk: item.address.pk.clone(),
        sk: "plan".to_owned(),
    };
    let plan = journal.read_parts(&address).await?;
    let plan: Value = parse(&plan.ok_or_else(|| Error::Damaged(address.name()))?)?;
    let partial_steps = plan["Release"]["Traffic"]["Steps"]
        .as_array()
        .map_or(0, Vec::len);
    if step as usize > partial_steps {
        return Ok(Gate::AfterBake { wave, taken: step });
    }
    Ok(Gate::AfterStep { wave, taken: step })
}
