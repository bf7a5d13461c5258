//! Reading and writing aliases.

use std::sync::Arc;

use lambda_rules::versions::check_revision;
use lambda_rules::{Routing, aliases};
use serde_json::{Value, json};

use super::{Outcome, function_arn};
use crate::proxy::{Answer, Call, Proxy};

impl Proxy {
    pub(super) async fn get_alias(&self, call: &Call) -> Outcome {
        match self.condition_of(call, |condition| condition.stale.read(alias_of(call))) {
            Some(stale) => Ok(Answer::json(200, &stale?)),
            None => Ok(self.forward(call).await),
        }
    }

    pub(super) async fn write_alias(self: &Arc<Self>, call: &Call) -> Outcome {
        let name = alias_of(call);
        aliases::check_name(name)?;
        let before = self.read(call, &format!("/aliases/{name}")).await;
        if before.is_none() != (call.action == "lambda:CreateAlias") {
            return Ok(self.forward(call).await);
        }
        if let Some(before) = &before {
            check_revision(&call.body, before)?;
        }
        let (current, switches) = (
            before.as_ref().map(Routing::of),
            self.condition_of(call, |it| it.switches.clone()),
        );
        let requested = aliases::requested(&call.body, current.as_ref(), &switches)?;
        let mut found = Vec::new();
        for version in requested.versions() {
            found.push(self.configuration(call, version).await);
        }
        aliases::check_versions(&requested, &found, &function_arn(call), &switches)?;
        let routing = match &current {
            Some(current) => self.warm_up_towards(call, current, &requested).await?,
            None => requested.clone(),
        };
        let answer = self
            .forward_with(
                call,
                with_routing(call.body.clone(), &routing).to_string().into(),
            )
            .await;
        if answer.is_success() {
            self.condition_of(call, |condition| {
                condition.stale.note_write(name, before, &switches)
            });
            if routing != requested {
                self.finish_warm_up(call, answer.document()["RevisionId"].take())
                    .await;
            }
        }
        Ok(answer.edited(|stored| *stored = aliases::reply(stored.take(), &requested, &switches)))
    }

    pub(super) async fn delete_alias(&self, call: &Call) -> Answer {
        let name = alias_of(call);
        let before = self.read(call, &format!("/aliases/{name}")).await;
        self.condition_of(call, |condition| {
            condition
                .stale
                .note_write(name, before, &condition.switches)
        });
        self.forget_provisioned(call).await;
        self.forgive_absence(call).await
    }
}

pub(super) fn alias_of(call: &Call) -> &str {
    call.qualifier.as_deref().unwrap_or_default()
}

/// A request that sets exactly this routing.
pub(super) fn with_routing(mut request: Value, routing: &Routing) -> Value {
    routing.show(&mut request);
    if routing.extra.is_none() {
        request["RoutingConfig"] = json!({"AdditionalVersionWeights": {}});
    }
    request
}
