import assert from "node:assert/strict";
import { test } from "node:test";
import type { Stack } from "aws-cdk-lib";
import { Alias, type Function as LambdaFn, Version } from "aws-cdk-lib/aws-lambda";
import { Release } from "lambda-release-cdk";
import { assertDeployable, withNested } from "./deployable";
import { type AliasMaker, type RandomApp, randomApp } from "./random-app";
import { type Json, resources } from "./support";

// The CDK's own validation takes most of the time, and prints each cycle.
process.env.CDK_VALIDATION = "false";

const APPS = 200;
const REFUSAL = /This dependency cycle cannot be deployed/;

/** The version has a fixed id: that of `currentVersion` is a hash, which never ends for a function in a cycle. */
function nativeAlias(stack: Stack, fn: LambdaFn): Alias {
  const version = new Version(stack, `${fn.node.id}Version`, { lambda: fn });
  return new Alias(stack, `${fn.node.id}Live`, { aliasName: "live", version });
}

const inPlaceOfRelease: AliasMaker = (home, _id, functions) => functions.map((fn) => nativeAlias(home, fn));
const besideFunctions: AliasMaker = (_home, _id, functions) => functions.map((fn) => nativeAlias(fn.stack, fn));

const released: AliasMaker = (home, id, functions) => {
  const keyed = Object.fromEntries(functions.map((fn) => [fn.node.id, fn]));
  const release = new Release(home, id, { alias: "live", functions: keyed });
  return functions.map((fn) => release.alias(fn.node.id));
};

function problemOf(app: RandomApp): string | undefined {
  try {
    assertDeployable(app.top);
    return undefined;
  } catch (error) {
    return String(error);
  }
}

function allOf(app: RandomApp, type: string): Json[] {
  return withNested(app.top).flatMap((stack) => resources(stack, type));
}

/** A refusal needs a cycle with lambda.Alias too, or one of the two limits that the manual gives. */
function assertFair(seed: number, app: RandomApp, refusal: string): void {
  assert.match(refusal, REFUSAL, `seed ${seed}: ${refusal}`);
  const inPlace = problemOf(randomApp(seed, inPlaceOfRelease));
  assert.match(inPlace ?? "", /dependency cycle/, `seed ${seed}: ${refusal}`);
  const isLimit = app.hasNestedRelease || refusal.includes("Create the URL in the stack of");
  if (!isLimit) {
    const beside = problemOf(randomApp(seed, besideFunctions));
    assert.match(beside ?? "", /dependency cycle/, `seed ${seed}: ${refusal}`);
  }
}

test("an app that deploys with lambda.Alias deploys with the construct, and any other cycle is refused", (context) => {
  const seen = { refused: 0, plain: 0, earlyAlias: 0, earlyVersion: 0, earlyWhenNested: 0 };
  for (let seed = 1; seed <= APPS; seed++) {
    const app = randomApp(seed, released);
    const refusal = problemOf(app);
    if (refusal) {
      assertFair(seed, app, refusal);
      seen.refused++;
      continue;
    }
    // One for $LATEST, and one for the alias.
    assert.equal(allOf(app, "AWS::Lambda::EventInvokeConfig").length, 2 * app.retrying, `seed ${seed}`);

    const hasEarlyAlias = allOf(app, "Custom::LambdaAlias").length > 0;
    const hasEarlyVersion = allOf(app, "Custom::LambdaVersion").length > 0;
    const hasEarly = hasEarlyAlias || hasEarlyVersion;
    seen.plain += Number(!hasEarly);
    seen.earlyAlias += Number(hasEarlyAlias);
    seen.earlyVersion += Number(hasEarlyVersion);
    seen.earlyWhenNested += Number(hasEarly && withNested(app.top).length > 1);
  }
  context.diagnostic(JSON.stringify(seen));
  for (const [kind, count] of Object.entries(seen)) {
    assert.ok(count >= APPS / 12, `only ${count} of ${APPS} apps are of the kind ${kind}`);
  }
});
