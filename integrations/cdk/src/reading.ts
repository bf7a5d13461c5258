// Reads a value before the CDK has wired nested stacks together, and notes what it refers to.

import {
  DefaultTokenResolver,
  type IPostProcessor,
  type IResolvable,
  type IResolveContext,
  Reference,
  Stack,
  Tokenization,
} from "aws-cdk-lib";
import type { IConstruct } from "constructs";
import { Deferred } from "./deferred";

export interface Reading<T> {
  readonly value: T;
  /** What it refers to through tokens, in any stack. */
  readonly targets: Set<IConstruct>;
  /** The values in it that are left open. */
  readonly deferred: Set<Deferred>;
}

export function read<T>(stack: Stack, value: unknown): Reading<T> {
  const resolver = new NotingResolver({ join });
  const resolved = Tokenization.resolve(value, { scope: stack, resolver });
  return { value: resolved, targets: resolver.targets, deferred: resolver.deferred };
}

class NotingResolver extends DefaultTokenResolver {
  readonly targets = new Set<IConstruct>();
  readonly deferred = new Set<Deferred>();

  override resolveToken(token: IResolvable, context: IResolveContext, postProcessor: IPostProcessor): unknown {
    if (token instanceof Deferred) {
      this.deferred.add(token);
      return { Ref: "AWS::NoValue" };
    }
    if (Reference.isReference(token)) {
      this.targets.add(token.target);
      if (Stack.of(token.target) !== context.scope) {
        // Its logical id could also be that of a resource in this stack.
        return { Ref: `/${token.target.node.path}/${token.displayName}` };
      }
    }
    return super.resolveToken(token, context, postProcessor);
  }
}

/** Joins two pieces of a string. The CDK does not export its own way. */
function join(left: unknown, right: unknown): unknown {
  const pieces = [left, right].filter((piece) => piece !== undefined);
  const isText = pieces.every((piece) => typeof piece !== "object");
  return isText ? pieces.join("") : { "Fn::Join": ["", pieces] };
}
