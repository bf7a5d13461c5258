import type { Metric, MetricOptions } from "aws-cdk-lib/aws-cloudwatch";
import type { IPrincipal, IRole } from "aws-cdk-lib/aws-iam";
import {
  Alias,
  type AliasOptions,
  type Architecture,
  type IFunction,
  type IVersion,
  QualifiedFunctionBase,
  type VersionReference,
} from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";

/** The version that an alias is released to. The CDK's imported version would drop its callers' permissions. */
export class ReleasedVersion extends QualifiedFunctionBase implements IVersion {
  readonly architecture: Architecture;
  readonly edgeArn: string;
  readonly functionArn: string;
  readonly functionName: string;
  readonly grantPrincipal: IPrincipal;
  readonly role?: IRole;
  protected readonly canCreatePermissions = true;
  protected readonly qualifier: string;

  constructor(
    scope: Construct,
    readonly lambda: IFunction,
    readonly version: string,
  ) {
    super(scope, "Version");
    this.qualifier = version;
    this.functionArn = `${lambda.functionArn}:${version}`;
    this.functionName = `${lambda.functionName}:${version}`;
    this.edgeArn = this.functionArn;
    this.architecture = lambda.architecture;
    this.grantPrincipal = lambda.grantPrincipal;
    this.role = lambda.role;
  }

  get versionRef(): VersionReference {
    return { functionArn: this.functionArn };
  }

  addAlias(aliasName: string, options: AliasOptions = {}): Alias {
    return new Alias(this, `Alias${aliasName}`, { aliasName, version: this, ...options });
  }

  override metric(metricName: string, props: MetricOptions = {}): Metric {
    const dimensionsMap = { FunctionName: this.lambda.functionName, Resource: this.functionName };
    return super.metric(metricName, { dimensionsMap, ...props });
  }
}
