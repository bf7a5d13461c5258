//! A person's connection to one backend.

use std::cmp::Ordering;

use jiff::Timestamp;
use journal::Journal;
use model::{AliasId, Place};
use operations::Aws;

use super::error::{Result, refuse};
use crate::{FORMAT, Releases};

pub struct Operator {
    pub(super) aws: Aws,
    pub(super) releases: Releases,
    /// The options that lead a command line to this backend, each after a space.
    options: String,
}

impl Operator {
    pub fn new(aws: Aws, releases: Releases) -> Self {
        Self {
            aws,
            releases,
            options: String::new(),
        }
    }

    /// From the outputs of the backend's stack. Refuses a backend of another format, whose rules differ from these.
    pub fn connect<'a>(aws: Aws, output: impl Fn(&str) -> Option<&'a str>) -> Result<Self> {
        let name = &aws.backend().name;
        let Some(table) = output("JournalTable") else {
            refuse!(
                "stack {name} has no output JournalTable, so it is no backend, or is not deployed yet"
            );
        };
        check_format(name, output("Format"))?;
        let Some(state_machine) = output("StateMachineArn") else {
            refuse!("stack {name} has no output StateMachineArn. Deploy template.yaml as it came");
        };
        let journal = Journal::new(aws.config(), table).admitting_viewers();
        let releases = Releases::new(aws.config(), journal, state_machine);
        Ok(Self::new(aws, releases))
    }

    /// Has every command that it suggests end in `options`.
    pub fn suggesting(self, options: String) -> Self {
        Self { options, ..self }
    }

    pub fn aws(&self) -> &Aws {
        &self.aws
    }

    pub fn releases(&self) -> &Releases {
        &self.releases
    }

    /// A command line that reaches this backend.
    pub fn command(&self, arguments: &str) -> String {
        format!("lambda-release {arguments}{}", self.options)
    }

    /// The name of an alias's function, with its account and Region unless they are the backend's.
    pub fn function_label(&self, alias: &AliasId) -> String {
        self.aws.backend().label(&alias.place, &alias.function)
    }

    /// As [`Self::function_label`], for `FUNCTION:ALIAS`.
    pub fn alias_label(&self, alias: &AliasId) -> String {
        let name = format!("{}:{}", alias.function, alias.name);
        self.aws.backend().label(&alias.place, &name)
    }

    pub fn now(&self) -> Timestamp {
        self.aws.clock().now()
    }

    pub(super) fn home(&self) -> &Place {
        &self.aws.backend().home
    }

    pub(super) fn journal(&self) -> &Journal {
        self.releases.journal()
    }
}

fn check_format(backend: &str, format: Option<&str>) -> Result<()> {
    // The first backends had no such output.
    let format = format.unwrap_or("0").trim();
    let Ok(format) = format.parse::<u32>() else {
        refuse!(
            "the output Format of stack {backend} is not a number. Deploy template.yaml as it came"
        );
    };
    match format.cmp(&FORMAT) {
        Ordering::Equal => Ok(()),
        Ordering::Less => refuse!(
            "the backend {backend} is older than this command, so nothing was done. \
             Upgrade the backend: run lambda-release setup"
        ),
        Ordering::Greater => refuse!(
            "the backend {backend} has format {format} and this command has format {FORMAT}, so nothing was done. \
             Upgrade the command: install the lambda-release that came with the backend"
        ),
    }
}
