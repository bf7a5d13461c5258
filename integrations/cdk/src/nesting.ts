// CloudFormation deploys a nested stack as one resource of its parent. So whatever waits for a part of it waits for all
// of it, and all of it waits for whatever a part needs.

import { Stack } from "aws-cdk-lib";
import type { IConstruct } from "constructs";

export function topStackOf(construct: IConstruct): Stack {
  const stack = Stack.of(construct);
  return stack.nestedStackParent ? topStackOf(stack.nestedStackParent) : stack;
}

/** This stack, and those that are nested in it at any depth. */
export function stacksWithin(top: Stack): Stack[] {
  const stacks = top.node.findAll().filter(Stack.isStack);
  return stacks.filter((stack) => topStackOf(stack) === top);
}

/** What stands for each of the two in the innermost template that holds both. Two top-level stacks have none. */
export function inOneTemplate(one: IConstruct, other: IConstruct): [IConstruct, IConstruct] | undefined {
  const others = withHolders(other);
  for (const holder of withHolders(one)) {
    const sibling = others.find((it) => Stack.of(it) === Stack.of(holder));
    if (sibling) {
      return [holder, sibling];
    }
  }
  return undefined;
}

/** The construct, and then the resource of each nested stack that holds it, from the inside out. */
function withHolders(construct: IConstruct): IConstruct[] {
  const holder = Stack.of(construct).nestedStackResource;
  return holder ? [construct, ...withHolders(holder)] : [construct];
}
