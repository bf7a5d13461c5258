import assert from "node:assert/strict";
import { test } from "node:test";
import { Aspects, CfnCondition, Fn, type Stack } from "aws-cdk-lib";
import * as iam from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { StringParameter } from "aws-cdk-lib/aws-ssm";
import { Release } from "lambda-release-cdk";
import { idOf, newFunction, newStack, releaseIn, resources } from "./support";

function allow(fn: IFunction, resource = "*"): { roles: iam.IRole[]; statements: iam.PolicyStatement[] } {
  assert.ok(fn.role);
  return {
    roles: [fn.role],
    statements: [new iam.PolicyStatement({ actions: ["s3:GetObject"], resources: [resource] })],
  };
}

function releaseOf(stack: Stack, fn: IFunction, id = "Release"): Release {
  return new Release(stack, id, { alias: "live", functions: { Orders: fn } });
}

test("a release waits for the policies of its functions and hooks, however late they come, and for no other", () => {
  const stack = newStack();
  const [orders, hook, other] = ["Orders", "Hook", "Other"].map((id) => newFunction(stack, id));
  const props = { alias: "live", functions: { Orders: orders }, beforeTraffic: [{ function: hook }] };
  const release = new Release(stack, "Release", props);
  const own = new Queue(stack, "Own");
  release.node.addDependency(own);
  const needed = [
    own,
    new iam.Policy(stack, "Inline", allow(orders)),
    new iam.ManagedPolicy(stack, "Managed", allow(hook)),
    new iam.CfnRolePolicy(stack, "Single", { policyName: "single", roleName: orders.role?.roleName ?? "" }),
    orders.currentVersion,
  ];
  new iam.Policy(stack, "Unrelated", allow(other));
  Aspects.of(own).add({ visit: (it) => it === own && needed.push(new iam.Policy(stack, "Late", allow(orders))) });

  const { DependsOn } = releaseIn(stack);
  assert.equal(needed.length, 6);
  assert.deepEqual(DependsOn.sort(), needed.map(idOf).sort());
});

test("it does not wait for an empty policy, which the CDK leaves out of the template", () => {
  const stack = newStack();
  const orders = newFunction(stack, "Orders");
  releaseOf(stack, orders);
  new iam.Policy(stack, "Empty", { roles: allow(orders).roles });
  assert.equal(releaseIn(stack).DependsOn, undefined);
});

test("it waits for a policy on an imported role", () => {
  const stack = newStack();
  const orders = newFunction(stack, "Orders", { role: iam.Role.fromRoleName(stack, "Role", "shared") });
  releaseOf(stack, orders);
  const policy = new iam.Policy(stack, "Inline", allow(orders));
  assert.deepEqual(releaseIn(stack).DependsOn, [idOf(policy)]);
});

test("it waits for a conditional policy only while that exists", () => {
  const stack = newStack();
  const orders = newFunction(stack, "Orders");
  releaseOf(stack, orders);
  const policy = new iam.Policy(stack, "Sometimes", allow(orders));
  const condition = new CfnCondition(stack, "IsProd", { expression: Fn.conditionEquals(stack.region, "eu-west-1") });
  (policy.node.defaultChild as iam.CfnPolicy).cfnOptions.condition = condition;
  const { DependsOn, Metadata } = releaseIn(stack);
  assert.equal(DependsOn, undefined);
  assert.deepEqual(Object.values(Metadata), [{ "Fn::If": ["IsProd", { Ref: idOf(policy) }, ""] }]);
});

test("it never waits for a policy that waits for it", () => {
  const stack = newStack();
  const orders = newFunction(stack, "Orders");
  const stringValue = releaseOf(stack, orders).alias("Orders").functionArn;
  new iam.Policy(stack, "After", allow(orders, new StringParameter(stack, "Arn", { stringValue }).parameterArn));
  assert.equal(releaseIn(stack).DependsOn, undefined);
});

test("two releases whose policies need each other's aliases make no cycle", () => {
  const stack = newStack();
  const [a, b] = ["A", "B"].map((id) => newFunction(stack, id));
  new iam.Policy(stack, "OfA", allow(a, releaseOf(stack, b, "ReleaseB").alias("Orders").functionArn));
  new iam.Policy(stack, "OfB", allow(b, releaseOf(stack, a, "ReleaseA").alias("Orders").functionArn));
  assert.equal(resources(stack, "Custom::LambdaRelease").filter((it) => it.DependsOn).length, 1);
});
