import assert from "node:assert/strict";
import { test } from "node:test";
import { NestedStack, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { LambdaRestApi } from "aws-cdk-lib/aws-apigateway";
import { UserPool } from "aws-cdk-lib/aws-cognito";
import { Policy, PolicyStatement } from "aws-cdk-lib/aws-iam";
import { FunctionUrl, type IFunction } from "aws-cdk-lib/aws-lambda";
import { CfnQueue } from "aws-cdk-lib/aws-sqs";
import { Release, type ReleaseProps } from "lambda-release-cdk";
import { assertDeployable } from "./deployable";
import { idOf, type Json, mentions, newFunction, newStack, releaseIn, resources } from "./support";

// The CDK's own validation takes most of the time.
process.env.CDK_VALIDATION = "false";

const EARLY = "Custom::LambdaAlias";
const EARLY_VERSION = "Custom::LambdaVersion";

/** Two functions of one release. */
function shop(stack: Stack, home: Stack, props: Partial<ReleaseProps> = {}) {
  const trigger = newFunction(home, "Trigger");
  const api = newFunction(home, "Api");
  const release = new Release(stack, "Release", { alias: "live", functions: { Trigger: trigger, Api: api }, ...props });
  return { trigger, api, release, live: release.alias("Trigger") };
}

function newPool(stack: Stack, preSignUp: IFunction): UserPool {
  return new UserPool(stack, "Pool", { lambdaTriggers: { preSignUp } });
}

function onlyIdOf(stack: Stack, type: string): string {
  const ids = Object.keys(Template.fromStack(stack).findResources(type));
  assert.equal(ids.length, 1);
  return ids[0];
}

test("only an alias whose caller the release waits for is made early", () => {
  const stack = newStack();
  const [trigger, api] = [newFunction(stack, "Trigger"), newFunction(stack, "Api")];
  const functions = { Trigger: trigger, Api: api };
  const release = new Release(stack, "Release", { alias: "live", functions, adopt: "Retained" });
  const pool = new UserPool(stack, "Pool", { lambdaTriggers: { preSignUp: release.alias("Trigger") } });
  release.alias("Api").addFunctionUrl();
  api.addEnvironment("POOL", pool.userPoolId);
  new LambdaRestApi(new Stack(stack.node.root, "front"), "Front", { handler: release.alias("Trigger") });

  const early = Object.entries(Template.fromStack(stack).findResources(EARLY));
  assert.equal(early.length, 1);
  const [id, { Properties }] = early[0];
  assert.deepEqual(Properties, {
    ServiceToken: { "Fn::ImportValue": "lambda-release-AliasToken" },
    FunctionName: stack.resolve(trigger.functionArn),
    Name: "live",
    CreateOnly: true,
    Adopt: "Retained",
  });
  assert.ok(mentions(resources(stack, "AWS::Cognito::UserPool"), id));
  assert.ok(releaseIn(stack).DependsOn.includes(id));
  assert.deepEqual(resources(stack, "AWS::Lambda::Url")[0].DependsOn, [idOf(release)]);
});

test("a pool in a nested stack waits for the early alias", () => {
  const stack = newStack();
  const nested = new NestedStack(stack, "Auth");
  const { api, live } = shop(stack, stack);
  api.addEnvironment("POOL", newPool(nested, live).userPoolId);

  assertDeployable(stack);
  assert.ok(mentions(resources(stack, "AWS::CloudFormation::Stack"), onlyIdOf(stack, EARLY)));
});

test("an alias is made in its function's nested stack for a caller there", () => {
  const stack = newStack();
  const nested = new NestedStack(stack, "Auth");
  const { api, live } = shop(stack, nested);
  api.addEnvironment("POOL", newPool(nested, live).userPoolId);

  assertDeployable(stack);
  assert.ok(mentions(resources(nested, "AWS::Cognito::UserPool"), onlyIdOf(nested, EARLY)));
});

test("a caller in a nested stack waits for the release itself, if it can", () => {
  const stack = newStack();
  const nested = new NestedStack(stack, "Front");
  const { release, live } = shop(stack, stack);
  new FunctionUrl(nested, "Url", { function: live });

  assert.deepEqual(resources(stack, EARLY), []);
  assert.deepEqual(resources(stack, "AWS::CloudFormation::Stack")[0].DependsOn, [idOf(release)]);
});

test("a URL in another top-level stack waits for the release's stack", () => {
  const stack = newStack();
  const back = new Stack(stack.node.root, "back");
  const front = new Stack(stack.node.root, "front");
  new FunctionUrl(front, "Url", { function: shop(stack, back).live });

  assertDeployable(front);
  assert.ok(front.dependencies.includes(stack));
});

test("a release in a nested stack waits for a policy and a version in the parent", () => {
  const stack = newStack();
  const { trigger } = shop(new NestedStack(stack, "Releases"), stack);
  const policy = new Policy(stack, "Late", {
    statements: [new PolicyStatement({ actions: ["s3:*"], resources: ["*"] })],
  });
  trigger.role?.attachInlinePolicy(policy);
  const version = trigger.currentVersion;

  const [{ DependsOn }] = resources(stack, "AWS::CloudFormation::Stack");
  assert.deepEqual(DependsOn.sort(), [idOf(policy), idOf(version)].sort());
});

test("a version that the release waits for is published early, and again at each change", () => {
  const publisher = (greeting: string): Json => {
    const stack = newStack();
    const { trigger, api, live } = shop(stack, stack, { versionDescription: "1a2b3c" });
    trigger.addEnvironment("GREETING", greeting);
    api.addEnvironment("POOL", newPool(stack, live.version).userPoolId);

    const id = onlyIdOf(stack, EARLY_VERSION);
    assert.ok(mentions(resources(stack, "AWS::Cognito::UserPool"), id));
    assert.ok(mentions(resources(stack, "AWS::Lambda::Permission")[0].Properties.FunctionName, id));
    assert.ok(releaseIn(stack).DependsOn.includes(id));
    return resources(stack, EARLY_VERSION)[0].Properties;
  };
  const [before, after] = [publisher("Hello"), publisher("Hi")];
  assert.equal(before.Description, "1a2b3c");
  assert.notDeepEqual(before.Triggers, after.Triggers);
});

test("a fixed version needs no resource", () => {
  const stack = newStack();
  const functions = { Orders: { function: newFunction(stack, "Orders"), version: "7" } };
  const release = new Release(stack, "Release", { alias: "live", functions });
  assert.equal(release.alias("Orders").version.version, "7");
});

test("a version that only the release knows is refused in a cycle, with a way out", () => {
  for (const props of [{ fromAlias: "staging" }, { createOnly: true }]) {
    const stack = newStack();
    const { api, live } = shop(stack, stack, props);
    api.addEnvironment("VERSION", live.version.version);
    assert.throws(
      () => assertDeployable(stack),
      /Api\/Resource needs shop\/Release.*Use the alias in place of its version/,
    );
  }
});

test("a release in a nested stack that its function needs is refused, with a way out", () => {
  const stack = newStack();
  const nested = new NestedStack(stack, "Queues");
  const { api } = shop(nested, stack);
  api.addEnvironment("QUEUE", new CfnQueue(nested, "Queue").ref);
  assert.throws(() => assertDeployable(stack), /needs shop\/Queues\/Queue.*Move the Release to the top-level stack/);
});

test("a URL that a nested sibling holds is refused in the parent, and deploys as advised", () => {
  const withUrl = (newUrl: (nested: Stack, alias: IFunction) => FunctionUrl): Stack => {
    const stack = newStack();
    const nested = new NestedStack(stack, "Functions");
    const { api, live } = shop(stack, nested);
    api.addEnvironment("URL", newUrl(nested, live).url);
    return stack;
  };
  const inParent = withUrl((_nested, alias) => alias.addFunctionUrl());
  assert.throws(() => assertDeployable(inParent), /Create the URL in the stack of shop\/Functions\/Trigger/);
  assertDeployable(withUrl((nested, alias) => new FunctionUrl(nested, "Url", { function: alias })));
});

test("what depends on a release names no early resource that is left out", () => {
  const stack = newStack();
  new CfnQueue(stack, "After").node.addDependency(shop(stack, stack).release);
  assertDeployable(stack);
});

test("an early alias and an early version leave currentVersion to publish first", () => {
  const stack = newStack();
  const nested = new NestedStack(stack, "Auth");
  const { trigger, api, live } = shop(stack, nested);
  api.addEnvironment("POOL", newPool(nested, live).userPoolId);
  api.addEnvironment("VERSION", live.version.version);
  const versions = [trigger.currentVersion, api.currentVersion];

  assertDeployable(stack);
  assert.deepEqual(resources(nested, EARLY_VERSION)[0].DependsOn, [idOf(versions[0])]);
  assert.ok(resources(nested, EARLY)[0].DependsOn.includes(onlyIdOf(nested, EARLY_VERSION)));
});
