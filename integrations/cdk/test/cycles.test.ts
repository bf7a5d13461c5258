import assert from "node:assert/strict";
import { test } from "node:test";
import { Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { LambdaRestApi } from "aws-cdk-lib/aws-apigateway";
import { UserPool } from "aws-cdk-lib/aws-cognito";
import { Rule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { Alias, type IAlias, type Function as LambdaFn, Version } from "aws-cdk-lib/aws-lambda";
import { SqsEventSource } from "aws-cdk-lib/aws-lambda-event-sources";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { Release } from "lambda-release-cdk";
import { idOf, mentions, newFunction, newStack, releaseIn, resources } from "./support";

// The CDK's own validation takes most of the time, and prints each cycle.
process.env.CDK_VALIDATION = "false";

const APPS = 60;
const EARLY = "Custom::LambdaAlias";

/** Each makes something call the alias, and returns a value by which a function can know that caller. */
const callers: ((stack: Stack, id: string, alias: IAlias) => string)[] = [
  (stack, id, alias) => new UserPool(stack, id, { lambdaTriggers: { preSignUp: alias } }).userPoolId,
  (stack, id, alias) => new LambdaRestApi(stack, id, { handler: alias, proxy: true }).url,
  (stack, id, alias) =>
    new Rule(stack, id, { eventPattern: { source: ["shop"] }, targets: [new LambdaFunction(alias)] }).ruleArn,
  (stack, id, alias) => {
    const queue = new Queue(stack, id);
    alias.addEventSource(new SqsEventSource(queue));
    return queue.queueArn;
  },
  (_stack, _id, alias) => (alias.node.tryFindChild("FunctionUrl") ? alias.functionName : alias.addFunctionUrl().url),
  (_stack, _id, alias) => alias.functionArn,
];

/** Whole numbers below a bound, the same ones for the same seed. */
function dice(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 16) % bound;
  };
}

function randomApp(seed: number, aliasesOf: (stack: Stack, functions: LambdaFn[]) => IAlias[]): Stack {
  const roll = dice(seed);
  const stack = newStack();
  const functions = Array.from({ length: 2 + roll(3) }, (_, index) =>
    newFunction(stack, `F${index}`, { retryAttempts: roll(3) === 0 ? 1 : undefined }),
  );
  const aliases = aliasesOf(stack, functions);
  for (let count = 1 + roll(4); count > 0; count--) {
    const value = callers[roll(callers.length)](stack, `Caller${count}`, aliases[roll(aliases.length)]);
    const holder = functions[roll(functions.length)];
    if (roll(3) === 0) {
      holder.addToRolePolicy(new PolicyStatement({ actions: ["sqs:SendMessage"], resources: [value] }));
    } else {
      holder.addEnvironment(`VAR_${count}`, value);
    }
  }
  return stack;
}

/** The version has a fixed id: that of `currentVersion` is a hash, which never ends for a function in a cycle. */
function nativeAlias(fn: LambdaFn): IAlias {
  return new Alias(fn.stack, `${fn.node.id}Live`, {
    aliasName: "live",
    version: new Version(fn.stack, `${fn.node.id}Version`, { lambda: fn }),
  });
}

function hasCycle(stack: Stack): boolean {
  try {
    Template.fromStack(stack);
    return false;
  } catch (error) {
    assert.match(String(error), /dependency cycle/);
    return true;
  }
}

/** Deals the functions out to this many releases. */
function released(count: number): (stack: Stack, functions: LambdaFn[]) => IAlias[] {
  return (stack, functions) => {
    const releases = Array.from({ length: count }, (_, turn) => {
      const own = functions.filter((_fn, index) => index % count === turn);
      const keyed = Object.fromEntries(own.map((fn) => [fn.node.id, fn]));
      return new Release(stack, `Release${turn}`, { alias: "live", functions: keyed });
    });
    return functions.map((fn, index) => releases[index % count].alias(fn.node.id));
  };
}

test("an app that has no cycle with lambda.Alias has none with the construct", () => {
  let sound = 0;
  let early = 0;
  for (let seed = 1; seed <= APPS; seed++) {
    const native = randomApp(seed, (_stack, functions) => functions.map(nativeAlias));
    if (hasCycle(native)) {
      continue;
    }
    const ours = randomApp(seed, released(1 + (seed % 2)));
    assert.ok(!hasCycle(ours), `seed ${seed}`);
    sound++;
    early += resources(ours, EARLY).length > 0 ? 1 : 0;
  }
  assert.ok(early >= APPS / 6 && early < sound, `${early} of ${sound} sound apps needed an early alias`);
});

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
