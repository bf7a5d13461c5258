use manifest::Document;
use model::{Ending, Gate, Phase, Plan, Release, Wave};

use super::{next, on_failure};

const STILL: Wave = Wave {
    first: 0,
    end: 1,
    moves: false,
    splits: false,
    judged: false,
    meets_hold: false,
    failed: false,
    approval: None,
};
const CREATES: Wave = Wave {
    moves: true,
    ..STILL
};
const SPLITS: Wave = Wave {
    splits: true,
    ..CREATES
};
const JUDGED: Wave = Wave {
    judged: true,
    ..SPLITS
};
const GATED: Wave = Wave {
    approval: Some(std::time::Duration::from_secs(60)),
    ..STILL
};

fn plan(traffic: &str) -> Plan {
    let text = format!("Alias: live\nFunctions: orders\n{traffic}");
    let document = Document::parse(text.as_bytes()).unwrap();
    Plan::Release(Box::new(manifest::read_release(&document).unwrap()))
}

fn release(plan: &Plan, waves: &[Wave], phase: Phase) -> Release {
    let release = Release::new(String::new(), plan, String::new(), Default::default());
    Release {
        waves: waves.to_vec(),
        phase,
        ..release
    }
}

fn name(phase: Phase) -> String {
    match phase {
        Phase::Wait { step, .. } => format!("wait{step}"),
        Phase::Shift { wave, step } => format!("shift{wave}.{step}"),
        Phase::Approve(Gate::BeforeWave { .. }) => "approve-wave".to_owned(),
        Phase::Approve(Gate::AfterStep { taken, .. }) => format!("approve{taken}"),
        Phase::Approve(Gate::AfterBake { .. }) => "approve-bake".to_owned(),
        other => format!("{other:?}")
            .split(' ')
            .next()
            .unwrap()
            .to_lowercase(),
    }
}

/// The phases after Publish of a release that meets no trouble.
fn walk(plan: &Plan, waves: &[Wave]) -> String {
    let mut release = release(plan, waves, Phase::Publish);
    let mut names = Vec::new();
    while release.phase != Phase::Reply {
        if release.phase == Phase::Unlock {
            release.ending = Some(Ending::Released);
        }
        release.phase = next(&release, plan);
        names.push(name(release.phase));
    }
    names.join(" ")
}

#[test]
fn a_release_goes_through_exactly_the_phases_that_have_something_to_do() {
    let canary = "Strategy: Canary10Percent5Minutes";
    let gates = "Steps: [{Weight: 10, Approval: 1h}, {Weight: 50, Wait: 1m, Approval: 1h}, {Weight: 100, Approval: 1h}]";
    let judged =
        "Steps: [{Weight: 10, Wait: 1m}, {Weight: 50, Wait: 1m, Approval: 1h}]\nAnalysis: true";
    let hooks = "BeforeTraffic: {Function: orders}\nAfterTraffic: {Function: orders}\nBake: 1m";
    let table: [(&str, &[Wave], &str); 11] = [
        ("", &[SPLITS], "shift0.0 unlock reply"),
        ("KeepVersions: 3", &[SPLITS], "shift0.0 unlock prune reply"),
        (
            "Alarms: errors",
            &[SPLITS],
            "wait0 shift0.0 bake unlock reply",
        ),
        (
            canary,
            &[SPLITS],
            "shift0.0 wait1 shift0.1 verify unlock reply",
        ),
        (canary, &[CREATES], "shift0.1 verify unlock reply"),
        (
            canary,
            &[STILL, SPLITS],
            "shift0.1 shift1.0 wait1 shift1.1 verify unlock reply",
        ),
        (
            gates,
            &[SPLITS],
            "shift0.0 approve1 shift0.1 wait2 approve2 shift0.2 approve-bake verify unlock reply",
        ),
        (
            judged,
            &[JUDGED],
            "shift0.0 wait1 shift0.1 wait2 judge approve2 shift0.2 verify unlock reply",
        ),
        (
            hooks,
            &[SPLITS],
            "beforetraffic shift0.0 aftertraffic bake verify unlock reply",
        ),
        (hooks, &[STILL], "shift0.0 verify unlock reply"),
        (
            "",
            &[GATED, SPLITS],
            "approve-wave shift0.0 shift1.0 verify unlock reply",
        ),
    ];
    for (traffic, waves, expected) in table {
        assert_eq!(walk(&plan(traffic), waves), expected, "{traffic}");
    }
}

#[test]
fn a_failure_undoes_the_waves_that_have_begun_and_never_skips_the_unlocking() {
    let plan = plan("");
    let table = [
        (Phase::Publish, Some(Phase::Unlock)),
        (
            Phase::Shift { wave: 0, step: 0 },
            Some(Phase::Undo { wave: 0 }),
        ),
        (Phase::Judge { wave: 1 }, Some(Phase::Undo { wave: 1 })),
        (
            Phase::Approve(Gate::BeforeWave { wave: 1 }),
            Some(Phase::Undo { wave: 1 }),
        ),
        (Phase::Verify, Some(Phase::Undo { wave: 2 })),
        (Phase::FinishUndo, Some(Phase::Unlock)),
        (Phase::Prune, Some(Phase::Reply)),
        (Phase::Unlock, None),
        (Phase::Reply, None),
    ];
    for (phase, expected) in table {
        let release = release(&plan, &[SPLITS; 3], phase);
        assert_eq!(on_failure(&release), expected, "{phase:?}");
    }
}
