//! The macro's rule, on templates built at random from callers, permissions, roles and conditions.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::oracle::{FUNCTIONS, World, strings};
use crate::{process, try_process};

/// A caller's type, and the service that needs a permission, or "role", or nothing.
const KINDS: [(&str, &str); 9] = [
    ("AWS::Lambda::EventSourceMapping", ""),
    ("AWS::Events::Rule", "events"),
    ("AWS::SNS::Subscription", "sns"),
    ("AWS::S3::Bucket", "s3"),
    ("Custom::S3BucketNotifications", "s3"),
    ("AWS::ApiGateway::Method", "apigateway"),
    ("AWS::Scheduler::Schedule", "role"),
    ("AWS::StepFunctions::StateMachine", "role"),
    ("Acme::Unknown::Caller", ""),
];

struct Planned {
    id: String,
    function: usize,
    access: &'static str,
    /// What its permission's `SourceArn` resolves to, if it has one.
    source: String,
    /// The resource whose change makes the calls start.
    starter: String,
}

fn arn(random: &mut Rng, function: usize) -> Value {
    let (id, here) = (
        format!("F{function}"),
        "arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function",
    );
    match random.usize(..7) {
        0 => json!({"Fn::Sub": format!("${{{id}.Arn}}")}),
        1 => json!({"Fn::Sub": format!("{here}:${{{id}}}")}),
        2 => json!({"Fn::Sub": format!("{here}:name{function}")}),
        3 => json!(format!("{FUNCTIONS}name{function}")),
        4 => json!({"Fn::Join": ["", [FUNCTIONS, {"Ref": id}]]}),
        _ => json!({"Fn::GetAtt": [id, "Arn"]}),
    }
}

fn build(random: &mut Rng) -> (Value, Vec<Planned>) {
    let mut resources = json!({
        "Api": {"Type": "AWS::ApiGateway::RestApi"},
        "Topic": {"Type": "AWS::SNS::Topic"},
        "Deployment": {"Type": "AWS::ApiGateway::Deployment", "Properties": {"RestApiId": {"Ref": "Api"}}},
    });
    let mut add = |id: &str, kind: &str, condition: Option<&str>, properties: Value| {
        resources[id] = json!({"Type": kind, "Properties": properties});
        condition.inspect(|condition| resources[id]["Condition"] = json!(condition));
    };
    let conditions = [None, None, Some("A")];
    let of_functions = [None, conditions[random.usize(..3)]];
    for (number, condition) in of_functions.into_iter().enumerate() {
        add(
            &format!("F{number}"),
            "AWS::Lambda::Function",
            condition,
            json!({"FunctionName": format!("name{number}")}),
        );
    }
    let (mut planned, mut needed, mut allowed) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..random.usize(1..6) {
        let (id, function, (kind, access)) = (
            format!("C{number}x"),
            random.usize(..2),
            KINDS[random.usize(..9)],
        );
        let condition = of_functions[function].or([None, None, Some("B")][random.usize(..3)]);
        let (target, role) = (
            arn(random, function),
            json!({"Fn::GetAtt": [format!("Role{number}"), "Arn"]}),
        );
        let (properties, source) = match kind {
            "AWS::Lambda::EventSourceMapping" => (json!({"FunctionName": target}), ""),
            "AWS::Events::Rule" => (json!({"Targets": [{"Arn": target}]}), &*id),
            "AWS::SNS::Subscription" => (
                json!({"TopicArn": {"Ref": "Topic"}, "Endpoint": target}),
                "Topic",
            ),
            "AWS::S3::Bucket" => (
                json!({"NotificationConfiguration": [{"Function": target}]}),
                "",
            ),
            "Custom::S3BucketNotifications" => (
                json!({"NotificationConfiguration": {"LambdaFunctionArn": target}}),
                "",
            ),
            "AWS::ApiGateway::Method" => {
                let uri = json!({"Fn::Join": ["", ["functions/", target, "/invocations"]]});
                (
                    json!({"RestApiId": {"Ref": "Api"}, "Integration": {"Uri": uri}}),
                    "Api",
                )
            }
            "AWS::Scheduler::Schedule" => (json!({"Target": {"Arn": target, "RoleArn": role}}), ""),
            "AWS::StepFunctions::StateMachine" => (
                json!({"Definition": {"Resource": target}, "RoleArn": role}),
                "",
            ),
            _ => (json!({"Callback": target}), ""),
        };
        add(&id, kind, condition, properties);
        if access == "role" {
            let statement = json!({"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": arn(random, function)});
            let mut policy = json!({"PolicyDocument": {"Statement": [statement]}});
            if random.bool() {
                add(
                    &format!("Role{number}"),
                    "AWS::IAM::Role",
                    condition,
                    json!({"Policies": [policy]}),
                );
            } else {
                policy["Roles"] = json!([{"Ref": format!("Role{number}")}]);
                add(
                    &format!("Role{number}"),
                    "AWS::IAM::Role",
                    condition,
                    json!({}),
                );
                add(
                    &format!("Policy{number}"),
                    "AWS::IAM::Policy",
                    condition,
                    policy,
                );
            }
        } else if !access.is_empty() {
            let mut grant = json!({"FunctionName": arn(random, function), "Principal": format!("{access}.amazonaws.com")});
            if !source.is_empty() && random.usize(..4) > 0 {
                grant["SourceArn"] = json!({"Ref": source});
            }
            add(
                &format!("Permission{number}"),
                "AWS::Lambda::Permission",
                condition,
                grant,
            );
        }
        needed.extend((condition.is_none() && random.usize(..5) == 0).then(|| json!({"Ref": id})));
        allowed.extend(
            (random.usize(..6) == 0 || kind.starts_with("Acme") && random.bool())
                .then(|| id.clone()),
        );
        let starter = if access == "apigateway" {
            "Deployment".to_owned()
        } else {
            id.clone()
        };
        planned.push(Planned {
            source: format!("<{source}>"),
            id,
            function,
            access,
            starter,
        });
    }
    // A function that needs some callers makes the release wait for them.
    add(
        "Reader",
        "AWS::Lambda::Function",
        None,
        json!({"Environment": {"Variables": {"NEEDS": needed}}}),
    );
    let release = json!({
        "StackName": {"Ref": "AWS::StackName"}, "Alias": "live", "AllowLatest": allowed,
        "RouteEvents": if random.bool() { "all" } else { "true" },
    });
    add(
        "Release",
        "Custom::LambdaRelease",
        [None, None, Some("B")][random.usize(..3)],
        release,
    );
    (
        json!({"Conditions": {"A": {}, "B": {}}, "Resources": resources}),
        planned,
    )
}

/// The function and qualifier that some resolved properties name, such as `name0:live`.
fn callee(properties: &Value) -> Vec<&str> {
    let arns = strings(properties)
        .into_iter()
        .filter_map(|text| text.split_once(FUNCTIONS));
    arns.map(|(_, rest)| rest.trim_end_matches("/invocations"))
        .collect()
}

fn check(
    world: &World,
    caller: &Planned,
    release: &Value,
    has_release: bool,
) -> Result<(), &'static str> {
    let ensure = |holds: bool, broken| if holds { Ok(()) } else { Err(broken) };
    let properties = &world.resources[&caller.id]["Properties"];
    let (called, name) = (callee(properties)[0], format!("name{}", caller.function));
    let is_named = |list: &Value| list.to_string().contains(&caller.id);
    let starter = world
        .resources
        .keys()
        .find(|id| id.starts_with(&caller.starter))
        .unwrap();

    let grants: Vec<_> = if caller.access == "role" {
        let number = caller.id.trim_matches(['C', 'x']);
        let holders = ["Role", "Policy"]
            .map(|kind| format!("{kind}{number}"))
            .into_iter();
        holders
            .filter(|id| {
                world
                    .resources
                    .get(id)
                    .is_some_and(|it| callee(it).contains(&called))
            })
            .collect()
    } else {
        let allows = |grant: &Value| {
            callee(&grant["FunctionName"]) == [called]
                && grant["Principal"] == format!("{}.amazonaws.com", caller.access)
                && grant
                    .get("SourceArn")
                    .is_none_or(|source| *source == caller.source)
        };
        world
            .of_type("AWS::Lambda::Permission")
            .filter(|(_, it)| allows(it))
            .map(|(id, _)| id.clone())
            .collect()
    };
    ensure(
        caller.access.is_empty() || !grants.is_empty(),
        "has lost its permission",
    )?;
    if called == name {
        let is_said =
            is_named(&release["MacroNotes"]["Warnings"]) || is_named(&release["AllowLatest"]);
        return ensure(is_said || !has_release, "is left on $LATEST unsaid");
    }
    ensure(
        called == format!("{name}:live") && has_release,
        "calls an alias that nothing makes",
    )?;
    ensure(!is_named(&release["AllowLatest"]), "was meant to stay")?;
    let early = world
        .of_type("Custom::LambdaAlias")
        .filter(|(_, alias)| alias["FunctionName"] == name);
    let makers: Vec<_> = early
        .map(|(id, _)| id.as_str())
        .chain(["Release"])
        .collect();
    let mut users = grants
        .iter()
        .filter(|id| id.starts_with("Permission"))
        .chain([&caller.id]);
    ensure(
        users.all(|id| makers.iter().any(|maker| world.waits(id, maker))),
        "does not wait for its alias",
    )?;
    ensure(
        *starter == caller.id || world.waits(starter, &caller.id),
        "is deployed before it is changed",
    )?;
    let is_ordered =
        caller.access.is_empty() || grants.iter().any(|grant| world.waits(starter, grant));
    let cannot_be = grants.iter().all(|grant| world.waits(grant, starter))
        && is_named(&release["MacroNotes"]["Gaps"]);
    ensure(is_ordered || cannot_be, "can call before it is allowed to")
}

#[test]
fn every_caller_has_its_alias_and_its_permission_first_or_is_named() {
    let (mut rerouted, mut left) = (0, 0);
    for seed in 0..200 {
        let (template, planned) = build(&mut Rng::with_seed(seed));
        if let Err(reason) = try_process(&template) {
            let is_unknown =
                |it: &&Planned| template["Resources"][&it.id]["Type"] == "Acme::Unknown::Caller";
            let names_one = planned
                .iter()
                .filter(is_unknown)
                .any(|it| reason.contains(&it.id));
            assert!(
                names_one && reason.contains("RouteEvents: all"),
                "seed {seed}: {reason}"
            );
            continue;
        }
        let processed = process(&template);
        (rerouted, left) = (
            rerouted + processed.rerouted.len(),
            left + processed.left.len(),
        );
        let release = &processed.template["Resources"]["Release"]["Properties"];
        for holding in [&[][..], &["A"], &["B"], &["A", "B"]] {
            let world = World::new(&processed.template, holding);
            assert_eq!(world.dangling(), [], "seed {seed} with {holding:?}");
            for caller in planned
                .iter()
                .filter(|caller| world.resources.contains_key(&caller.id))
            {
                if let Err(broken) = check(
                    &world,
                    caller,
                    release,
                    world.resources.contains_key("Release"),
                ) {
                    panic!(
                        "seed {seed} with {holding:?}: {} {broken} in {}",
                        caller.id, processed.template
                    );
                }
            }
        }
    }
    assert!(
        rerouted > 250 && left > 10,
        "{rerouted} rerouted and {left} left"
    );
}
