// What a release needs before it publishes or runs a function, though it refers to none of it.

import { isDeepStrictEqual } from "node:util";
import { type CfnElement, CfnResource, Fn } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { type Definition, definitionOf, elementsOf, isResource, references } from "./template";

const POLICIES = ["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy", "AWS::IAM::RolePolicy"];
const VERSION = "AWS::Lambda::Version";

/**
 * A resource that waits for its functions' policies, without which a hook cannot run, and for their
 * `AWS::Lambda::Version`, which fails if its version has been published already.
 */
export class OrderedResource extends CfnResource {
  private isOrdering = false;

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
    // The search for a cycle can come back here through another release.
    if (!this.isOrdering) {
      this.isOrdering = true;
      try {
        this.order();
      } finally {
        this.isOrdering = false;
      }
    }
    return super._toCloudFormation();
  }

  private order(): void {
    const elements = elementsOf(this.stack);
    const read = new Map<CfnElement, Definition | undefined>();
    const definition = (element: CfnElement): Definition | undefined =>
      read.has(element) ? read.get(element) : read.set(element, definitionOf(element)).get(element);

    const waitsForThis = (first: CfnElement): boolean => {
      const reached = new Set([first]);
      for (const element of reached) {
        if (element === this) {
          return true;
        }
        const ids = [references(definition(element)).map(({ id }) => id), definition(element)?.DependsOn ?? []].flat();
        for (const next of ids.flatMap((id) => elements.get(id) ?? [])) {
          reached.add(next);
        }
      }
      return false;
    };

    const roles: unknown[] = this.stack.resolve(this.functions.flatMap((fn) => fn.role?.roleName ?? []));
    const names: unknown[] = this.stack.resolve(this.functions.flatMap((fn) => [fn.functionName, fn.functionArn]));
    const among = (known: unknown[], value: unknown): boolean => known.some((it) => isDeepStrictEqual(it, value));
    for (const [id, element] of elements) {
      if (!isResource(element, VERSION, ...POLICIES)) {
        continue;
      }
      const { Properties: { FunctionName, Roles, RoleName } = {}, Condition } = definition(element) ?? {};
      const isNeeded = among(names, FunctionName) || [Roles, RoleName].flat().some((role) => among(roles, role));
      if (!isNeeded || waitsForThis(element)) {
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
