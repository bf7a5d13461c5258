import { type CfnResource, Token } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Construct, type IConstruct } from "constructs";
import type { Deferred } from "./deferred";
import type { EarlyResource } from "./early";
import type { Graph } from "./graph";
import { topStackOf } from "./nesting";
import { Ordering } from "./ordering";

/** A resource that can make an alias or a version, and the reference by which to wait for it. */
interface Maker<R extends CfnResource> {
  readonly resource: R;
  readonly value: string;
}

/**
 * Where an alias or a version comes from: the release, or an early resource if waiting for the release is a cycle.
 * A user holds its `value`, or has it as a dependency. It has no resource, so such a dependency fixes no order yet.
 */
export class Source extends Construct {
  /** A reference to whichever is chosen. */
  readonly value: string;
  private readonly deferred: Deferred;

  constructor(
    id: string,
    readonly fn: IFunction,
    readonly release: Maker<CfnResource>,
    readonly early?: Maker<EarlyResource>,
  ) {
    super((early ?? release).resource, id);
    const ordering = Ordering.of(release.resource);
    this.deferred = ordering.defer(({ scope }) => this.makerFor(scope).value);
    this.value = Token.asString(this.deferred);
    ordering.addSource(this);
  }

  makerFor(user: IConstruct): Maker<CfnResource> {
    // Another top-level stack waits for this one as a whole.
    const isInReach = topStackOf(user) === topStackOf(this.release.resource);
    return isInReach && this.early?.resource.isNeeded ? this.early : this.release;
  }

  users(graph: Graph): IConstruct[] {
    return [...graph.holdersOf(this.deferred), ...graph.dependentsOf(this)];
  }
}
