import { Aspects, Fn } from "aws-cdk-lib";
import type { Metric, MetricOptions } from "aws-cdk-lib/aws-cloudwatch";
import type { IPrincipal, IRole } from "aws-cdk-lib/aws-iam";
import {
  type AliasReference,
  type Architecture,
  type AutoScalingOptions,
  type IFunction,
  type IScalableFunctionAttribute,
  type IVersion,
  QualifiedFunctionBase,
} from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { IReleasedAlias } from "./props";
import { copyRetrySettings } from "./retries";
import { AliasScaling } from "./scaling";
import type { Source } from "./source";
import { ReleasedVersion } from "./version";

/** An alias that a release creates and moves. Whatever uses its name or ARN waits for that release. */
export class ReleasedAlias extends QualifiedFunctionBase implements IReleasedAlias {
  readonly architecture: Architecture;
  readonly functionArn: string;
  readonly functionName: string;
  readonly grantPrincipal: IPrincipal;
  readonly role?: IRole;
  readonly version: IVersion;
  protected readonly canCreatePermissions = true;
  protected readonly qualifier: string;

  constructor(
    scope: Construct,
    key: string,
    readonly lambda: IFunction,
    readonly aliasName: string,
    source: Source,
    version: string,
  ) {
    super(scope, `${key}Alias`);
    // This is the alias's name, by way of the release's Ref. The attribute KEY.AliasArn would give the same order, but
    // only some thirty of those fit in the release's reply.
    this.qualifier = Fn.select(0, Fn.split("|", `${aliasName}|${source.value}`));
    this.functionArn = `${lambda.functionArn}:${this.qualifier}`;
    this.functionName = `${lambda.functionName}:${this.qualifier}`;
    this.architecture = lambda.architecture;
    this.grantPrincipal = lambda.grantPrincipal;
    this.role = lambda.role;
    this.version = new ReleasedVersion(this, lambda, version);
    // A function URL takes `aliasName`, and depends on the default child.
    this.node.defaultChild = source;
    // The function and the alias can both be given their settings later.
    Aspects.of(this).add({
      visit: (construct) => {
        if (construct === this) {
          copyRetrySettings(this, this.qualifier);
        }
      },
    });
  }

  addAutoScaling(options: AutoScalingOptions): IScalableFunctionAttribute {
    return new AliasScaling(this, options);
  }

  get aliasRef(): AliasReference {
    return { aliasArn: this.functionArn };
  }

  /** A policy needs no alias to exist, and one that waited could not belong to a function of the same release. */
  override get resourceArnsForGrantInvoke(): string[] {
    return [`${this.lambda.functionArn}:${this.aliasName}`];
  }

  /** Metrics do not wait either, so that the release can watch an alarm on them. */
  override metric(metricName: string, props: MetricOptions = {}): Metric {
    const { functionName } = this.lambda;
    const dimensionsMap = { FunctionName: functionName, Resource: `${functionName}:${this.aliasName}` };
    return super.metric(metricName, { dimensionsMap, ...props });
  }
}
