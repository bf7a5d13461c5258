//! Uploads as people and scripts see them: planned, under way, and after a failure.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::fmt::{self, Display};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::{Value, json};
use shipping::{Package, Shipment, Stage};
use text::{counted, printable};

use crate::output::note;

const REDRAW: Duration = Duration::from_millis(100);
const KILOBYTE: u64 = 1 << 10;
const MEGABYTE: u64 = 1 << 20;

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
    /// The last line printed about each package.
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
        let on_terminal = !self.panel.is_hidden();
        // A log gets a line for each quarter.
        let step = if on_terminal { 1 } else { 25 };
        let mut live = Vec::new();
        for (index, package) in shipment.packages.iter().enumerate() {
            let Some(state) = state(package, step) else {
                continue;
            };
            let line = format!("{}: {state}", package.function);
            let is_final = matches!(package.stage(), Stage::Unchanged | Stage::Done);
            if on_terminal && !is_final {
                live.push(line);
            } else if self.shown.get(&index) != Some(&line) {
                self.panel.suspend(|| note(&line));
                self.shown.insert(index, line);
            }
        }
        self.panel.set_message(printable(&live.join("\n  ")));
    }
}

/// The part that has been sent is rounded down to a multiple of `step` percent.
fn state(package: &Package, step: u64) -> Option<String> {
    let code = described(package);
    let percent = package.percent_sent() / step * step;
    match package.stage() {
        Stage::Unchanged => Some(format!("already has the code of {}", package.code)),
        Stage::Downloading => Some(format!("downloading {code}")),
        Stage::Storing => Some(format!("putting {code} in S3: {percent}%")),
        Stage::Uploading => Some(format!("uploading {code}: {percent}%")),
        Stage::Updating => Some("waiting for Lambda to put the code in place".to_owned()),
        Stage::Done => Some(format!("uploaded {code}")),
        Stage::Waiting | Stage::Failed | Stage::Unsure => None,
    }
}

/// Like `dist/orders (1.2 MB)`.
fn described(package: &Package) -> String {
    let code = &package.code;
    match package.bytes() {
        0 => code.to_string(),
        bytes @ ..MEGABYTE => format!("{code} ({} KB)", bytes.div_ceil(KILOBYTE)),
        bytes => format!("{code} ({:.1} MB)", bytes as f64 / MEGABYTE as f64),
    }
}

/// For `plan`. It is empty if nothing would be uploaded.
pub fn planned(shipment: &Shipment) -> String {
    let mut lines = Vec::new();
    for package in shipment.uploads() {
        lines.push(format!(
            "{} would get {}.",
            package.function,
            described(package)
        ));
    }
    lines.join("\n")
}

/// The files of each source whose contents are known, by the source as it is written.
pub fn files<'a>(shipment: &'a Shipment) -> BTreeMap<String, Vec<&'a str>> {
    let mut files = BTreeMap::new();
    for package in &shipment.packages {
        if let Some(contents) = package.contents() {
            let source = files.entry(package.code.to_string());
            source.or_insert_with(|| contents.files().collect());
        }
    }
    files
}

/// For `plan --files`.
pub fn listed(shipment: &Shipment) -> String {
    let mut lines = Vec::new();
    for (source, names) in files(shipment) {
        let count = counted(names.len(), "file", "files");
        lines.push(format!("{source} holds {count}:"));
        lines.extend(
            names
                .iter()
                .map(|name| format!("  {}", text::one_line(name))),
        );
    }
    lines.join("\n")
}

pub fn to_json(package: &Package) -> Value {
    json!({
        "FunctionArn": package.function.arn(),
        "From": package.code.to_string(),
        "CodeSha256": package.sha256(),
    })
}

/// What one `apply` has uploaded, by function ARN. With `--wait-for-lock` that may have taken several tries.
#[derive(Debug, Default)]
pub struct Uploaded(BTreeMap<String, Upload>);

#[derive(Debug)]
struct Upload {
    function: String,
    arrival: Arrival,
    json: Value,
}

/// Whether a function has its new code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    Certain,
    Possible,
}

impl Uploaded {
    pub fn add(&mut self, shipment: &Shipment) {
        for package in shipment.uploads() {
            let arrival = match package.stage() {
                Stage::Done => Arrival::Certain,
                Stage::Uploading | Stage::Updating | Stage::Unsure => Arrival::Possible,
                Stage::Unchanged
                | Stage::Waiting
                | Stage::Downloading
                | Stage::Storing
                | Stage::Failed => continue,
            };
            let upload = Upload {
                function: package.function.to_string(),
                arrival,
                json: to_json(package),
            };
            self.0.insert(package.function.arn().to_owned(), upload);
        }
    }

    pub fn to_json(&self) -> Value {
        self.0.values().map(|upload| upload.json.clone()).collect()
    }

    pub fn names(&self, arrival: Arrival) -> Option<String> {
        let those = self.those(arrival);
        let names: Vec<_> = those.map(|(_, upload)| upload.function.as_str()).collect();
        if names.is_empty() {
            return None;
        }
        Some(names.join(", "))
    }

    fn arns(&self, arrival: Arrival) -> Value {
        self.those(arrival).map(|(arn, _)| arn.as_str()).collect()
    }

    fn those(&self, arrival: Arrival) -> impl Iterator<Item = (&String, &Upload)> {
        self.0
            .iter()
            .filter(move |(_, upload)| upload.arrival == arrival)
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
        json!({
            "Message": self.to_string(),
            "NewCode": self.uploaded.arns(Arrival::Certain),
            "MaybeNewCode": self.uploaded.arns(Arrival::Possible),
        })
    }
}

impl Display for Unreleased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.cause)?;
        if self.uploaded.0.is_empty() {
            return write!(f, "No alias has moved, and no code was changed.");
        }
        writeln!(f, "No alias has moved.")?;
        if let Some(names) = self.uploaded.names(Arrival::Certain) {
            writeln!(f, "These have new code on $LATEST: {names}.")?;
        }
        if let Some(names) = self.uploaded.names(Arrival::Possible) {
            writeln!(f, "These may have new code on $LATEST: {names}.")?;
        }
        write!(f, "Applying again uploads only what is missing.")
    }
}

impl std::error::Error for Unreleased {}
