// What must exist before a function is published or run, though nothing refers to it: its policies, without which a
// hook cannot run, and its `AWS::Lambda::Version`, which fails if its version has been published already.

import { type CfnResource, Fn } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Graph } from "./graph";
import { inOneTemplate } from "./nesting";
import { read } from "./reading";
import { type Definition, isAmong, isResource } from "./template";

const POLICIES = ["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy", "AWS::IAM::RolePolicy"];
/** An early version is among them so that two resources do not publish one function at once. */
const VERSIONS = ["AWS::Lambda::Version", "Custom::LambdaVersion"];

/** Leaves out any that would be a cycle. */
export function waitForPrerequisites(graph: Graph, waiter: CfnResource, functions: IFunction[]): void {
  for (const [needed, definition] of graph.definitions) {
    if (!isResource(needed, ...VERSIONS, ...POLICIES) || !belongsTo(functions, needed, definition)) {
      continue;
    }
    if (!graph.cycleThrough({ waiter, needed })) {
      graph.add({ waiter, needed });
      const [from, to] = inOneTemplate(waiter, needed) as [CfnResource, CfnResource];
      addWait(from, to, graph.definitions.get(to)?.Condition);
    }
  }
}

function belongsTo(functions: IFunction[], resource: CfnResource, definition: Definition | undefined): boolean {
  const inItsStack = (values: string[]): unknown[] => read<unknown[]>(resource.stack, values).value;
  const { FunctionName, Roles, RoleName } = definition?.Properties ?? {};
  if (isResource(resource, ...VERSIONS)) {
    const names = inItsStack(functions.flatMap((fn) => [fn.functionName, fn.functionArn]));
    return isAmong(names, FunctionName);
  }
  const roles = inItsStack(functions.flatMap((fn) => fn.role?.roleName ?? []));
  return [Roles, RoleName].flat().some((role) => isAmong(roles, role));
}

function addWait(waiter: CfnResource, needed: CfnResource, condition: string | undefined): void {
  if (condition === undefined) {
    waiter.addResourceDependency(needed);
    return;
  }
  // DependsOn cannot name a resource that may not exist; a reference in Metadata orders the two as well.
  const id = needed.stack.resolve(needed.logicalId);
  waiter.addMetadata(`LambdaReleaseAfter${id}`, Fn.conditionIf(condition, needed.ref, ""));
}
