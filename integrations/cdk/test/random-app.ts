// Apps of nested stacks, functions, callers and references. One seed gives one app, whatever makes its aliases.

import { NestedStack, type Stack } from "aws-cdk-lib";
import { LambdaRestApi } from "aws-cdk-lib/aws-apigateway";
import { UserPool } from "aws-cdk-lib/aws-cognito";
import { Rule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import {
  type AutoScalingOptions,
  FunctionUrl,
  type IAlias,
  type IFunction,
  type Function as LambdaFn,
} from "aws-cdk-lib/aws-lambda";
import { SqsEventSource } from "aws-cdk-lib/aws-lambda-event-sources";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { newFunction, newStack } from "./support";

type ScalableAlias = IAlias & { addAutoScaling(options: AutoScalingOptions): unknown };

/** Makes the aliases of the functions of one release. `home` is the stack that was drawn for that release. */
export type AliasMaker = (home: Stack, id: string, functions: LambdaFn[]) => ScalableAlias[];

export interface RandomApp {
  readonly top: Stack;
  readonly hasNestedRelease: boolean;
  /** How many functions have retry settings. */
  readonly retrying: number;
}

/** Each makes something call its target, and returns a value by which a function can know that caller. */
type Caller<Target> = (stack: Stack, id: string, target: Target) => string;

const ofAnyTarget: Caller<IFunction>[] = [
  (stack, id, target) => new UserPool(stack, id, { lambdaTriggers: { preSignUp: target } }).userPoolId,
  (stack, id, target) => new LambdaRestApi(stack, id, { handler: target, proxy: true }).url,
  (stack, id, target) =>
    new Rule(stack, id, { eventPattern: { source: ["shop"] }, targets: [new LambdaFunction(target)] }).ruleArn,
  (stack, id, target) => {
    const queue = new Queue(stack, id);
    target.addEventSource(new SqsEventSource(queue));
    return queue.queueArn;
  },
  (_stack, _id, target) => target.functionArn,
];

const callers: Caller<IAlias>[] = [
  ...ofAnyTarget,
  ...ofAnyTarget.map(
    (call): Caller<IAlias> =>
      (stack, id, alias) =>
        call(stack, id, alias.version),
  ),
  (_stack, _id, alias) => (alias.node.tryFindChild("FunctionUrl") ? alias.functionName : alias.addFunctionUrl().url),
  (stack, id, alias) => new FunctionUrl(stack, id, { function: alias }).url,
];

/** Whole numbers below a bound, the same ones for the same seed. */
function dice(seed: number): (bound: number) => number {
  let state = Math.imul(seed, 2654435761);
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 16) % bound;
  };
}

export function randomApp(seed: number, aliasesOf: AliasMaker): RandomApp {
  const roll = dice(seed);
  const pick = <T>(items: T[]): T => items[roll(items.length)];

  const top = newStack();
  const stacks = [top];
  for (let count = roll(4); count > 0; count--) {
    stacks.push(new NestedStack(pick(stacks), `Nested${count}`));
  }

  const retries = Array.from({ length: 2 + roll(3) }, () => pick([1, undefined, undefined]));
  const functions = retries.map((retryAttempts, index) => newFunction(pick(stacks), `F${index}`, { retryAttempts }));

  const homes = Array.from({ length: 1 + roll(2) }, () => pick([top, pick(stacks)]));
  const aliases = homes.flatMap((home, turn) => {
    const own = functions.filter((_fn, index) => index % homes.length === turn);
    return aliasesOf(home, `Release${turn}`, own);
  });
  if (roll(3) === 0) {
    pick(aliases).addAutoScaling({ maxCapacity: 2 });
  }

  for (let count = 1 + roll(3); count > 0; count--) {
    const alias = pick(aliases);
    const value = pick(callers)(pick(stacks), `Caller${count}`, alias);
    // A function that knows its own caller is nearly always a cycle, whatever makes the alias.
    const holder = pick(functions.filter((fn) => fn !== alias.version.lambda));
    const use = pick(["policy", "variable", "variable", "none"]);
    if (use === "policy") {
      holder.addToRolePolicy(new PolicyStatement({ actions: ["sqs:SendMessage"], resources: [value] }));
    } else if (use === "variable") {
      holder.addEnvironment(`VAR_${count}`, value);
    }
  }

  const hasNestedRelease = homes.some((home) => home.nested);
  return { top, hasNestedRelease, retrying: retries.filter(Boolean).length };
}
