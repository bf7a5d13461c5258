//! The facts about AWS that the product relies on, each checked through the plain SDK. See docs/contributing/contracts.md.
//!
//! The same checks run on the simulator, on the testbed and, through this crate's program, on a real account.

mod expect;
mod facts;
mod function;
mod scene;
mod stack;

use std::fmt;
use std::panic::AssertUnwindSafe;

use anyhow::{Result, anyhow};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, Stream, StreamExt, stream};

pub use expect::{refused, same};
pub use facts::all as facts;
pub use function::{Function, Routing};
pub use scene::{Scene, Setting, TAG};
pub use stack::Stack;

#[derive(Clone, Copy)]
pub struct Fact {
    pub name: &'static str,
    pub source: Source,
    pub needs: Needs,
    check: for<'a> fn(&'a Scene<'a>) -> LocalBoxFuture<'a, Result<()>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// A page under docs.aws.amazon.com, without `.html`.
    Docs(&'static str),
    /// A test of localstack/localstack at 8b9a79f, whose snapshot holds AWS's own answers.
    Recorded(&'static str),
    /// Inferred, or known only from other people's reports.
    Unconfirmed,
}

/// What a fact needs beyond the scratch stack and a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    ProvisionedConcurrency,
    CapacityProvider,
}

pub enum Outcome {
    Held,
    Failed(anyhow::Error),
    Skipped(&'static str),
}

/// Checks every fact, `at_once` at a time. Each removes its functions, however it ends.
pub fn check_all(setting: &Setting, at_once: usize) -> impl Stream<Item = (Fact, Outcome)> {
    stream::iter(facts())
        .map(move |fact| async move { (fact, fact.run(setting).await) })
        .buffered(at_once)
}

impl Fact {
    async fn run(&self, setting: &Setting) -> Outcome {
        match self.needs {
            _ if setting.is_stopped() => return Outcome::Skipped("interrupted"),
            Needs::ProvisionedConcurrency if !setting.provisioned => {
                return Outcome::Skipped("needs --provisioned");
            }
            Needs::CapacityProvider if setting.capacity_provider.is_none() => {
                return Outcome::Skipped("needs --capacity-provider");
            }
            _ => {}
        }
        let scene = Scene::new(setting);
        let checked = AssertUnwindSafe((self.check)(&scene)).catch_unwind().await;
        match (
            checked.unwrap_or_else(|_| Err(anyhow!("the check panicked"))),
            scene.remove_functions().await,
        ) {
            (_, Err(left_behind)) => Outcome::Failed(left_behind),
            (Err(_), _) if setting.is_stopped() => Outcome::Skipped("interrupted"),
            (Err(error), _) => Outcome::Failed(error),
            (Ok(()), _) => Outcome::Held,
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.replace('_', " ");
        match self.source {
            Source::Docs(page) => write!(f, "{name} (https://docs.aws.amazon.com/{page}.html)"),
            Source::Recorded(test) => write!(f, "{name} (recorded by LocalStack's {test})"),
            Source::Unconfirmed => write!(f, "{name} (unconfirmed)"),
        }
    }
}
