//! One request at work, with the records that it reads and writes.

use std::collections::{BTreeMap, BTreeSet};

use custom_resource::{Handled, Request, Resource};
use journal::{Journal, keys};
use model::{Attempt, Failure, Invocation, Invoked, Owner, Place, Plan};
use rollout::SingleCall;

use super::calls::Work;
use super::declared::{Declared, Units};
use super::deployment::{self, Deployment};
use super::holders::{Holder, Holders};
use crate::front_door::{FrontDoor, start_request};
use crate::pending_reply::OnSuccess;
use crate::problem::Problem;
use crate::requests::Admitted;
use crate::version_claims::{Claimant, Policy, VersionId};

pub(super) struct Task<'a> {
    pub door: &'a FrontDoor,
    pub request: &'a Request,
    pub admitted: &'a Admitted,
    pub owner: Owner,
}

/// Where one request's call ran.
#[derive(Default)]
pub(super) struct Runs {
    /// It was sent, or may have been.
    pub sent: BTreeSet<Place>,
    pub succeeded: BTreeSet<Place>,
}

impl Task<'_> {
    pub fn journal(&self) -> &Journal {
        self.door.journal()
    }

    /// The same however the function is spelt. A physical id starts with it.
    pub fn function_id(&self, invocation: &Invocation) -> operations::Result<String> {
        let backend = self.door.aws.backend();
        let name = &invocation.function.name;
        let place = backend.locate(&invocation.function, &backend.home)?;
        if place == backend.home {
            Ok(format!("invoke:{name}"))
        } else {
            Ok(format!("invoke:{}", backend.function_arn(&place, name)))
        }
    }

    /// With the accounts that each unit had in `deployment`, or else with those that it has now.
    pub async fn declared(
        &self,
        invocation: Invocation,
        deployment: Option<&Deployment>,
    ) -> Result<Declared, Problem> {
        let recorded = deployment.map(|deployment| &deployment.units);
        let mut units = Units::new();
        for unit in invocation.fleet.iter().flat_map(|fleet| fleet.units()) {
            let accounts = match recorded.and_then(|units| units.get(&unit)) {
                Some(accounts) => accounts.clone(),
                None => Box::pin(self.door.aws.unit_accounts(&unit)).await?,
            };
            units.insert(unit, accounts);
        }
        Ok(Declared::new(invocation, units, self.door.home())?)
    }

    pub async fn deployment(&self, request: &str) -> journal::Result<Option<Deployment>> {
        self.journal().get_large(&deployment::key(request)).await
    }

    pub async fn deployment_of(
        &self,
        holder: Option<&Holder>,
    ) -> journal::Result<Option<Deployment>> {
        match holder {
            Some(holder) => self.deployment(&holder.request).await,
            None => Ok(None),
        }
    }

    pub async fn with_holders<T>(
        &self,
        function_id: &str,
        change: impl FnMut(&mut Holders) -> T,
    ) -> journal::Result<T> {
        let key = keys::call_holders(&self.owner.stack_id, function_id);
        self.journal().modify(&key, change).await
    }

    /// The targets that any of these has.
    pub async fn places_of<'h>(
        &self,
        holders: impl Iterator<Item = &'h Holder>,
    ) -> journal::Result<BTreeSet<Place>> {
        let mut places = BTreeSet::new();
        for holder in holders {
            if let Some(deployment) = self.deployment(&holder.request).await? {
                places.extend(deployment.places);
            }
        }
        Ok(places)
    }

    /// For a request that is no longer at work.
    pub async fn runs_of(&self, request: &str) -> Result<Runs, Problem> {
        let mut attempts = BTreeMap::new();
        if let Some(release) = self.journal().get(&keys::release(request)).await? {
            let targets = self.door.releases.targets(request, release.targets());
            for mut target in targets.await? {
                attempts.extend(target.attempts.pop().map(|attempt| (target.place, attempt)));
            }
        } else if let Some(attempt) = self.journal().get_large(&keys::invocation(request)).await? {
            attempts.insert(self.door.home().clone(), attempt.map(drop));
        }
        let mut runs = Runs::default();
        for (place, attempt) in attempts {
            if attempt == Attempt::Succeeded(()) {
                runs.succeeded.insert(place.clone());
            }
            if attempt.may_have_run() {
                runs.sent.insert(place);
            }
        }
        Ok(runs)
    }

    pub async fn invoke_once(&self, invocation: &Invocation) -> Result<Invoked, Problem> {
        let call = SingleCall {
            aws: &self.door.aws,
            journal: self.journal(),
            request: &self.admitted.id,
            resource: Some(&self.owner),
            invocation,
        };
        let time = self.door.time_for_work(self.request);
        let outcome: Result<_, Failure> = Box::pin(call.once(time)).await?;
        Ok(outcome?)
    }

    pub async fn start(
        &self,
        invocation: Invocation,
        on_success: OnSuccess,
        warning: Option<String>,
    ) -> Result<Handled, Problem> {
        let plan = Plan::Invoke(Box::new(invocation));
        let mut start = start_request(self.request, self.admitted, plan);
        start.warnings.extend(warning);
        Box::pin(self.door.start_as(self.request, start, on_success)).await
    }

    /// Does `work`, and answers with `resource` whatever the function returns.
    pub async fn notify(&self, work: Work, resource: Resource) -> Result<Handled, Problem> {
        match work {
            Work::Nothing => {}
            Work::Single(invocation) => _ = self.invoke_once(&invocation).await?,
            Work::Fleet(invocation) => {
                return self
                    .start(invocation, OnSuccess::Fixed(resource), None)
                    .await;
            }
        }
        Ok(Handled::Done(resource))
    }

    /// Keeps pruning from these versions.
    pub async fn claim(&self, versions: &BTreeSet<VersionId>) -> journal::Result<()> {
        for version in versions {
            self.claimant().claim(version, false).await?;
        }
        Ok(())
    }

    pub async fn unclaim(&self, versions: &BTreeSet<VersionId>) -> Result<(), Problem> {
        for version in versions {
            self.claimant().let_go(version, Policy::Retain).await?;
        }
        Ok(())
    }

    fn claimant(&self) -> Claimant<'_> {
        Claimant {
            aws: &self.door.aws,
            journal: self.journal(),
            owner: self.owner.clone(),
        }
    }
}
