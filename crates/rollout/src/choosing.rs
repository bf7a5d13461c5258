//! Chooses where one alias goes, refusing now what would go wrong later. The release and `plan` both go through here.

use futures::future::try_join;
use journal::Journal;
use model::{
    AliasChange, AliasId, AliasRecord, Choice, Destination, Failure, FailureCode, Release, Routing,
    Source, Traffic,
};
use operations::{Aws, Concurrency, Function, Version};

use crate::context::{Context, Halt};
use crate::holds;

/// What differs is shown to people, who can ask `plan` for the rest.
const DIFFERENCES_BYTES: usize = 200;

pub(crate) struct Chooser<'a> {
    pub aws: &'a Aws,
    pub journal: &'a Journal,
    pub traffic: &'a Traffic,
    /// `None` in a preview.
    pub release: Option<&'a Release>,
    pub function: &'a Function,
    /// With the alias's holds and its freeze.
    pub record: &'a AliasRecord,
}

impl<'a> Chooser<'a> {
    pub fn in_release(
        context: &Context<'a>,
        function: &'a Function,
        record: &'a AliasRecord,
    ) -> Self {
        Self {
            aws: context.aws,
            journal: context.journal(),
            traffic: context.traffic(),
            release: Some(context.release),
            function,
            record,
        }
    }

    /// Reads the alias, checks that it may move, and chooses its version unless that is still to be published.
    pub async fn check_alias(&self, change: &mut AliasChange) -> Result<(), Halt> {
        let function = self.function;
        let name = &change.alias.name;
        // Provisioned concurrency may have been set by anyone, and UpdateAlias's reply does not show it.
        let (alias, concurrency) =
            try_join(function.alias(name), function.concurrency(name)).await?;
        change.find(alias);
        change.find_concurrency(concurrency.as_ref().map_or(0, |found| found.requested));
        if change.settings.create_only && change.before().is_some() {
            change.choice = Choice::Made(Destination::Keep);
            return Ok(());
        }
        self.check_not_warming_up(change, concurrency)?;
        match change.settings.source.clone() {
            Source::Publish => self.check_fit_to_publish(change).await,
            Source::Version(number) => self.choose_named(change, &number).await,
            Source::FromAlias(source) => self.choose_promoted(change, &source).await,
        }
    }

    /// Chooses `version` for the alias, or leaves the alias where it is if that version is held or no different.
    pub async fn choose(&self, change: &mut AliasChange, version: &Version) -> Result<(), Halt> {
        self.function
            .check_code(version, change.settings.code_sha256.as_deref())?;
        let live = self.live_version(change, version).await?;
        let version = match &live {
            Some(live) if self.makes_no_difference(change, version, live) => live,
            Some(_) | None => version,
        };
        let routing = Routing {
            version: version.id().to_owned(),
            extra: change.settings.extra.clone(),
        };
        note_code(change, version, live.as_ref());
        if change.before() != Some(&routing) {
            if self.is_kept_back(change, version).await? {
                return Ok(());
            }
            self.check_not_frozen(change)?;
        }
        if let Some(analysis) = &mut change.settings.analysis {
            match version.runtime() {
                Some(runtime) => analysis.suit_runtime(runtime),
                None if version.is_image() => analysis.suit_image(),
                None => {}
            }
        }
        change.choice = Choice::Starting(routing.clone());
        if !self.function.is_ready(version)? {
            return Ok(());
        }
        self.check_can_take_traffic(change, version, live.as_ref())
            .await?;
        // It is ready only once it has the live version's scaling, which is a write.
        let needs_scaling = version.is_on_managed_instances() && change.splits();
        if !needs_scaling {
            change.choice = Choice::Made(Destination::Point(routing));
        }
        Ok(())
    }

    async fn check_fit_to_publish(&self, change: &AliasChange) -> Result<(), Halt> {
        let code_sha256 = change.settings.code_sha256.as_deref();
        // Unless a hold may keep it back, new code is sure to be refused, so there is no point in publishing it.
        let refuses_new_code = self.is_frozen() && self.record.holds.is_empty();
        // An alias that exists proves that its function does.
        if change.before().is_some() && code_sha256.is_none() && !refuses_new_code {
            return Ok(());
        }
        let deployed = self.function.describe(None).await?;
        if !deployed.is_changing() {
            self.function.check_deployed(&deployed, code_sha256)?;
        }
        if refuses_new_code && let Some(before) = change.before() {
            let live = self.function.describe(Some(&before.version)).await?;
            if live.code_sha256() != deployed.code_sha256() {
                self.check_not_frozen(change)?;
            }
        }
        Ok(())
    }

    async fn choose_named(&self, change: &mut AliasChange, number: &str) -> Result<(), Halt> {
        let version = self.function.describe(Some(number)).await?;
        self.choose(change, &version).await?;
        let is_pipeline = self
            .release
            .is_some_and(|release| release.automatic && release.owner.is_none());
        if is_pipeline && change.moves_traffic() {
            holds::check_not_rejected_elsewhere(
                self.aws,
                self.function,
                self.journal,
                &change.alias,
                &version,
            )
            .await?;
        }
        Ok(())
    }

    async fn choose_promoted(&self, change: &mut AliasChange, source: &str) -> Result<(), Halt> {
        let source = AliasId {
            name: source.to_owned(),
            ..change.alias.clone()
        };
        let number = self.sole_version_of(&source.name).await?;
        let version = self.function.describe(Some(&number)).await?;
        self.choose(change, &version).await?;
        if change.moves_traffic() {
            holds::check_source(
                self.aws,
                self.function,
                self.journal,
                &source,
                &version,
                self.release,
            )
            .await?;
        }
        Ok(())
    }

    async fn sole_version_of(&self, alias: &str) -> Result<String, Halt> {
        let problem = match self
            .function
            .alias(alias)
            .await?
            .map(|source| source.routing)
        {
            Some(Routing {
                version,
                extra: None,
            }) if version.parse::<u64>().is_ok() => return Ok(version),
            Some(routing) => format!("it is on {routing}. Point it at one published version first"),
            None => "it, or the function, does not exist. Check both names".to_owned(),
        };
        Err(self.invalid(format!("cannot promote from alias {alias}: {problem}")))
    }

    /// The version that serves most of the alias's calls.
    async fn live_version(
        &self,
        change: &AliasChange,
        candidate: &Version,
    ) -> operations::Result<Option<Version>> {
        match change.old_version() {
            None => Ok(None),
            Some(live) if live == candidate.id() => Ok(Some(candidate.clone())),
            Some(live) => Ok(Some(self.function.describe(Some(live)).await?)),
        }
    }

    /// Lambda gives a new number after any update, even to the same bytes. A version that is named always counts, and
    /// so does one with SnapStart, whose snapshot is new.
    fn makes_no_difference(
        &self,
        change: &AliasChange,
        published: &Version,
        live: &Version,
    ) -> bool {
        let is_lasting_share = change
            .settings
            .extra
            .as_ref()
            .is_some_and(|extra| extra.version == live.id());
        let can_go_on_serving = live.number().is_some() && self.function.check_awake(live).is_ok();
        change.settings.source == Source::Publish
            && !published.has_snap_start()
            && !is_lasting_share
            && can_go_on_serving
            && published.differences(live).is_empty()
    }

    /// A neighbour's hold is only noted here, as its fate depends on another function's.
    async fn is_kept_back(
        &self,
        change: &mut AliasChange,
        version: &Version,
    ) -> Result<bool, Halt> {
        let holds = &self.record.holds;
        let live_code = change.old_code_sha256.as_deref();
        let mut held = holds::hold_on(self.function, holds, version, live_code).await?;
        if let Some(extra) = &change.settings.extra
            && held.is_none()
            && !holds.is_empty()
        {
            let second = self.function.describe(Some(&extra.version)).await?;
            held = holds::hold_on(self.function, holds, &second, live_code).await?;
        }
        match held {
            Some(held) if held.with.is_none() => {
                let needs_alias = self.release.is_some_and(|release| release.owner.is_some());
                holds::keep_back_or_refuse(self.aws, change, held, needs_alias)?;
                Ok(true)
            }
            as_neighbour => {
                change.held = as_neighbour;
                Ok(false)
            }
        }
    }

    fn is_frozen(&self) -> bool {
        self.record.freeze_at(self.aws.clock().now()).is_some()
    }

    /// For an alias that would move.
    fn check_not_frozen(&self, change: &AliasChange) -> Result<(), Failure> {
        let Some(freeze) = self.record.freeze_at(self.aws.clock().now()) else {
            return Ok(());
        };
        let alias = &change.alias.name;
        let unfreeze = self.aws.backend().alias_command("unfreeze", &change.alias);
        let failure = Failure::new(
            FailureCode::Frozen,
            format_args!("alias {alias} is {freeze}"),
        );
        Err(failure
            .about(self.function)
            .advise(format_args!("To lift that: {unfreeze}")))
    }

    /// Lambda's temporary weights must not be recorded as the routing to go back to.
    fn check_not_warming_up(
        &self,
        change: &AliasChange,
        concurrency: Option<Concurrency>,
    ) -> Result<(), Halt> {
        let Some(concurrency) = concurrency else {
            return Ok(());
        };
        let Some(Routing {
            version,
            extra: Some(extra),
        }) = change.before()
        else {
            return Ok(());
        };
        let function = self.function;
        let alias = &change.alias.name;
        let serving = &extra.version;
        match concurrency.failure {
            None if !concurrency.ready => Err(Halt::NotReady(format!(
                "{function}: alias {alias} is warming up after an earlier move"
            ))),
            Some(reason) if extra.weight == 1.0 => {
                let message = format!(
                    "alias {alias} points at version {version}, whose provisioned concurrency failed ({reason}), \
                     so version {serving} still serves it. Point the alias back at version {serving} first"
                );
                Err(Halt::failed(
                    FailureCode::ProvisionedConcurrency,
                    function,
                    message,
                ))
            }
            Some(_) | None => Ok(()),
        }
    }

    async fn check_can_take_traffic(
        &self,
        change: &AliasChange,
        version: &Version,
        live: Option<&Version>,
    ) -> Result<(), Halt> {
        if change.splits() {
            self.function.check_awake(version)?;
        }
        if let Some(extra) = &change.settings.extra {
            let second = self.function.describe(Some(&extra.version)).await?;
            self.check_split(change, version, &second, "Change RoutingConfig")?;
        }
        let has_canary = !self.traffic.steps.is_empty() && change.has_canary();
        if has_canary && let Some(live) = live {
            let advice =
                "Release this change with Strategy: AllAtOnce, or give this function Canary: false";
            self.check_split(change, version, live, advice)?;
        }
        Ok(())
    }

    fn check_split(
        &self,
        change: &AliasChange,
        version: &Version,
        other: &Version,
        advice: &str,
    ) -> Result<(), Halt> {
        let obstacle = if version.id() == other.id() {
            Some("they are the same version")
        } else {
            version.split_obstacle(other)
        };
        let Some(obstacle) = obstacle else {
            return Ok(());
        };
        Err(self.invalid(format!(
            "Lambda cannot split alias {} between versions {} and {}: {obstacle}. {advice}",
            change.alias.name,
            other.id(),
            version.id(),
        )))
    }

    fn invalid(&self, message: String) -> Halt {
        Halt::failed(FailureCode::Invalid, self.function, message)
    }
}

fn note_code(change: &mut AliasChange, version: &Version, live: Option<&Version>) {
    change.code_sha256 = Some(version.code_sha256().to_owned());
    change.old_code_sha256 = live.map(|live| live.code_sha256().to_owned());
    change.differences = match live {
        Some(live) if live.id() != version.id() => Some(text::cut_words(
            &version.differences(live).join("; "),
            DIFFERENCES_BYTES,
        )),
        Some(_) | None => None,
    };
}
