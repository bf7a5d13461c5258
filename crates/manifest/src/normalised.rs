//! A manifest written out again, with defaults applied and one spelling for everything.
//!
//! `plan --out` sends this to production, so a forgotten key would vanish on the way. Each struct is therefore taken
//! apart with no `..`, and the compiler asks for a new field here.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::fmt::friendly::SpanPrinter;
use model::{
    AccountGroup, AlarmRef, AliasSettings, Analysis, Callee, Fleet, FunctionEntry, Hook,
    LatencyTolerance, Manifest, Members, Parameter, Place, Samples, Selection, Selector, Share,
    Source, StackSelection, Step, Traffic, WaveEntry, percent,
};
use serde_json::{Map, Value, json};

use crate::code::CodeByKey;

/// Reads back as the same manifest, unless a pipeline pinned a stack's versions: those are listed as `Versions`.
pub fn normalised(manifest: &Manifest) -> Value {
    let Manifest {
        selection: selected,
        traffic: shifting,
        fleet: accounts,
        adopt,
        is_retained,
        attributes,
    } = manifest;
    let fleet = match accounts {
        Some(accounts) => fleet(accounts, &shifting.wave_approvals),
        None => Value::Null,
    };
    let mut whole = merged([selection(selected, shifting.auto), traffic(shifting), fleet]);
    for (key, given) in &shifting.samples {
        whole["Functions"][key]["Samples"] = samples(given);
    }
    if *is_retained {
        whole["Adopt"] = json!("Retained");
    } else if *adopt {
        whole["Adopt"] = json!(true);
    }
    // Here an empty list is not the same as none.
    if let Some(attributes) = attributes {
        whole["Attributes"] = json!(attributes);
    }
    whole
}

/// As [`normalised`], with `Code` and `CodeFrom`.
pub fn normalised_with_code(manifest: &Manifest, code: &CodeByKey) -> Value {
    let mut whole = normalised(manifest);
    for (key, code) in code {
        whole["Functions"][key][code.key()] = code.to_string().into();
    }
    whole
}

/// The keys of these maps, without those that say nothing.
fn merged<const N: usize>(maps: [Value; N]) -> Value {
    let mut merged = Map::new();
    for (key, value) in maps.iter().filter_map(Value::as_object).flatten() {
        let says_nothing = value.is_null() || *value == json!([]) || *value == json!({});
        if !says_nothing {
            merged.insert(key.clone(), value.clone());
        }
    }
    Value::Object(merged)
}

fn list<T>(items: &[T], write: impl Fn(&T) -> Value) -> Value {
    items.iter().map(write).collect()
}

fn words(duration: Duration) -> String {
    SpanPrinter::new().unsigned_duration_to_string(&duration)
}

fn selection(selection: &Selection, is_auto: bool) -> Value {
    let Selection {
        functions,
        stack: of_stack,
        exclude,
    } = selection;
    // The stack's settings stand at the top, where every entry inherits them.
    let top_is_judged = is_auto
        || of_stack
            .as_ref()
            .is_some_and(|stack| stack.settings.analysis.is_some());
    let mut entries = Map::new();
    for entry in functions {
        entries.insert(entry.key.clone(), function_entry(entry, top_is_judged));
    }
    merged([
        of_stack.as_ref().map(stack).unwrap_or_default(),
        json!({"Functions": entries, "Exclude": exclude}),
    ])
}

fn stack(stack: &StackSelection) -> Value {
    let StackSelection {
        name,
        settings,
        versions,
    } = stack;
    let mut pinned = Map::new();
    for pin in versions.iter().flatten() {
        pinned.insert(pin.function.to_string(), json!(pin.version));
    }
    merged([
        json!({"StackName": name, "Versions": pinned}),
        alias_settings(settings),
    ])
}

fn function_entry(entry: &FunctionEntry, top_is_judged: bool) -> Value {
    let FunctionEntry {
        key: _,
        function,
        depends_on,
        settings,
    } = entry;
    let name = function.as_ref().map(ToString::to_string);
    let mut own = json!({"FunctionName": name, "DependsOn": depends_on});
    if top_is_judged && settings.analysis.is_none() {
        own["Analysis"] = json!(false);
    }
    merged([own, alias_settings(settings)])
}

fn alias_settings(settings: &AliasSettings) -> Value {
    let AliasSettings {
        alias,
        source,
        code_sha256,
        version_description,
        description,
        extra,
        provisioned_concurrency,
        create_only,
        no_canary,
        allow_latest,
        analysis: judged,
    } = settings;
    let source = match source {
        Source::Publish => Value::Null,
        Source::FromAlias(alias) => json!({"FromAlias": alias}),
        Source::Version(version) => json!({"Version": version}),
    };
    let provisioned =
        provisioned_concurrency.map(|count| json!({"ProvisionedConcurrentExecutions": count}));
    let canary = if *no_canary { Some(false) } else { None };
    let allowed = if *allow_latest { Some(true) } else { None };
    let rest = json!({
        "CodeSha256": code_sha256,
        "VersionDescription": version_description,
        "Description": description,
        "RoutingConfig": extra.as_ref().map(routing_config),
        "ProvisionedConcurrencyConfig": provisioned,
        "CreateOnly": create_only,
        "Canary": canary,
        "AllowLatest": allowed,
        "Analysis": judged.as_ref().map(analysis),
    });
    merged([json!({"Alias": alias}), source, rest])
}

fn routing_config(extra: &Share) -> Value {
    let Share { version, weight } = extra;
    json!({"AdditionalVersionWeights": [{"FunctionVersion": version, "FunctionWeight": weight}]})
}

fn analysis(analysis: &Analysis) -> Value {
    let Analysis {
        error_tolerance,
        latency_tolerance,
        minimum_calls,
        when_too_few_calls,
        max_wait,
        failures,
        no_logs,
        ignore_logs,
        watch,
        when_suspect,
    } = analysis;
    let latency_tolerance = latency_tolerance.map(|tolerance| match tolerance {
        LatencyTolerance::Off => json!("off"),
        LatencyTolerance::Times(times) => json!(times),
    });
    let watch = watch.map(|time| {
        if time.is_zero() {
            "off".to_owned()
        } else {
            words(time)
        }
    });
    let mut keys = merged([json!({
        "ErrorTolerance": error_tolerance,
        "LatencyTolerance": latency_tolerance,
        "MinimumCalls": minimum_calls,
        "WhenTooFewCalls": when_too_few_calls,
        "MaxWait": max_wait.map(words),
        "Logs": !no_logs,
        "Watch": watch,
        "WhenSuspect": when_suspect,
    })]);
    // An empty list takes the place of an inherited one.
    keys["Failures"] = json!(failures);
    keys["IgnoreLogs"] = json!(ignore_logs);
    keys
}

fn traffic(traffic: &Traffic) -> Value {
    let Traffic {
        steps,
        auto,
        alarms,
        ignore_alarms_at_start,
        bake,
        // Written with their functions.
        samples: _,
        before_traffic,
        after_traffic,
        keep_versions,
        approval_after_bake,
        // Written with the waves.
        wave_approvals: _,
        // It follows from each function's `Analysis`.
        wait_for_calls: _,
    } = traffic;
    let strategy = if *auto { Some("Auto") } else { None };
    let mut steps = if *auto { Vec::new() } else { steps.clone() };
    if approval_after_bake.is_some() {
        steps.push(Step {
            weight: 1.0,
            wait: Duration::ZERO,
            approval: *approval_after_bake,
        });
    }
    json!({
        "Strategy": strategy,
        "Steps": list(&steps, step),
        "Bake": words(*bake),
        "Alarms": list(alarms, alarm),
        "IgnoreAlarmsAtStart": ignore_alarms_at_start,
        "BeforeTraffic": list(before_traffic, hook),
        "AfterTraffic": list(after_traffic, hook),
        "KeepVersions": keep_versions,
    })
}

fn samples(samples: &Samples) -> Value {
    let Samples {
        events,
        same_answers,
        ignore,
        side_effects,
    } = samples;
    merged([json!({
        "Events": list(events, |sample| json!(sample.event)),
        "SameAnswers": same_answers,
        "Ignore": ignore,
        "SideEffects": side_effects,
    })])
}

fn step(step: &Step) -> Value {
    let Step {
        weight,
        wait,
        approval,
    } = *step;
    merged([json!({
        "Weight": percent(weight),
        "Wait": words(wait),
        "Approval": approval.map(words),
    })])
}

fn alarm(alarm: &AlarmRef) -> Value {
    let AlarmRef {
        name,
        place,
        partition,
    } = alarm;
    match (partition, place) {
        (Some(partition), Some(Place { account, region })) => {
            format!("arn:{partition}:cloudwatch:{region}:{account}:alarm:{name}").into()
        }
        _ => json!(name),
    }
}

fn hook(hook: &Hook) -> Value {
    let Hook {
        callee,
        tenant_id,
        payload,
        expect,
    } = hook;
    let callee = match callee {
        Callee::Released(key) => json!({"Function": key}),
        Callee::Other {
            function,
            qualifier,
        } => json!({"FunctionName": function.to_string(), "Qualifier": qualifier}),
    };
    let call = json!({"TenantId": tenant_id, "Payload": payload, "Expect": expect});
    merged([callee, call])
}

fn fleet(fleet: &Fleet, approvals: &BTreeMap<u32, Duration>) -> Value {
    let Fleet { accounts, waves } = fleet;
    let mut written_waves = Vec::new();
    for (index, targets) in (0..).zip(waves) {
        let approval = approvals.get(&index).copied().map(words);
        let wave = json!({"Targets": list(targets, target), "Approval": approval});
        written_waves.push(merged([wave]));
    }
    json!({"Accounts": list(accounts, account), "Waves": written_waves})
}

fn account(group: &AccountGroup) -> Value {
    let AccountGroup {
        origin: _,
        members,
        name,
        tags,
        regions,
        parameters,
    } = group;
    let members = match members {
        Members::Account(id) => json!({"AccountId": id}),
        Members::Unit { id, exclude } => json!({"OrganizationalUnit": id, "Exclude": exclude}),
    };
    let parameters: Map<_, _> = parameters
        .iter()
        .map(|(key, value)| (key.clone(), parameter(value)))
        .collect();
    let rest = json!({"Name": name, "Tags": tags, "Regions": regions, "Parameters": parameters});
    merged([members, rest])
}

fn parameter(parameter: &Parameter) -> Value {
    match parameter {
        Parameter::Literal(value) => value.clone(),
        Parameter::Ssm {
            name,
            account,
            region,
        } => merged([json!({"Ssm": name, "AccountId": account, "Region": region})]),
    }
}

fn target(target: &WaveEntry) -> Value {
    let WaveEntry {
        origin: _,
        selector,
        regions,
    } = target;
    let selector = match selector {
        Selector::Tag(tag) => json!({"Tag": tag}),
        Selector::Name(name) => json!({"Name": name}),
        Selector::Account(id) => json!({"AccountId": id}),
        Selector::Unit(id) => json!({"OrganizationalUnit": id}),
    };
    merged([selector, json!({"Regions": regions})])
}
