import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  Aspects,
  CfnCondition,
  CfnMapping,
  CfnParameter,
  Fn,
  NestedStack,
  SecretValue,
  Stack,
  Tags,
} from "aws-cdk-lib";
import { Annotations, Match } from "aws-cdk-lib/assertions";
import { AccessKey, User } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { CfnQueue } from "aws-cdk-lib/aws-sqs";
import { StringParameter } from "aws-cdk-lib/aws-ssm";
import { Release } from "lambda-release-cdk";
import { idOf, type Json, mentions, newFunction, newStack, releaseIn } from "./support";

type Change = (fn: lambda.Function, stack: Stack) => void;

/** The change is made after the release, in the stack that `home` gives the function. */
function triggers(change: Change, home = (stack: Stack): Stack => stack): Json {
  const stack = newStack();
  const fn = newFunction(home(stack), "Orders");
  new Release(stack, "Release", { alias: "live", functions: { Orders: fn } });
  change(fn, Stack.of(fn));
  return releaseIn(stack).Properties.Triggers.Functions;
}

function override(fn: lambda.Function, path: string, value: unknown): void {
  (fn.node.defaultChild as lambda.CfnFunction).addPropertyOverride(path, value);
}

const withLayer =
  (key: string): Change =>
  (fn, stack) => {
    const code = lambda.Code.fromBucketV2(Bucket.fromBucketName(stack, "Bucket", "artifacts"), key, {
      objectVersion: "1",
    });
    fn.addLayers(new lambda.LayerVersion(stack, "Layer", { code }));
  };

const withMapping =
  (value: string): Change =>
  (fn, stack) => {
    const sizes = new CfnMapping(stack, "Sizes", { mapping: { prod: { pool: value } }, lazy: false });
    fn.addEnvironment("POOL", sizes.findInMap("prod", "pool"));
  };

const homes: Record<string, (stack: Stack) => Stack> = {
  "the same stack": (stack) => stack,
  "a nested stack": (stack) => new NestedStack(stack, "Nested"),
  "another stack": (stack) => new Stack(stack.node.root, "other"),
};

for (const [name, home] of Object.entries(homes)) {
  test(`every change to a function in ${name} updates the release`, () => {
    const changes: Change[] = [
      () => {},
      (fn) => override(fn, "Code.ZipFile", "exports.handler = async () => 2"),
      (fn) => fn.addEnvironment("VAR_A", "1"),
      (fn) => Aspects.of(fn).add({ visit: () => override(fn, "MemorySize", 256) }),
      withLayer("one.zip"),
      withLayer("two.zip"),
      withMapping("1"),
      withMapping("2"),
    ];
    const seen = changes.map((change) => JSON.stringify(triggers(change, home)));
    assert.equal(new Set(seen).size, changes.length);
    assert.equal(JSON.stringify(triggers(changes[2], home)), seen[2]);
  });
}

test("what is no part of a version updates nothing", () => {
  const changed = triggers((fn) => {
    Tags.of(fn).add("team", "shop");
    override(fn, "ReservedConcurrentExecutions", 5);
  });
  assert.deepEqual(
    changed,
    triggers(() => {}),
  );
});

test("the construct and the macro agree on what is no part of a version", () => {
  const listIn = (file: string): string[] | undefined =>
    readFileSync(file, "utf8")
      .match(/const UNVERSIONED[^=]*= \[([^\]]+)\]/)?.[1]
      .match(/\w+/g)
      ?.sort();
  const ofTheMacro = listIn("../../crates/transform/src/triggers/versioned.rs");
  assert.ok(ofTheMacro?.includes("Tags"));
  assert.deepEqual(listIn("src/triggers.ts"), ofTheMacro);
});

test("values that are known only at deployment stay unresolved, under their conditions", () => {
  const { Values } = triggers((fn, stack) => {
    const stage = new CfnParameter(stack, "Stage");
    new CfnParameter(stack, "Host");
    const condition = new CfnCondition(stack, "IsProd", { expression: Fn.conditionEquals(stage, "prod") });
    const queue = new CfnQueue(stack, "Queue");
    queue.cfnOptions.condition = condition;
    fn.addEnvironment("VAR_A", stage.valueAsString);
    fn.addEnvironment("VAR_B", `again ${stage.valueAsString}`);
    fn.addEnvironment(
      "VAR_C",
      Fn.sub(["Host", "AWS::Region", "Own", "!Text"].map((it) => `\${${it}}`).join(), { Own: "x" }),
    );
    fn.addEnvironment("VAR_D", Fn.conditionIf("IsProd", queue.attrArn, "none").toString());
    fn.addEnvironment("VAR_E", "{{resolve:ssm:/shop/limit}}");
  });
  assert.deepEqual(
    Values.filter((it: Json) => !mentions(it, "ServiceRole")),
    [
      { Ref: "Stage" },
      { Ref: "Host" },
      { "Fn::If": ["IsProd", ["yes", { "Fn::GetAtt": ["Queue", "Arn"] }], ["no"]] },
      "{{resolve:ssm:/shop/limit}}",
    ],
  );
});

test("secrets never reach the backend, and pointing at another one is a change", () => {
  const withSecrets =
    (name: string): Change =>
    (fn, stack) => {
      const key = new AccessKey(stack, "Key", { user: new User(stack, "User") });
      const pointer = new CfnParameter(stack, "Pointer", { default: "{{resolve:secretsmanager:key}}" });
      fn.addEnvironment("VAR_A", new CfnParameter(stack, "Password", { noEcho: true }).valueAsString);
      fn.addEnvironment("VAR_B", SecretValue.secretsManager(name).unsafeUnwrap());
      fn.addEnvironment("VAR_C", key.secretAccessKey.unsafeUnwrap());
      fn.addEnvironment("VAR_D", pointer.valueAsString);
      fn.addEnvironment("VAR_E", "written in clear");
    };
  const [one, two] = [triggers(withSecrets("one")), triggers(withSecrets("two"))];
  assert.deepEqual(one.Values, triggers(() => {}).Values);
  assert.notEqual(one.Hashes.Orders, two.Hashes.Orders);
});

test("a singleton is watched, and an alias that never moves is not", () => {
  const stack = newStack();
  const code = lambda.Code.fromInline("exports.handler = async () => 1");
  const props = { uuid: "one", runtime: lambda.Runtime.NODEJS_22_X, handler: "index.handler", code };
  const fn = newFunction(stack, "Orders");
  const functions = {
    Single: new lambda.SingletonFunction(stack, "Single", props),
    Made: { function: fn, createOnly: true },
    Pinned: { function: fn, alias: "v1", version: "1" },
  };
  new Release(stack, "Release", { alias: "live", functions });
  const { Functions } = releaseIn(stack).Properties.Triggers;
  assert.deepEqual(Object.keys(Functions.Hashes), ["Single"]);
  assert.ok(!mentions(Functions, idOf(fn)));
});

for (const [name, home] of Object.entries(homes)) {
  test(`a lookup that a function in ${name} makes at deployment is repeated in the release`, () => {
    const output = { "Fn::GetStackOutput": { StackName: "layers", OutputName: "Shared" } };
    const joined = { "Fn::Join": ["", ["{{resolve:ssm:/", { Ref: "AWS::Region" }, "/limit}}"]] };
    const { Values } = triggers((fn) => {
      override(fn, "Layers", [output]);
      override(fn, "Description", joined);
    }, home);
    assert.ok(mentions(Values, JSON.stringify(output)) && mentions(Values, JSON.stringify(joined)));
  });
}

test("a value that the release cannot carry draws a warning", () => {
  const stack = newStack();
  const other = new Stack(stack.node.root, "other");
  const password = new CfnParameter(stack, "Password", { noEcho: true }).valueAsString;
  const functions = {
    Near: newFunction(stack, "Near", { environment: { PASSWORD: password } }),
    Far: newFunction(other, "Far", { environment: { STAGE: new CfnParameter(other, "Stage").valueAsString } }),
    Plain: newFunction(other, "Plain"),
  };
  new Release(stack, "Release", { alias: "live", functions });
  const warnings = Annotations.fromStack(stack).findWarning("/shop/Release", Match.anyValue());
  assert.deepEqual(
    warnings.map(({ entry }) => String(entry.data).split(",")[0]),
    ["Near uses the NoEcho parameter Password", "Far uses Stage of its own stack"],
  );
});

test("a value that a nested stack reads from Parameter Store draws a warning", () => {
  const stack = newStack();
  const nested = new NestedStack(stack, "Nested");
  const environment = { LIMIT: StringParameter.valueForStringParameter(nested, "/shop/limit") };
  new Release(stack, "Release", {
    alias: "live",
    functions: { Orders: newFunction(nested, "Orders", { environment }) },
  });
  Annotations.fromStack(stack).hasWarning("/shop/Release", Match.stringLikeRegexp("Orders uses SsmParameterValue"));
});
