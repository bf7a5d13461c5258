//! Creating or upgrading the backend.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use bundle::{Architecture, FunctionZip};
use futures::{StreamExt, TryStreamExt, stream};
use operations::Aws;
use rollout::{BUILD, FORMAT};
use serde::Serialize;

use crate::Progress;
use crate::account::unreserved_concurrency;
use crate::bucket::Bucket;
use crate::parameters::{self, Choice, Facts, Values};
use crate::stack::BackendStack;
use crate::standing::{Standing, State};

/// A function is named `<stack>-<binary>`, and Lambda allows 64 characters.
const LONGEST_NAME: usize = 47;
const UPLOADS_AT_ONCE: usize = 4;

pub struct Request {
    pub functions: Vec<FunctionZip>,
    pub parameters: Vec<(String, String)>,
}

/// What became of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Outcome {
    Created,
    Upgraded,
    Unchanged,
}

pub struct Deployment<'a> {
    aws: &'a Aws,
    functions: Vec<FunctionZip>,
    standing: Option<Standing>,
    choice: Choice,
    bucket: Bucket,
}

impl<'a> Deployment<'a> {
    pub async fn plan(aws: &'a Aws, request: Request, progress: Progress<'_>) -> Result<Self> {
        let backend = aws.backend();
        check_name(&backend.name)?;
        let architecture = common_architecture(&request.functions)?;
        check_build(&request.functions)?;
        let standing = Standing::find(aws, progress).await?;
        if let Some(standing) = &standing {
            check_upgradable(standing, aws)?;
        }
        let choice = parameters::choose(&Facts {
            given: &request.parameters,
            previous: previous_values(standing.as_ref()),
            architecture,
            unreserved: &unreserved_concurrency(aws).await,
            region: &backend.home.region,
        })?;
        Ok(Self {
            aws,
            functions: request.functions,
            standing,
            choice,
            bucket: Bucket::of(aws),
        })
    }

    /// What it will do, to be read before agreeing.
    pub fn notice(&self) -> String {
        let backend = self.aws.backend();
        let stack = format!("stack {} in {}", backend.name, backend.home);
        let mut lines = vec![
            match self.standing.as_ref().map(|standing| standing.state) {
                None => format!("This creates {stack}, with its functions, IAM roles and journal."),
                Some(State::NeverWorked) => {
                    format!("This deletes {stack}, whose creation failed, and creates it again.")
                }
                Some(State::Working) => format!("This upgrades {stack}. Running releases go on."),
                Some(_) => {
                    format!("This rolls back the failed update of {stack}, and upgrades it.")
                }
            },
        ];
        lines.push(format!(
            "Its code goes to the private bucket {}, and it is protected from deletion.",
            self.bucket.name
        ));
        let previous = previous_values(self.standing.as_ref());
        for (name, value) in &self.choice.values {
            match previous.and_then(|previous| previous.get(name)) {
                Some(old) if old == value => {}
                Some(old) => lines.push(format!("  {name}: {old:?} -> {value:?}")),
                None => lines.push(format!("  {name}: {value:?}")),
            }
        }
        if previous.is_some() {
            lines.push("Its other parameters are kept.".to_owned());
        }
        lines.extend(self.choice.notes.iter().cloned());
        lines.join("\n")
    }

    pub fn notes(&self) -> &[String] {
        &self.choice.notes
    }

    pub async fn run(&self, progress: Progress<'_>) -> Result<Outcome> {
        let template_url = self.upload(progress).await?;
        let stack = BackendStack::new(self.aws, progress);
        match &self.standing {
            None => {}
            Some(failed) if failed.state == State::NeverWorked => {
                stack.set_protection(&failed.id, false).await?;
                stack.delete(&failed.id).await?;
            }
            Some(standing) => return self.upgrade(&stack, standing, &template_url).await,
        }
        stack.create(&template_url, &self.choice.values).await?;
        Ok(Outcome::Created)
    }

    async fn upgrade(
        &self,
        stack: &BackendStack<'_>,
        standing: &Standing,
        template_url: &str,
    ) -> Result<Outcome> {
        let id = &standing.id;
        let values = &self.choice.values;
        if !standing.is_protected {
            stack.set_protection(id, true).await?;
        }
        match standing.state {
            State::RollbackFailed => stack.continue_rollback(id).await?,
            State::NotRolledBack => stack.roll_back(id).await?,
            _ => {}
        }
        let mut has_changed = false;
        let safe_values = parameters::without_risky_changes(values, &standing.parameters);
        if standing.format() < FORMAT && safe_values != *values {
            has_changed |= stack.update(id, template_url, &safe_values).await?;
        }
        has_changed |= stack.update(id, template_url, values).await?;
        if has_changed {
            Ok(Outcome::Upgraded)
        } else {
            Ok(Outcome::Unchanged)
        }
    }

    /// Returns the address of the template, which names the uploaded zips.
    async fn upload(&self, progress: Progress<'_>) -> Result<String> {
        let bucket = &self.bucket;
        bucket.make_if_missing().await?;
        let uploads = stream::iter(&self.functions).map(async |function| {
            let file_name = format!("{}.zip", function.binary);
            let content = function.bytes.clone().into();
            let key = bucket.upload(&file_name, content).await?;
            progress(&format!("  {file_name} uploaded"));
            anyhow::Ok((function.binary, key))
        });
        let keys: HashMap<_, _> = uploads
            .buffer_unordered(UPLOADS_AT_ONCE)
            .try_collect()
            .await?;
        let template = bundle::fill_in(|binary| format!("s3://{}/{}", bucket.name, keys[binary]));
        let key = bucket.upload("template.yaml", template.into()).await?;
        bucket.url(&key).await
    }
}

/// A creation that failed has none to keep: they may be why it failed.
fn previous_values(standing: Option<&Standing>) -> Option<&Values> {
    match standing {
        Some(standing) if standing.state != State::NeverWorked => Some(&standing.parameters),
        _ => None,
    }
}

fn check_name(name: &str) -> Result<()> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || character == '-';
    ensure!(
        starts_well && name.chars().all(is_allowed) && name.len() <= LONGEST_NAME,
        "a backend's name starts with a letter, and has at most {LONGEST_NAME} letters, digits and hyphens"
    );
    Ok(())
}

fn check_upgradable(standing: &Standing, aws: &Aws) -> Result<()> {
    let backend = aws.backend();
    let name = &backend.name;
    ensure!(
        standing.state != State::HalfDeleted,
        "the removal of stack {name} did not finish. Finish it first: {}",
        backend.command("setup --remove")
    );
    ensure!(
        standing.format() <= FORMAT,
        "the backend {name} is newer than this command, whose functions could not read its journal. Upgrade the command"
    );
    Ok(())
}

/// Another build might not read the journal that this command's template promises.
fn check_build(functions: &[FunctionZip]) -> Result<()> {
    for function in functions {
        // A script only starts a program that is elsewhere.
        let is_program = function.architecture()?.is_some();
        if function.binary == "release-worker" && is_program {
            ensure!(
                function.holds(BUILD)?,
                "the functions are not those of {BUILD}. Build them again, from the same commit as this command"
            );
        }
    }
    Ok(())
}

fn common_architecture(functions: &[FunctionZip]) -> Result<Option<Architecture>> {
    let mut common = None;
    for function in functions {
        match (common, function.architecture()?) {
            (Some(others), Some(own)) if own != others => bail!(
                "{} was built for {}, and others for {}. Build them all again",
                function.binary,
                own.name(),
                Architecture::name(others)
            ),
            (_, own) => common = common.or(own),
        }
    }
    Ok(common)
}
