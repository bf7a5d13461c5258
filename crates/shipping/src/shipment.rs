//! All the new code of one release.

use std::collections::HashMap;

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use indexmap::IndexMap;

use model::{FunctionEntry, FunctionRef, Manifest, Source};
use operations::{Aws, Foresight};
use tokio::sync::Semaphore;

use crate::latest::LatestCallers;
use crate::limits::ZIP_BYTES;
use crate::package::{Package, Stage};
use crate::sources::Sources;

const SIDE_BY_SIDE: usize = 8;

pub struct Shipment<'a> {
    pub packages: Vec<Package>,
    /// Why it must not be shipped.
    pub problems: Vec<String>,
    sources: &'a Sources,
    /// The backend's, and so the caller's.
    account: String,
}

impl<'a> Shipment<'a> {
    pub async fn prepare(aws: &Aws, manifest: &Manifest, sources: &'a Sources) -> Result<Self> {
        let mut shipment = Self {
            packages: Vec::new(),
            problems: Vec::new(),
            sources,
            account: aws.backend().home.account.clone(),
        };
        if sources.is_empty() {
            return Ok(shipment);
        }
        let publishers = publishers(aws, manifest).await?;
        let latest_callers = LatestCallers::new(&manifest.traffic);
        let reads = stream::iter(&publishers)
            .map(|publisher| publisher.prepare(aws, sources, &latest_callers))
            .buffered(SIDE_BY_SIDE);
        for prepared in reads.collect::<Vec<_>>().await {
            match prepared {
                Ok(package) => shipment.packages.extend(package),
                Err(problem) => shipment.problems.push(format!("{problem:#}")),
            }
        }
        Ok(shipment)
    }

    /// The packages whose functions did not have their code when they were read.
    pub fn uploads(&self) -> impl Iterator<Item = &Package> {
        self.packages
            .iter()
            .filter(|package| package.stage() != Stage::Unchanged)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.packages.iter().flat_map(|package| &package.warnings)
    }

    /// Each function that would get code, as it would be then, by its ARN.
    pub fn foresights(&self) -> HashMap<String, Foresight> {
        let mut foresights = HashMap::new();
        for package in &self.packages {
            if let Some(foresight) = &package.foresight {
                foresights.insert(package.function.arn().to_owned(), foresight.clone());
            }
        }
        foresights
    }

    /// `manifest`, with `CodeSha256` set to what is known of the new code.
    pub fn pin(&self, manifest: &Manifest) -> Manifest {
        let mut pinned = manifest.clone();
        for entry in &mut pinned.selection.functions {
            if let Some(package) = self
                .packages
                .iter()
                .find(|package| package.keys.contains(&entry.key))
            {
                entry.settings.code_sha256 = package.sha256().map(str::to_owned);
            }
        }
        pinned
    }

    /// Its error has a line for each failure. After the first, uploads that have begun are seen to their end,
    /// and no other begins.
    pub async fn ship(&self) -> Result<()> {
        let spool = &self.sources.spool;
        for package in self.uploads() {
            package.download(spool).await?;
            package.store(self.sources, &self.account).await?;
        }
        // A single upload that is refused leaves nothing half done.
        if self.uploads().count() > 1 {
            self.each(async |package| package.dry_run().await).await?;
        }
        let memory = Semaphore::new(ZIP_BYTES as usize);
        let upload = async |package: &Package| {
            let outcome = package.upload(spool, &memory).await;
            if outcome.is_err() {
                memory.close();
            }
            outcome
        };
        self.each(upload).await
    }

    async fn each(&self, work: impl AsyncFn(&Package) -> Result<()>) -> Result<()> {
        let outcomes: Vec<_> = stream::iter(self.uploads())
            .map(|package| work(package))
            .buffer_unordered(SIDE_BY_SIDE)
            .collect()
            .await;
        let failures: Vec<_> = outcomes
            .into_iter()
            .filter_map(Result::err)
            .map(|error| format!("{error:#}"))
            .collect();
        if failures.is_empty() {
            Ok(())
        } else {
            bail!(failures.join("\n"))
        }
    }
}

/// A function that the manifest's own entries publish, with those entries.
struct Publisher<'m> {
    function: FunctionRef,
    entries: Vec<&'m FunctionEntry>,
}

impl Publisher<'_> {
    /// `None` if no entry gives it code.
    async fn prepare(
        &self,
        aws: &Aws,
        sources: &Sources,
        latest_callers: &LatestCallers<'_>,
    ) -> Result<Option<Package>> {
        let function = &self.function;
        let mut given = self
            .entries
            .iter()
            .filter_map(|entry| sources.code.get(&entry.key));
        let Some(code) = given.next() else {
            return Ok(None);
        };
        if let Some(other) = given.find(|other| *other != code) {
            bail!("{function}: it is given both {code} and {other}, but has one $LATEST. Keep one");
        }
        let package =
            Package::prepare(aws, function, code, &self.entries, sources, latest_callers).await?;
        Ok(Some(package))
    }
}

async fn publishers<'m>(aws: &Aws, manifest: &'m Manifest) -> Result<Vec<Publisher<'m>>> {
    let selection = &manifest.selection;
    let home = &aws.backend().home;
    let mut in_stack = HashMap::new();
    if let Some(stack) = &selection.stack {
        in_stack.extend(aws.stack_functions(home, &stack.name).await?);
    }
    let mut publishers = IndexMap::new();
    for entry in &selection.functions {
        if entry.settings.source != Source::Publish {
            continue;
        }
        let function = match (&entry.function, in_stack.get(&entry.key)) {
            (Some(function), _) => function.clone(),
            (None, Some(name)) => FunctionRef::named(name),
            // The release's own checks report a key that the stack lacks.
            (None, None) => continue,
        };
        let identity = (function.name.clone(), function.place(home));
        let publisher = publishers.entry(identity).or_insert(Publisher {
            function,
            entries: Vec::new(),
        });
        publisher.entries.push(entry);
    }
    Ok(publishers.into_values().collect())
}
