import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import * as lambda from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";

// biome-ignore lint/suspicious/noExplicitAny: a template has no fixed shape
export type Json = any;

export function newStack(): Stack {
  return new Stack(new App(), "shop");
}

export function newFunction(scope: Construct, id: string, props: Partial<lambda.FunctionProps> = {}): lambda.Function {
  const code = lambda.Code.fromInline("exports.handler = async () => 1");
  return new lambda.Function(scope, id, {
    runtime: lambda.Runtime.NODEJS_22_X,
    handler: "index.handler",
    code,
    ...props,
  });
}

/** The resources of one type. Synthesis here also fails on a cycle. */
export function resources(stack: Stack, type: string): Json[] {
  return Object.values(Template.fromStack(stack).findResources(type));
}

export function releaseIn(stack: Stack): Json {
  return resources(stack, "Custom::LambdaRelease")[0];
}

export function idOf(construct: Construct): string {
  const element: Json = construct.node.defaultChild ?? construct;
  return Stack.of(construct).resolve(element.logicalId);
}

export function mentions(value: Json, text: string): boolean {
  return JSON.stringify(value).includes(text);
}
