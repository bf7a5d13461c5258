// Whatever uses an alias or its version waits for the release. But the release may wait for that user: a user pool calls
// one of its functions, say, and another holds the pool's id. The alias or version is then made early, by a resource
// that needs nothing but its function, and its users wait for that.

import { CfnResource, type CfnResourceProps, Names, Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { topStackOf } from "./nesting";
import { Ordering } from "./ordering";

/** It is in the template only if it is needed. */
export class EarlyResource extends CfnResource {
  isNeeded = false;

  /** It goes beside its function, where even a user in the same nested stack can wait for it. */
  static beside(fn: CfnResource | undefined, release: Construct, id: string, props: CfnResourceProps): EarlyResource {
    const isInReach = fn !== undefined && topStackOf(fn) === topStackOf(release);
    if (isInReach && fn.stack !== Stack.of(release)) {
      return new EarlyResource(fn.stack, `${Names.uniqueId(release)}${id}`, props);
    }
    return new EarlyResource(release, id, props);
  }

  override _toCloudFormation(): object {
    if (this.isNeeded) {
      return super._toCloudFormation();
    }
    // The CDK may come here first, and must not miss the references of a resource that turns out to be needed.
    return Ordering.of(this).defer(() => super._toCloudFormation());
  }

  protected override shouldSynthesize(): boolean {
    return this.isNeeded;
  }
}
