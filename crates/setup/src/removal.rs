//! Removing the backend, once nothing needs it. Its journal stays.

use anyhow::{Context, Result, ensure};
use operations::Aws;
use rollout::operator::{ListFilter, Operator};

use crate::Progress;
use crate::bucket::Bucket;
use crate::stack::BackendStack;
use crate::standing::{Standing, State};

/// The outputs that name a managed policy. IAM deletes none that is still attached.
const POLICIES: [&str; 3] = ["DeployerPolicy", "OperatorPolicy", "ViewerPolicy"];
const USERS_SHOWN: usize = 20;

pub struct Removal<'a> {
    aws: &'a Aws,
    /// `None` if only its code may be left.
    standing: Option<Standing>,
    bucket: Bucket,
}

impl<'a> Removal<'a> {
    pub async fn plan(aws: &'a Aws, progress: Progress<'_>) -> Result<Self> {
        let removal = Self {
            aws,
            standing: Standing::find(aws, progress).await?,
            bucket: Bucket::of(aws),
        };
        removal.check_unused().await?;
        Ok(removal)
    }

    /// What it will do, to be read before agreeing.
    pub fn notice(&self) -> String {
        let backend = self.aws.backend();
        let stack = format!("stack {} in {}", backend.name, backend.home);
        let bucket = &self.bucket.name;
        let Some(standing) = &self.standing else {
            return format!(
                "There is no {stack}. This deletes any of its code that is left in {bucket}."
            );
        };
        let mut notice = format!(
            "This deletes {stack}, its logs, and its code in {bucket}. \
             Your functions and aliases stay, and so does the journal.\n\
             Pipelines that use its actions will fail."
        );
        let policies = POLICIES.map(|key| standing.output(key));
        if policies.iter().any(Option::is_some) {
            notice += "\nFirst detach these policies from every role, user and group, or IAM will not delete them:";
        }
        for policy in policies.into_iter().flatten() {
            notice += &format!("\n  {policy}");
        }
        notice
    }

    /// The name of the table that stays.
    pub fn journal(&self) -> Option<&str> {
        self.standing.as_ref()?.output("JournalTable")
    }

    pub async fn run(&self, progress: Progress<'_>) -> Result<()> {
        // The user may have taken long to agree.
        self.check_unused().await?;
        if let Some(standing) = &self.standing {
            self.delete(standing, progress).await?;
        }
        let removed = self.bucket.remove().await;
        removed.context("the stack is gone, but its code is left")
    }

    async fn delete(&self, standing: &Standing, progress: Progress<'_>) -> Result<()> {
        let stack = BackendStack::new(self.aws, progress);
        if !standing.is_protected {
            return stack.delete(&standing.id).await;
        }
        stack.set_protection(&standing.id, false).await?;
        let deleted = stack.delete(&standing.id).await;
        // CloudFormation refuses while a stack imports an output, and the backend then goes on working.
        if deleted.is_err()
            && let Err(error) = stack.set_protection(&standing.id, true).await
        {
            progress(&format!("The stack is not protected any more: {error:#}"));
        }
        deleted
    }

    async fn check_unused(&self) -> Result<()> {
        let Some(standing) = &self.standing else {
            return Ok(());
        };
        if matches!(standing.state, State::NeverWorked | State::HalfDeleted) {
            return Ok(());
        }
        let operator = Operator::connect(self.aws.clone(), |key| standing.output(key))?;
        let filter = ListFilter {
            running: true,
            stuck: false,
        };
        let running = operator.list(filter, usize::MAX).await?;
        let ids: Vec<_> = running
            .into_iter()
            .map(|listed| listed.release.id)
            .collect();
        ensure!(
            ids.is_empty(),
            "nothing was removed, as these releases are running. Let them end, or abort them:{}",
            listed(&ids)
        );
        let resources = operator.deployed_resources().await?;
        ensure!(
            resources.is_empty(),
            "nothing was removed, as these resources could neither be updated nor deleted without the backend. \
             Remove them first, with DeletionPolicy: Retain to keep their aliases:{}",
            listed(&resources)
        );
        Ok(())
    }
}

fn listed(items: &[String]) -> String {
    let mut text = String::new();
    for item in items.iter().take(USERS_SHOWN) {
        text += &format!("\n  {item}");
    }
    if items.len() > USERS_SHOWN {
        text += &format!("\n  and {} more", items.len() - USERS_SHOWN);
    }
    text
}
