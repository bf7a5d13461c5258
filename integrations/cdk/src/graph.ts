// What waits for what, in a stack and its nested stacks.

import { type CfnElement, CfnResource, type Stack } from "aws-cdk-lib";
import type { IConstruct } from "constructs";
import { Deferred } from "./deferred";
import { inOneTemplate, stacksWithin } from "./nesting";
import { read } from "./reading";
import { type Definition, definitionIn, elementsOf, references, type Sections } from "./template";

/** `waiter` cannot be deployed until `needed` has been. */
export interface Wait {
  readonly waiter: IConstruct;
  readonly needed: IConstruct;
}

export class Graph {
  readonly definitions = new Map<CfnElement, Definition | undefined>();
  /** All of them, as the app wrote them. */
  readonly waits: Wait[] = [];
  /** The same, between the resources of one template, each with one wait that causes it. */
  private readonly edges = new Map<IConstruct, Map<IConstruct, Wait>>();
  private readonly deferred = new Map<CfnElement, Set<Deferred>>();
  private readonly logicalIds: Map<Stack, Map<string, CfnElement>>;

  constructor(top: Stack) {
    this.logicalIds = new Map(stacksWithin(top).map((stack) => [stack, elementsOf(stack)]));
    for (const elements of this.logicalIds.values()) {
      for (const element of elements.values()) {
        this.include(element);
      }
    }
  }

  /** Adds what the element's definition waits for. */
  include(element: CfnElement): void {
    const sections = element._toCloudFormation();
    if (sections instanceof Deferred) {
      // An early resource, which is included once it is needed.
      return;
    }
    const { value, targets, deferred } = read<Sections>(element.stack, sections);
    const definition = definitionIn(value);
    this.definitions.set(element, definition);
    this.deferred.set(element, deferred);

    const referenced = references(definition).map(({ id }) => id);
    const ids = [referenced, definition?.DependsOn ?? []].flat();
    const named = ids.flatMap((id) => this.logicalIds.get(element.stack)?.get(id) ?? []);
    for (const needed of new Set([...targets, ...named])) {
      this.add({ waiter: element, needed });
    }
  }

  add(wait: Wait): void {
    const pair = inOneTemplate(wait.waiter, wait.needed);
    if (!pair) {
      return;
    }
    const [from, to] = pair;
    const edges = this.edges.get(from) ?? new Map();
    this.edges.set(from, edges.set(to, wait));
    this.waits.push(wait);
  }

  /** The elements whose definitions hold this value. */
  holdersOf(value: Deferred): CfnElement[] {
    return [...this.deferred].filter(([, held]) => held.has(value)).map(([element]) => element);
  }

  /** The resources that were given this construct as a dependency. */
  dependentsOf(construct: IConstruct): CfnResource[] {
    const resources = [...this.definitions.keys()].filter(CfnResource.isCfnResource);
    return resources.filter((resource) => resource.node.dependencies.includes(construct));
  }

  /** The shortest cycle that this wait would close, starting with it. */
  cycleThrough(wait: Wait): Wait[] | undefined {
    const pair = inOneTemplate(wait.waiter, wait.needed);
    if (!pair) {
      return undefined;
    }
    const [from, to] = pair;
    const paths = new Map([[to, [wait]]]);
    for (const [reached, path] of paths) {
      for (const [next, cause] of this.edges.get(reached) ?? []) {
        if (!paths.has(next)) {
          paths.set(next, [...path, cause]);
        }
      }
    }
    return paths.get(from);
  }
}
