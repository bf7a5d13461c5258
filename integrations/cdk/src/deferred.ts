import type { IResolvable, IResolveContext } from "aws-cdk-lib";

/**
 * A value that depends on the order of the stack's resources.
 *
 * That order must be settled after the aspects, which can add policies and callers. It must also be settled before the
 * CDK turns references into nested stacks' parameters, which cannot be taken back. The only public hook in between is
 * the CDK's search for those references, which resolves each value with `preparing` set.
 */
export class Deferred implements IResolvable {
  readonly creationStack: string[] = [];

  constructor(
    private readonly settleOrder: () => void,
    private readonly produce: (context: IResolveContext) => unknown,
  ) {}

  resolve(context: IResolveContext): unknown {
    if (context.preparing) {
      this.settleOrder();
    }
    return this.produce(context);
  }
}
