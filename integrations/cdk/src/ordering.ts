// Settles, once for a stack and its nested stacks, what the releases wait for and what waits for them.

import type { CfnResource, IResolveContext, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { IConstruct } from "constructs";
import { Deferred } from "./deferred";
import { Graph } from "./graph";
import { topStackOf } from "./nesting";
import { waitForPrerequisites } from "./prerequisites";
import { refuseCycle } from "./refusal";
import type { Source } from "./source";
import { resourceOf } from "./template";

export class Ordering {
  private static readonly all = new WeakMap<Stack, Ordering>();

  static of(construct: IConstruct): Ordering {
    const top = topStackOf(construct);
    const ordering = Ordering.all.get(top) ?? new Ordering(top);
    Ordering.all.set(top, ordering);
    return ordering;
  }

  private readonly releases = new Map<CfnResource, IFunction[]>();
  private readonly sources: Source[] = [];
  private isSettled = false;

  private constructor(private readonly top: Stack) {}

  /** `functions` are those that it publishes or runs. */
  addRelease(release: CfnResource, functions: IFunction[]): void {
    this.releases.set(release, functions);
  }

  addSource(source: Source): void {
    this.sources.push(source);
  }

  defer(produce: (context: IResolveContext) => unknown): Deferred {
    return new Deferred(() => this.settle(), produce);
  }

  private settle(): void {
    if (this.isSettled) {
      return;
    }
    this.isSettled = true;
    const graph = new Graph(this.top);
    // All of these come first, so that no choice below can leave a later one without a way.
    for (const source of this.sources) {
      waitForFunction(graph, source);
    }
    for (const source of this.sources) {
      chooseMaker(graph, source);
    }
    for (const [release, functions] of this.releases) {
      const ownSources = this.sources.filter((source) => source.release.resource === release);
      refuseCycle(graph, release, ownSources);
      waitForPrerequisites(graph, release, functions);
    }
    for (const { early, fn } of this.sources) {
      if (early?.resource.isNeeded) {
        waitForPrerequisites(graph, early.resource, [fn]);
      }
    }
  }
}

/** Whichever resource makes an alias or a version, its users come after its function. */
function waitForFunction(graph: Graph, source: Source): void {
  const fn = resourceOf(source.fn);
  if (!fn) {
    return;
  }
  for (const user of source.users(graph)) {
    graph.add({ waiter: user, needed: fn });
  }
}

function chooseMaker(graph: Graph, source: Source): void {
  const release = source.release.resource;
  const early = source.early?.resource;
  const users = source.users(graph);
  const isCycle = users.some((user) => graph.cycleThrough({ waiter: user, needed: release }));
  if (isCycle && early) {
    early.isNeeded = true;
    graph.include(early);
    // Two resources cannot lock one alias at once.
    release.addResourceDependency(early);
    graph.add({ waiter: release, needed: early });
  }
  for (const user of users) {
    graph.add({ waiter: user, needed: source.makerFor(user).resource });
  }
  for (const dependent of graph.dependentsOf(source)) {
    dependent.addResourceDependency(source.makerFor(dependent).resource);
  }
}
