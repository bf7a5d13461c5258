// What a release needs before it publishes or runs a function, though it refers to none of it.

import { CfnResource, Fn } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { Graph } from "./graph";
import { isAmong, isResource } from "./template";

const POLICIES = ["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy", "AWS::IAM::RolePolicy"];
const VERSION = "AWS::Lambda::Version";

/**
 * A resource that waits for its functions' policies, without which a hook cannot run, and for their
 * `AWS::Lambda::Version`, which fails if its version has been published already.
 */
export class OrderedResource extends CfnResource {
  /** Ordering reads the whole stack, and with it the other resources of this kind. Each has its own turn. */
  private static isOrdering = false;

  constructor(
    scope: Construct,
    id: string,
    type: string,
    properties: Record<string, unknown>,
    private readonly functions: IFunction[],
  ) {
    super(scope, id, { type, properties });
  }

  /** Policies can be added until synthesis, also by aspects, and no public hook runs later than those. */
  override _toCloudFormation(): object {
    if (!OrderedResource.isOrdering && this.shouldSynthesize()) {
      OrderedResource.isOrdering = true;
      try {
        this.order();
      } finally {
        OrderedResource.isOrdering = false;
      }
    }
    return super._toCloudFormation();
  }

  protected order(): void {
    const graph = new Graph(this.stack);
    const roles: unknown[] = this.stack.resolve(this.functions.flatMap((fn) => fn.role?.roleName ?? []));
    const names: unknown[] = this.stack.resolve(this.functions.flatMap((fn) => [fn.functionName, fn.functionArn]));
    for (const [id, element] of graph.elements) {
      if (!isResource(element, VERSION, ...POLICIES)) {
        continue;
      }
      const { Properties: { FunctionName, Roles, RoleName } = {}, Condition } = graph.definition(element) ?? {};
      const isNeeded = isAmong(names, FunctionName) || [Roles, RoleName].flat().some((role) => isAmong(roles, role));
      if (!isNeeded || graph.reach([element], this).has(this)) {
        continue;
      }
      if (Condition === undefined) {
        this.addResourceDependency(element);
      } else {
        // DependsOn cannot name a resource that may not exist; a reference in Metadata orders the two as well.
        this.addMetadata(`LambdaReleaseAfter${id}`, Fn.conditionIf(Condition, element.ref, ""));
      }
    }
  }
}
