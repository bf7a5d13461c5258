//! Uploads as people and scripts see them: planned, under way, and after a failure.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::fmt::{self, Display};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::{Value, json};
use shipping::{Parcel, Shipment, Stage};
use text::{counted, printable};

use crate::output::note;

const REDRAW: Duration = Duration::from_millis(100);

/// Uploads, with a live panel on a terminal and plain lines anywhere else.
pub async fn ship(shipment: &Shipment<'_>) -> Result<()> {
    let mut screen = Screen {
        panel: ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear),
        shown: HashMap::new(),
    };
    let outcome = tokio::select! {
        outcome = shipment.ship() => outcome,
        never = screen.keep_showing(shipment) => match never {},
    };
    screen.show(shipment);
    outcome
}

struct Screen {
    panel: ProgressBar,
    /// The last line printed about each parcel.
    shown: HashMap<usize, String>,
}

impl Screen {
    async fn keep_showing(&mut self, shipment: &Shipment<'_>) -> Infallible {
        loop {
            self.show(shipment);
            tokio::time::sleep(REDRAW).await;
        }
    }

    fn show(&mut self, shipment: &Shipment) {
        // A log gets a line for each quarter.
        let step = if self.panel.is_hidden() { 25 } else { 1 };
        let mut live = Vec::new();
        for (index, parcel) in shipment.parcels.iter().enumerate() {
            let Some(state) = state(parcel, step) else {
                continue;
            };
            let line = format!("{}: {state}", parcel.function);
            if !self.panel.is_hidden() && !matches!(parcel.stage(), Stage::Unchanged | Stage::Done)
            {
                live.push(line);
            } else if self.shown.insert(index, line.clone()).as_ref() != Some(&line) {
                self.panel.suspend(|| note(&line));
            }
        }
        self.panel.set_message(printable(&live.join("\n  ")));
    }
}

fn state(parcel: &Parcel, step: u64) -> Option<String> {
    let code = &parcel.code;
    match parcel.stage() {
        Stage::Unchanged => Some(format!("already has the code of {code}")),
        Stage::Downloading => Some(format!("downloading {}", described(parcel))),
        Stage::Uploading => Some(format!(
            "uploading {}: {}%",
            described(parcel),
            parcel.percent_sent() / step * step
        )),
        Stage::Updating => Some("waiting for Lambda to put the code in place".to_owned()),
        Stage::Done => Some(format!("uploaded {}", described(parcel))),
        Stage::Waiting | Stage::Failed | Stage::Unsure => None,
    }
}

/// Like `dist/orders (1.2 MB)`.
fn described(parcel: &Parcel) -> String {
    match parcel.bytes() {
        0 => parcel.code.to_string(),
        bytes @ ..0x10_0000 => format!("{} ({} KB)", parcel.code, bytes.div_ceil(1 << 10)),
        bytes => format!(
            "{} ({:.1} MB)",
            parcel.code,
            bytes as f64 / f64::from(1 << 20)
        ),
    }
}

/// For `plan`. It is empty if no function is given code.
pub fn planned(shipment: &Shipment) -> String {
    let line = |parcel: &Parcel| match parcel.stage() {
        Stage::Unchanged => format!(
            "{} already has the code of {}.",
            parcel.function, parcel.code
        ),
        _ => format!("{} would get {}.", parcel.function, described(parcel)),
    };
    let mut lines: Vec<_> = shipment.parcels.iter().map(line).collect();
    if let count @ 1.. = shipment.uploads().count() {
        lines.push(format!(
            "Warning: callers of $LATEST get the new code of {} at once, and an undo does not take it back.",
            counted(count, "function", "functions")
        ));
    }
    lines.join("\n")
}

pub fn to_json(parcel: &Parcel) -> Value {
    json!({"FunctionArn": parcel.function.arn(), "From": parcel.code.to_string(), "CodeSha256": parcel.sha256()})
}

/// What one `apply` has uploaded, by function ARN. With `--wait-for-lock` that may have taken several tries.
#[derive(Debug, Default)]
pub struct Uploaded(BTreeMap<String, Upload>);

#[derive(Debug)]
struct Upload {
    function: String,
    is_certain: bool,
    json: Value,
}

impl Uploaded {
    pub fn add(&mut self, shipment: &Shipment) {
        for parcel in shipment.uploads() {
            let is_certain = match parcel.stage() {
                Stage::Done => true,
                Stage::Uploading | Stage::Updating | Stage::Unsure => false,
                Stage::Unchanged | Stage::Waiting | Stage::Downloading | Stage::Failed => continue,
            };
            let upload = Upload {
                function: parcel.function.to_string(),
                is_certain,
                json: to_json(parcel),
            };
            self.0.insert(parcel.function.arn().to_owned(), upload);
        }
    }

    pub fn to_json(&self) -> Value {
        self.0.values().map(|upload| upload.json.clone()).collect()
    }

    /// The functions that certainly have new code, or those that only may.
    pub fn names(&self, is_certain: bool) -> Option<String> {
        let names: Vec<_> = self
            .those(is_certain)
            .map(|(_, upload)| upload.function.as_str())
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn those(&self, is_certain: bool) -> impl Iterator<Item = (&String, &Upload)> {
        self.0
            .iter()
            .filter(move |(_, upload)| upload.is_certain == is_certain)
    }
}

/// Why `apply` stopped before its release, and what it had uploaded by then.
#[derive(Debug)]
pub struct Unreleased {
    pub cause: String,
    pub uploaded: Uploaded,
}

impl Unreleased {
    pub fn to_json(&self) -> Value {
        let arns = |is_certain| {
            Value::from_iter(self.uploaded.those(is_certain).map(|(arn, _)| arn.as_str()))
        };
        json!({"Message": self.to_string(), "NewCode": arns(true), "MaybeNewCode": arns(false)})
    }
}

impl Display for Unreleased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nNo alias has moved", self.cause)?;
        if self.uploaded.0.is_empty() {
            return write!(f, ", and no code was changed.");
        }
        write!(f, ".")?;
        for (verb, is_certain) in [("have", true), ("may have", false)] {
            if let Some(names) = self.uploaded.names(is_certain) {
                write!(f, "\nThese {verb} new code on $LATEST: {names}.")?;
            }
        }
        write!(f, "\nApplying again uploads only what is missing.")
    }
}

impl std::error::Error for Unreleased {}
