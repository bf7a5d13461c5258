// Fails synthesis for a cycle that no early resource breaks. CloudFormation would name only logical ids, and no way out.

import { type CfnResource, Stack } from "aws-cdk-lib";
import type { IConstruct } from "constructs";
import type { Graph, Wait } from "./graph";
import { inOneTemplate } from "./nesting";
import type { Source } from "./source";
import { isResource } from "./template";

export function refuseCycle(graph: Graph, release: CfnResource, sources: Source[]): void {
  const problem = ofNesting(graph, release) ?? ofUsers(graph, sources) ?? ofNeeds(graph, release);
  if (problem) {
    release.node.addValidation({ validate: () => [problem] });
  }
}

/** The release is in a nested stack, and needs something outside that needs that stack. */
function ofNesting(graph: Graph, release: CfnResource): string | undefined {
  const leavesItsStack = ([first]: Wait[]): boolean => inOneTemplate(release, first.needed)?.[0] !== release;
  const cycle = cyclesFrom(graph, release).find(leavesItsStack);
  if (!cycle) {
    return undefined;
  }
  return `${describe(cycle)} Move the Release to the top-level stack.`;
}

/** A cycle through something that uses an alias or a version. */
function ofUsers(graph: Graph, sources: Source[]): string | undefined {
  for (const source of sources) {
    for (const user of source.users(graph)) {
      const cycle = graph.cycleThrough({ waiter: user, needed: source.makerFor(user).resource });
      if (cycle) {
        return `${describe(cycle)} ${wayOutFor(source, cycle)}`;
      }
    }
  }
  return undefined;
}

/** A cycle through anything else that the release needs. */
function ofNeeds(graph: Graph, release: CfnResource): string | undefined {
  const [cycle] = cyclesFrom(graph, release);
  if (!cycle) {
    return undefined;
  }
  return `${describe(cycle)} What a release needs cannot use its releaseId or depend on it, so remove that link.`;
}

function cyclesFrom(graph: Graph, release: CfnResource): Wait[][] {
  const waits = graph.waits.filter(({ waiter }) => waiter === release);
  return waits.map((wait) => graph.cycleThrough(wait)).filter((cycle) => cycle !== undefined);
}

function wayOutFor(source: Source, cycle: Wait[]): string {
  const fn = source.fn.node.path;
  if (!source.early) {
    return (
      `With fromAlias or createOnly, only the release knows the version of ${fn}. ` +
      "Use the alias in place of its version, or give that function a Release of its own."
    );
  }
  const isStrayUrl = (it: IConstruct): boolean => isResource(it, "AWS::Lambda::Url") && it.stack !== source.fn.stack;
  if (isStrayUrl(cycle[0].waiter)) {
    return `Create the URL in the stack of ${fn}, with new FunctionUrl(stack, id, { function: alias }).`;
  }
  if (stacksIn(cycle).size > 1) {
    return "Move these resources into one stack, or pass one of the values by a fixed name.";
  }
  return "Pass one of the values by a fixed name, or look it up when the function runs.";
}

function describe(cycle: Wait[]): string {
  const links = cycle.map(({ waiter, needed }) => `${waiter.node.path} needs ${needed.node.path}`);
  const sentence = `This dependency cycle cannot be deployed: ${links.join("; ")}.`;
  if (stacksIn(cycle).size > 1) {
    return `${sentence} A nested stack is deployed as a whole.`;
  }
  return sentence;
}

function stacksIn(cycle: Wait[]): Set<Stack> {
  return new Set(cycle.flatMap(({ waiter, needed }) => [Stack.of(waiter), Stack.of(needed)]));
}
