// A caller of an alias waits for the release. But the release may wait for that caller: a user pool calls one of its
// functions, say, and another holds the pool's id. The alias is then made early, by a resource that needs nothing but
// its function, and its callers wait for that.

import { type CfnElement, type CfnResource, Lazy, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { Graph } from "./graph";
import { OrderedResource } from "./order";
import { isAmong, isResource } from "./template";

/** It is in the template only if it is needed. */
export class EarlyAlias extends OrderedResource {
  isNeeded = false;

  constructor(
    scope: Construct,
    id: string,
    private readonly fn: IFunction,
    private readonly aliasName: string,
    properties: Record<string, unknown>,
  ) {
    const own = { FunctionName: fn.functionArn, Name: aliasName, CreateOnly: true };
    super(scope, id, "Custom::LambdaAlias", { ...properties, ...own }, [fn]);
  }

  /** A reference to whichever of the two makes the alias. Another stack waits for this one as a whole. */
  refOr(release: CfnResource): string {
    return Lazy.uncachedString({
      produce: ({ scope }) => (this.isNeeded && Stack.of(scope) === this.stack ? this.ref : release.ref),
    });
  }

  /** A function URL holds no reference: the CDK gives it the alias's plain name, and a DependsOn. */
  urlsAmong(elements: Iterable<CfnElement>, graph: Graph): CfnResource[] {
    const names: unknown[] = this.stack.resolve([this.fn.functionName, this.fn.functionArn]);
    const urls = [...elements].filter((element) => isResource(element, "AWS::Lambda::Url"));
    return urls.filter((url) => {
      const { TargetFunctionArn, Qualifier } = graph.definition(url)?.Properties ?? {};
      return isAmong(names, TargetFunctionArn) && isAmong([this.stack.resolve(this.aliasName)], Qualifier);
    });
  }

  protected override shouldSynthesize(): boolean {
    return this.isNeeded;
  }
}

/** A release that turns on the early aliases without which it would wait for itself. */
export class ReleaseResource extends OrderedResource {
  private readonly earlyAliases: EarlyAlias[] = [];

  addEarlyAlias(alias: EarlyAlias): void {
    this.earlyAliases.push(alias);
  }

  protected override order(): void {
    this.findNeededAliases();
    const graph = new Graph(this.stack);
    for (const alias of this.earlyAliases.filter(({ isNeeded }) => isNeeded)) {
      // Two releases cannot lock one alias at once.
      this.addResourceDependency(alias);
      for (const url of alias.urlsAmong(graph.elements.values(), graph)) {
        url.removeResourceDependency(this);
        url.addResourceDependency(alias);
      }
    }
    super.order();
  }

  /** With every alias made early, those that the release reaches are needed. */
  private findNeededAliases(): void {
    const onTrial = this.earlyAliases.filter(({ isNeeded }) => !isNeeded);
    for (const alias of onTrial) {
      alias.isNeeded = true;
    }
    // Only now, as some logical ids are hashes of properties.
    const graph = new Graph(this.stack);
    const reached = graph.reach(graph.needsOf(graph.definition(this)), this);
    for (const alias of onTrial) {
      alias.isNeeded = reached.has(alias) || alias.urlsAmong(reached, graph).length > 0;
    }
  }
}
