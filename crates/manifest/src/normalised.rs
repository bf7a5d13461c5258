//! A manifest written out again, with defaults applied and one spelling for everything.

use std::time::Duration;

use jiff::fmt::friendly::SpanPrinter;
use serde_json::{Map, Value, json};

use crate::percent;
use crate::{
    AlarmRef, AliasSettings, Analysis, Callee, Fleet, Hook, LatencyTolerance, Manifest, Parameter,
    Source, Step, Traffic,
};
use model::{AccountGroup, Members, Selector, WaveEntry};

/// Reads back as the same manifest, unless a pipeline pinned a stack's versions: those are listed as `Versions`.
pub fn normalised(manifest: &Manifest) -> Value {
    let selection = &manifest.selection;
    let functions = selection.functions.iter().map(|entry| {
        let function = entry.function.as_ref().map(ToString::to_string);
        let mut own = json!({"FunctionName": function, "DependsOn": entry.depends_on});
        if selection
            .stack
            .as_ref()
            .is_some_and(|stack| stack.settings.analysis.is_some())
            && entry.settings.analysis.is_none()
        {
            own["Analysis"] = false.into();
        }
        (entry.key.clone(), merged([own, settings(&entry.settings)]))
    });
    let stack = selection.stack.as_ref().map(|stack| {
        let pins = stack
            .versions
            .iter()
            .flatten()
            .map(|it| (it.function.to_string(), json!(it.version)));
        merged([
            json!({"StackName": stack.name, "Versions": Map::from_iter(pins)}),
            settings(&stack.settings),
        ])
    });
    let mut whole = merged([
        stack.unwrap_or_default(),
        json!({"Functions": Map::from_iter(functions), "Exclude": selection.exclude}),
        traffic(&manifest.traffic),
        manifest
            .fleet
            .as_ref()
            .map(|it| fleet(it, &manifest.traffic))
            .unwrap_or_default(),
        json!({"Adopt": manifest.adopt.then_some(true)}),
    ]);
    // Here an empty list is not the same as none.
    if let Some(attributes) = &manifest.attributes {
        whole["Attributes"] = json!(attributes);
    }
    whole
}

/// The keys of these maps, without those that say nothing.
fn merged<const N: usize>(maps: [Value; N]) -> Value {
    let entries = maps.iter().filter_map(Value::as_object).flatten();
    let said = entries
        .filter(|(_, value)| !value.is_null() && **value != json!([]) && **value != json!({}));
    Value::Object(
        said.map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    )
}

fn settings(settings: &AliasSettings) -> Value {
    let source = match &settings.source {
        Source::Publish => Value::Null,
        Source::FromAlias(alias) => json!({"FromAlias": alias}),
        Source::Version(version) => json!({"Version": version}),
    };
    let routing = settings.extra.as_ref().map(|extra| {
        json!({"AdditionalVersionWeights": [{"FunctionVersion": extra.version, "FunctionWeight": extra.weight}]})
    });
    let provisioned = settings
        .provisioned_concurrency
        .map(|count| json!({"ProvisionedConcurrentExecutions": count}));
    let rest = json!({
        "CodeSha256": settings.code_sha256,
        "VersionDescription": settings.version_description,
        "Description": settings.description,
        "RoutingConfig": routing,
        "ProvisionedConcurrencyConfig": provisioned,
        "CreateOnly": settings.create_only,
        "Canary": settings.no_canary.then_some(false),
        "Analysis": settings.analysis.as_ref().map(analysis),
    });
    merged([json!({"Alias": settings.alias}), source, rest])
}

fn analysis(analysis: &Analysis) -> Value {
    let mut keys = merged([json!({
        "ErrorTolerance": analysis.error_tolerance,
        "LatencyTolerance": analysis.latency_tolerance.map(|tolerance| match tolerance {
            LatencyTolerance::Off => json!("off"),
            LatencyTolerance::Times(times) => json!(times),
        }),
        "MinimumCalls": analysis.minimum_calls,
        "WhenTooFewCalls": analysis.when_too_few_calls,
        "MaxWait": analysis.max_wait.map(words),
    })]);
    // An empty list takes the place of an inherited one.
    keys["Failures"] = json!(analysis.failures);
    keys
}

fn words(duration: Duration) -> String {
    SpanPrinter::new().unsigned_duration_to_string(&duration)
}

fn traffic(traffic: &Traffic) -> Value {
    let full = traffic.approval_after_bake.map(|time| Step {
        weight: 1.0,
        wait: Duration::ZERO,
        approval: Some(time),
    });
    let steps = traffic.steps.iter().chain(&full).map(|step| {
        merged([
            json!({"Weight": percent(step.weight), "Wait": words(step.wait), "Approval": step.approval.map(words)}),
        ])
    });
    json!({
        "Steps": Value::from_iter(steps),
        "Bake": words(traffic.bake),
        "Alarms": Value::from_iter(traffic.alarms.iter().map(alarm)),
        "IgnoreAlarmsAtStart": traffic.ignore_alarms_at_start,
        "BeforeTraffic": Value::from_iter(traffic.before_traffic.iter().map(hook)),
        "AfterTraffic": Value::from_iter(traffic.after_traffic.iter().map(hook)),
        "KeepVersions": traffic.keep_versions,
    })
}

fn alarm(
    AlarmRef {
        name,
        place,
        partition,
    }: &AlarmRef,
) -> String {
    match (partition, place) {
        (Some(partition), Some(at)) => format!(
            "arn:{partition}:cloudwatch:{}:{}:alarm:{name}",
            at.region, at.account
        ),
        _ => name.clone(),
    }
}

fn hook(hook: &Hook) -> Value {
    let callee = match &hook.callee {
        Callee::Released(key) => json!({"Function": key}),
        Callee::Other {
            function,
            qualifier,
        } => json!({"FunctionName": function.to_string(), "Qualifier": qualifier}),
    };
    merged([
        callee,
        json!({"TenantId": hook.tenant_id, "Payload": hook.payload, "Expect": hook.expect}),
    ])
}

fn fleet(fleet: &Fleet, traffic: &Traffic) -> Value {
    let waves = (0..).zip(&fleet.waves).map(|(index, targets)| {
        let approval = traffic.wave_approvals.get(&index).copied().map(words);
        merged([
            json!({"Targets": Value::from_iter(targets.iter().map(target)), "Approval": approval}),
        ])
    });
    json!({"Accounts": Value::from_iter(fleet.accounts.iter().map(account)), "Waves": Value::from_iter(waves)})
}

fn account(group: &AccountGroup) -> Value {
    let members = match &group.members {
        Members::Account(id) => json!({"AccountId": id}),
        Members::Unit { id, exclude } => json!({"OrganizationalUnit": id, "Exclude": exclude}),
    };
    let parameters = group
        .parameters
        .iter()
        .map(|(key, parameter)| match parameter {
            Parameter::Literal(value) => (key.clone(), value.clone()),
            Parameter::Ssm {
                name,
                account,
                region,
            } => (
                key.clone(),
                merged([json!({"Ssm": name, "AccountId": account, "Region": region})]),
            ),
        });
    let parameters = Map::from_iter(parameters);
    merged([
        members,
        json!({"Name": group.name, "Tags": group.tags, "Regions": group.regions, "Parameters": parameters}),
    ])
}

fn target(target: &WaveEntry) -> Value {
    let selector = match &target.selector {
        Selector::Tag(tag) => json!({"Tag": tag}),
        Selector::Name(name) => json!({"Name": name}),
        Selector::Account(id) => json!({"AccountId": id}),
        Selector::Unit(id) => json!({"OrganizationalUnit": id}),
    };
    merged([selector, json!({"Regions": target.regions})])
}
