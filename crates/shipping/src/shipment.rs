//! All the new code of one release.

use std::collections::HashMap;

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use indexmap::IndexMap;
use manifest::Code;
use model::{FunctionEntry, FunctionRef, Manifest, Source};
use operations::Aws;
use tokio::sync::Semaphore;

use crate::{Parcel, Sources, Stage, ZIP_BYTES};

/// Well inside Lambda's 15 calls a second.
const SIDE_BY_SIDE: usize = 8;

pub struct Shipment<'a> {
    pub parcels: Vec<Parcel>,
    /// Why it must not be shipped.
    pub problems: Vec<String>,
    sources: &'a Sources,
}

impl<'a> Shipment<'a> {
    pub async fn prepare(aws: &Aws, manifest: &Manifest, sources: &'a Sources) -> Result<Self> {
        let mut shipment = Self {
            parcels: Vec::new(),
            problems: Vec::new(),
            sources,
        };
        if sources.is_empty() {
            return Ok(shipment);
        }
        let functions = publishers(aws, manifest).await?;
        let prepare = async |(function, entries): &(FunctionRef, Vec<&FunctionEntry>)| {
            let given: Vec<&Code> = entries
                .iter()
                .filter_map(|entry| sources.code.get(&entry.key))
                .collect();
            let Some(&code) = given.first() else {
                return Ok(None);
            };
            if let Some(other) = given.iter().find(|other| **other != code) {
                bail!(
                    "{function}: it is given both {code} and {other}, but has one $LATEST. Keep one"
                );
            }
            Parcel::prepare(aws, function, code, entries, sources)
                .await
                .map(Some)
        };
        for prepared in stream::iter(&functions)
            .map(prepare)
            .buffered(SIDE_BY_SIDE)
            .collect::<Vec<_>>()
            .await
        {
            match prepared {
                Ok(parcel) => shipment.parcels.extend(parcel),
                Err(problem) => shipment.problems.push(format!("{problem:#}")),
            }
        }
        Ok(shipment)
    }

    /// The parcels whose functions did not have their code when they were read.
    pub fn uploads(&self) -> impl Iterator<Item = &Parcel> {
        self.parcels
            .iter()
            .filter(|parcel| parcel.stage() != Stage::Unchanged)
    }

    /// The hash that each upload would give its function, by the function's ARN. An unknown one is empty.
    pub fn hashes(&self) -> HashMap<String, String> {
        self.uploads()
            .map(|it| {
                (
                    it.function.arn().to_owned(),
                    it.sha256().unwrap_or_default().to_owned(),
                )
            })
            .collect()
    }

    /// `manifest`, with `CodeSha256` set to what is known of the new code.
    pub fn pin(&self, manifest: &Manifest) -> Manifest {
        let mut pinned = manifest.clone();
        for entry in &mut pinned.selection.functions {
            if let Some(parcel) = self
                .parcels
                .iter()
                .find(|parcel| parcel.keys.contains(&entry.key))
            {
                entry.settings.code_sha256 = parcel.sha256().map(str::to_owned);
            }
        }
        pinned
    }

    /// Its error has a line for each failure. After the first, uploads that have begun are seen to their end,
    /// and no other begins.
    pub async fn ship(&self) -> Result<()> {
        let spool = &self.sources.spool;
        for parcel in self.uploads() {
            parcel.download(spool).await?;
        }
        // A single upload that is refused leaves nothing half done.
        if self.uploads().count() > 1 {
            self.each(async |parcel| parcel.rehearse().await).await?;
        }
        let memory = Semaphore::new(ZIP_BYTES as usize);
        self.each(async |parcel| {
            parcel
                .upload(spool, &memory)
                .await
                .inspect_err(|_| memory.close())
        })
        .await
    }

    async fn each(&self, work: impl AsyncFn(&Parcel) -> Result<()>) -> Result<()> {
        let outcomes: Vec<_> = stream::iter(self.uploads())
            .map(|it| work(it))
            .buffer_unordered(SIDE_BY_SIDE)
            .collect()
            .await;
        let failures: Vec<_> = outcomes
            .into_iter()
            .filter_map(Result::err)
            .map(|it| format!("{it:#}"))
            .collect();
        if failures.is_empty() {
            Ok(())
        } else {
            bail!(failures.join("\n"))
        }
    }
}

/// Each function that the manifest's own entries publish, with those entries.
async fn publishers<'m>(
    aws: &Aws,
    manifest: &'m Manifest,
) -> Result<Vec<(FunctionRef, Vec<&'m FunctionEntry>)>> {
    let (selection, home) = (&manifest.selection, &aws.backend().home);
    let in_stack: HashMap<_, _> = match &selection.stack {
        Some(stack) => aws
            .stack_functions(home, &stack.name)
            .await?
            .into_iter()
            .collect(),
        None => HashMap::new(),
    };
    let mut functions = IndexMap::new();
    for entry in selection
        .functions
        .iter()
        .filter(|entry| entry.settings.source == Source::Publish)
    {
        // The release's own checks report a key that the stack lacks.
        let of_stack = || {
            in_stack
                .get(&entry.key)
                .map(|name| FunctionRef::named(name))
        };
        let Some(function) = entry.function.clone().or_else(of_stack) else {
            continue;
        };
        let identity = (function.name.clone(), function.place(home));
        functions
            .entry(identity)
            .or_insert((function, Vec::new()))
            .1
            .push(entry);
    }
    Ok(functions.into_values().collect())
}
