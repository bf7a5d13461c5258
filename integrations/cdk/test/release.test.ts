import assert from "node:assert/strict";
import { test } from "node:test";
import { CfnParameter, Duration, Stack } from "aws-cdk-lib";
import { Annotations, Match, Template } from "aws-cdk-lib/assertions";
import { LambdaRestApi } from "aws-cdk-lib/aws-apigateway";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { SqsDestination } from "aws-cdk-lib/aws-lambda-destinations";
import { SqsEventSource } from "aws-cdk-lib/aws-lambda-event-sources";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { Release, type ReleaseProps } from "lambda-release-cdk";
import { idOf, type Json, mentions, newFunction, newStack, releaseIn, resources } from "./support";

test("a release is one resource, with no macro and no native version or alias", () => {
  const stack = newStack();
  const orders = newFunction(stack, "Orders");
  new Release(stack, "Release", { alias: "live", functions: { Orders: orders } });
  const { Triggers: _, ...properties } = releaseIn(stack).Properties;
  assert.deepEqual(properties, {
    ServiceToken: { "Fn::ImportValue": "lambda-release-ReleaseToken" },
    Functions: { Orders: { FunctionName: { "Fn::GetAtt": [idOf(orders), "Arn"] } } },
    Alias: "live",
  });
  const { Transform, Resources } = Template.fromStack(stack).toJSON();
  assert.deepEqual([Transform, Object.keys(Resources).length], [undefined, 3]);
});

test("a sample's events keep their types", () => {
  const stack = newStack();
  const samples = { events: [{ httpMethod: "GET", isBase64Encoded: false, body: null }, "{}"], sameAnswers: true };
  const functions = { Orders: { function: newFunction(stack, "Orders"), samples } };
  new Release(stack, "Release", { alias: "live", functions });
  assert.deepEqual(releaseIn(stack).Properties.Functions.Orders.Samples, {
    Events: ['{"httpMethod":"GET","isBase64Encoded":false,"body":null}', "{}"],
    SameAnswers: true,
  });
});

test("payloads keep their types, and times and expected nulls survive CloudFormation", () => {
  const stack = newStack();
  const orders = newFunction(stack, "Orders");
  const minutes = new CfnParameter(stack, "Minutes", { type: "Number" }).valueAsNumber;
  new Release(stack, "Release", {
    alias: "live",
    functions: { Orders: orders },
    steps: [{ weight: 0.5, wait: Duration.millis(1500) }],
    bake: Duration.minutes(minutes),
    beforeTraffic: [
      { function: orders, payload: { n: 1, on: true, Ref: "x" }, expect: { "/error": null, "/ids": [null] } },
      { function: "Orders", payload: "text" },
    ],
  });
  const { Steps, Bake, BeforeTraffic } = releaseIn(stack).Properties;
  assert.deepEqual(Steps, [{ Weight: 0.5, Wait: 1.5 }]);
  assert.deepEqual(Bake, { "Fn::Join": ["", [{ Ref: "Minutes" }, " minutes"]] });
  assert.deepEqual(BeforeTraffic, [
    { Function: "Orders", Payload: '{"n":1,"on":true,"Ref":"x"}', Expect: { "/error": "null", "/ids": ["null"] } },
    { Function: "Orders", Payload: "text" },
  ]);
});

test("whatever calls an alias waits for the release", () => {
  const stack = newStack();
  const release = new Release(stack, "Release", { alias: "live", functions: { Orders: newFunction(stack, "Orders") } });
  const live = release.alias("Orders");
  live.addEventSource(new SqsEventSource(new Queue(stack, "Queue")));
  live.addFunctionUrl();
  live.configureAsyncInvoke({ retryAttempts: 0 });
  new LambdaRestApi(stack, "Api", { handler: live });
  const types = ["EventSourceMapping", "Url", "EventInvokeConfig", "Permission"].map((it) => `AWS::Lambda::${it}`);
  for (const type of [...types, "AWS::ApiGateway::Method"]) {
    const callers = resources(stack, type);
    assert.ok(callers.length > 0 && callers.every((it) => mentions(it, idOf(release)) && mentions(it, "live")), type);
  }
  assert.deepEqual(stack.resolve(live.version.version), { "Fn::GetAtt": [idOf(release), "Orders.Version"] });
});

test("a release can watch its aliases' metrics, and its functions may call each other's aliases", () => {
  const stack = newStack();
  const [orders, billing] = [newFunction(stack, "Orders"), newFunction(stack, "Billing")];
  const functions = { Orders: orders, Billing: { function: billing, alias: "stable" } };
  const release = new Release(stack, "Release", { alias: "live", functions, alarms: ["by-name"] });
  const stable = release.alias("Billing");
  stable.grantInvoke(orders);
  const alarm = stable.metricErrors().createAlarm(stack, "Errors", { threshold: 1, evaluationPeriods: 1 });
  release.addAlarm(alarm);

  assert.deepEqual(releaseIn(stack).Properties.Alarms, ["by-name", { "Fn::GetAtt": [idOf(alarm), "Arn"] }]);
  assert.deepEqual(resources(stack, "AWS::CloudWatch::Alarm")[0].Properties.Dimensions, [
    { Name: "FunctionName", Value: { Ref: idOf(billing) } },
    { Name: "Resource", Value: { "Fn::Join": ["", [{ Ref: idOf(billing) }, ":stable"]] } },
  ]);
  assert.ok(mentions(resources(stack, "AWS::IAM::Policy"), ":stable"));
});

test("another stack can use an alias", () => {
  const stack = newStack();
  const release = new Release(stack, "Release", { alias: "live", functions: { Orders: newFunction(stack, "Orders") } });
  const front = new Stack(stack.node.root, "front");
  new LambdaRestApi(front, "Api", { handler: release.alias("Orders") });
  assert.ok(resources(front, "AWS::Lambda::Permission").every((it) => mentions(it, idOf(release))));
  assert.deepEqual(front.dependencies, [stack]);
});

test("a fleet gets plain names, and has no single alias", () => {
  const stack = newStack();
  const functions = { Shipper: lambda.Function.fromFunctionName(stack, "Shipper", "log-shipper") };
  const release = new Release(stack, "Release", { alias: "live", functions, targets: [{ accountId: "012345678901" }] });
  const { Functions, Targets } = releaseIn(stack).Properties;
  assert.deepEqual(
    [Functions, Targets],
    [{ Shipper: { FunctionName: stack.resolve(functions.Shipper.functionName) } }, [{ AccountId: "012345678901" }]],
  );
  assert.throws(() => release.alias("Shipper"), /a fleet has one in each account/);
});

test("an imported function draws a warning, unless the release has triggers", () => {
  const stack = newStack();
  const functions = { Old: lambda.Function.fromFunctionName(stack, "Old", "old") };
  new Release(stack, "Blind", { alias: "live", functions });
  new Release(stack, "Told", { alias: "next", functions, triggers: { Commit: "1a2b3c" } });
  Annotations.fromStack(stack).hasWarning("/shop/Blind", Match.stringLikeRegexp("Old is not defined in this app"));
  Annotations.fromStack(stack).hasNoWarning("/shop/Told", Match.anyValue());
});

test("mistakes are refused with the construct's path", () => {
  const stack = newStack();
  const fn = newFunction(stack, "Orders");
  const mistakes: [ReleaseProps, RegExp][] = [
    [{ alias: "live", functions: {} }, /shop\/R0: nothing to release/],
    [{ functions: { A: fn } }, /A needs an alias/],
    [{ alias: "live", functions: { A: {} } }, /A needs a function/],
    [{ alias: "live", functions: { A: fn.latestVersion } }, /A is a version or an alias/],
    [
      { alias: "live", functions: { A: fn, B: { function: fn, alias: "b" } }, afterTraffic: [{ function: fn }] },
      /released as A and B/,
    ],
  ];
  for (const [index, [props, message]] of mistakes.entries()) {
    assert.throws(() => new Release(stack, `R${index}`, props), message);
  }
  const release = new Release(stack, "Release", { alias: "live", functions: { Orders: fn } });
  assert.throws(() => release.alias("Order"), /has no alias for Order: its keys are Orders/);
});

test("an alias takes its function's retries and destinations, unless it is given its own", () => {
  const stack = newStack();
  const onFailure = new SqsDestination(new Queue(stack, "Failed"));
  const [orders, billing, mail] = ["Orders", "Billing", "Mail"].map((id) => newFunction(stack, id));
  const release = new Release(stack, "Release", { alias: "live", functions: { orders, billing, mail } });
  for (const fn of [orders, billing, mail]) {
    fn.configureAsyncInvoke({ retryAttempts: 1, onFailure });
  }
  release.alias("billing").configureAsyncInvoke({ retryAttempts: 0 });
  new lambda.EventInvokeConfig(stack, "Own", { function: mail, qualifier: "live", retryAttempts: 2 });

  const all = resources(stack, "AWS::Lambda::EventInvokeConfig").map(({ Properties }) => Properties);
  const onAlias = (fn: lambda.Function): Json[] =>
    all.filter(({ FunctionName, Qualifier }) => FunctionName.Ref === idOf(fn) && Qualifier !== "$LATEST");
  const retries = [orders, billing, mail].map((fn) => onAlias(fn).map((found) => found.MaximumRetryAttempts));
  assert.deepEqual(retries, [[1], [0], [2]]);
  assert.ok(mentions(onAlias(orders)[0].DestinationConfig.OnFailure, "Failed"));
  assert.ok(mentions(onAlias(orders)[0].Qualifier, idOf(release)));
});

test("an alias can be scaled, once it exists", () => {
  const stack = newStack();
  const release = new Release(stack, "Release", { alias: "live", functions: { Orders: newFunction(stack, "Orders") } });
  release.alias("Orders").addAutoScaling({ maxCapacity: 9 }).scaleOnUtilization({ utilizationTarget: 0.5 });
  const [{ Properties: target }] = resources(stack, "AWS::ApplicationAutoScaling::ScalableTarget");
  assert.deepEqual([target.MinCapacity, target.MaxCapacity], [1, 9]);
  assert.ok(mentions(target.ResourceId, idOf(release)));
  assert.ok(mentions(resources(stack, "AWS::ApplicationAutoScaling::ScalingPolicy"), '"TargetValue":0.5'));
});
