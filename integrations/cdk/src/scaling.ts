import { Stack } from "aws-cdk-lib";
import {
  BaseScalableAttribute,
  PredefinedMetric,
  type ScalingSchedule,
  ServiceNamespace,
} from "aws-cdk-lib/aws-applicationautoscaling";
import { Role } from "aws-cdk-lib/aws-iam";
import type {
  AutoScalingOptions,
  IAlias,
  IScalableFunctionAttribute,
  UtilizationScalingOptions,
} from "aws-cdk-lib/aws-lambda";

const SERVICE_ROLE =
  "aws-service-role/lambda.application-autoscaling.amazonaws.com/AWSServiceRoleForApplicationAutoScaling_LambdaConcurrency";

/** An alias's provisioned concurrency. The CDK does not export its own class for that. */
export class AliasScaling extends BaseScalableAttribute implements IScalableFunctionAttribute {
  constructor(alias: IAlias, options: AutoScalingOptions) {
    const roleArn = Stack.of(alias).formatArn({
      service: "iam",
      region: "",
      resource: "role",
      resourceName: SERVICE_ROLE,
    });
    super(alias, "AliasScaling", {
      minCapacity: options.minCapacity ?? 1,
      maxCapacity: options.maxCapacity,
      serviceNamespace: ServiceNamespace.LAMBDA,
      resourceId: `function:${alias.functionName}`,
      dimension: "lambda:function:ProvisionedConcurrency",
      role: Role.fromRoleArn(alias, "ScalingRole", roleArn),
    });
  }

  scaleOnUtilization(options: UtilizationScalingOptions): void {
    this.doScaleToTrackMetric("Tracking", {
      ...options,
      targetValue: options.utilizationTarget,
      predefinedMetric: PredefinedMetric.LAMBDA_PROVISIONED_CONCURRENCY_UTILIZATION,
    });
  }

  scaleOnSchedule(id: string, schedule: ScalingSchedule): void {
    this.doScaleOnSchedule(id, schedule);
  }
}
